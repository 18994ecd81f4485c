"""Path conditions: when a formula needs each of its accesses.

select(c, a[i], 0) + b[j]      needs a[i] if c, and b[j] always
"""

from collections.abc import Iterator
from dataclasses import dataclass

from gpucodegen.compiler.frontend.graph.formulas import both, is_not, one_or_other, truth
from gpucodegen.compiler.frontend.graph.scalars import Access, Apply, Checked, Guarded, Loop, Reduce, Scalar
from gpucodegen.compiler.symbolic.index import ONE


@dataclass(frozen=True)
class Path:
    is_needed: Scalar
    given: tuple[Scalar, ...] = ()  # Conditions that hold wherever it is needed, or an assertion fails.
    loops: tuple[Loop, ...] = ()  # Of the reduction that it is in.
    has_select: bool = False  # If so, the access is made even where it is not needed.

    def under(self, condition: Scalar, has_select: bool) -> "Path":
        given = (*self.given, condition)
        return Path(both(self.is_needed, condition), given, self.loops, self.has_select or has_select)

    def merged(self, other: "Path") -> "Path":
        return Path(
            one_or_other(self.is_needed, other.is_needed),
            tuple(each for each in self.given if each in other.given),
            tuple(each for each in self.loops if each in other.loops),
            self.has_select or other.has_select,
        )


def paths_to_accesses(body: Scalar, through_selects: bool = True) -> dict[Access, Path]:
    parts, holders = body.walk(), set[Scalar]()
    for part in parts:
        if isinstance(part, Access) or not holders.isdisjoint(part.children):
            holders.add(part)
    paths = {body: Path(truth(ONE))}
    for part in filter(holders.__contains__, reversed(parts)):
        for child, path in _steps(part, paths[part], through_selects):
            if child in holders:
                paths[child] = paths[child].merged(path) if child in paths else path
    return {part: paths[part] for part in parts if isinstance(part, Access)}


def _steps(part: Scalar, path: Path, through_selects: bool) -> Iterator[tuple[Scalar, Path]]:
    match part:
        case Reduce():  # It is computed ahead of any choice.
            yield from ((child, Path(truth(ONE), loops=part.loops)) for child in part.children)
        case Checked(condition, _, value):
            yield condition, path
            yield value, Path(path.is_needed, (*path.given, condition), path.loops, path.has_select)
        case Guarded(condition, a, b) | Apply("arith.select", (condition, a, b)) if (
            through_selects or isinstance(part, Guarded)
        ):
            yield from ((child, path) for child in part.children if child is condition or child not in (a, b))
            yield a, path.under(condition, isinstance(part, Apply))
            yield b, path.under(is_not(condition), isinstance(part, Apply))
        case _:
            yield from ((child, path) for child in part.children)
