"""Which dispatch each function of 0-import.mlir becomes, when configure merges, fuses and varies them."""

from collections.abc import Iterator, Mapping, Sequence

from gpucodegen.formats.tuning import imported_name
from gpucodegen.tools.report.tracing import Origins


def functions_behind(
    dispatches: Mapping[str, set[int]], functions: Mapping[str, range], origins: Origins
) -> dict[str, list[range]]:
    """`dispatches` has the source's lines in each. A fused one is known only by those."""
    by_line = {line: place for place in [*functions.values()][::-1] for line in origins[place[0]]}
    return {
        name: [functions[imported_name(name)]]
        if imported_name(name) in functions
        else sorted({by_line[line] for line in lines if line in by_line}, key=lambda place: place.start)
        for name, lines in dispatches.items()
    }


def repeats_among(
    functions: Mapping[str, range], lines: Sequence[str], aliases: Mapping[str, str]
) -> Iterator[tuple[range, range]]:
    """Each later function with the first of its kind. One that is fused has no alias, but the same text."""
    firsts: dict[str, str] = {}
    merged = {imported_name(alias): imported_name(dispatch) for alias, dispatch in aliases.items()}
    for name, place in functions.items():
        text = "\n".join(lines[place.start : place.stop]).replace(f"@{name}(", "(", 1)
        first = merged[name] if merged.get(name) in functions else firsts.setdefault(text, name)
        if first != name:
            yield place, functions[first]
