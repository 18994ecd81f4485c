"""The table that closes `snakemake profile`, and that `gpucodegen profile` prints."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from gpucodegen.tools.profile.overview import caveats, measured_total
from gpucodegen.tools.profile.results import Counts, DispatchProfile, Profile, SharedCounts

_HEADINGS = (
    ("", "dispatch"),
    ("", "pipeline"),
    ("", "registers"),
    ("spill", "bytes"),
    ("shared", "bytes"),
    ("occupancy", "in warps"),
    ("bytes", "needed"),
    ("moved /", "needed"),
    ("sectors /", "request"),
    ("global", "efficiency"),
    ("conflicts", "main loop"),
    ("conflicts", "elsewhere"),
    ("matrix", "instructions"),
    ("bound", "in us"),
    ("estimate", "in us"),
)
_MEASURED = ("measured", "in us")
_COUNTS = (
    "profile: these are counts, not times. One with a ~ is scaled up from a few workgroups of its launch.\n"
    "The bound and the estimate are for the target's typical card, and are no measurements.\n"
    "Conflicts are for each phase. A kernel's profile.json has its worst instructions, lane by lane."
)


def summarize(results: Mapping[str, Mapping[str, Any]]) -> str:
    kernels = {name: Profile.model_validate(result) for name, result in sorted(results.items())}
    is_measured = any(profile.device for profile in kernels.values())
    headings = list(zip(*_HEADINGS, *[_MEASURED] * is_measured, strict=True))
    rows = [_cells(dispatch) for profile in kernels.values() for dispatch in profile.dispatches]
    widths = [max(map(len, column)) for column in zip_longest(*headings, *rows, fillvalue="")]
    lines = [_aligned(heading, widths) for heading in headings]
    for name, profile in kernels.items():
        lines.append(name)
        lines += [_aligned(_cells(dispatch), widths) for dispatch in profile.dispatches]
        lines += [f"  {remark}" for remark in _remarks(profile)]
    has_counts = any(each.counts for profile in kernels.values() for each in profile.dispatches)
    return "\n".join(lines + [_COUNTS] * has_counts)


def _remarks(profile: Profile) -> Iterator[str]:
    for reason in dict.fromkeys(filter(None, (each.not_counted for each in profile.dispatches))):
        names = [each.name for each in profile.dispatches if each.not_counted == reason]
        which = "" if len(names) == len(profile.dispatches) else f"{', '.join(names)} "
        yield f"{which}not counted: {reason}"
    launches = sum(each.launches for each in profile.dispatches)
    if profile.estimated_microseconds and launches > 1:
        yield f"an estimate of one call, of {launches:,} launches: {profile.estimated_microseconds:.1f} us"
    if profile.device:
        total = measured_total(profile) if launches > 1 else None
        yield f"measured on {profile.device}, each launch alone" + (
            f": {total:.1f} us in all" if total else ""
        )
    if profile.not_measured:
        yield f"nothing was measured: {profile.not_measured}"
    yield from caveats(profile)


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [f"{cell:{'<' if place < 2 else '>'}{widths[place]}}" for place, cell in enumerate(cells)]
    return "  ".join(["", *padded]).rstrip()


def _cells(dispatch: DispatchProfile) -> list[str]:
    # Only a GPU's assembler reports these.
    registers = (dispatch.registers, dispatch.spill_bytes) if dispatch.registers else ("-", "-")
    usage = *registers, dispatch.shared_bytes
    warps = f"{dispatch.occupancy.warps}/{dispatch.occupancy.max_warps}" if dispatch.occupancy else "-"
    counted = _counted(dispatch.counts) if dispatch.counts else []
    estimate, measured = dispatch.estimated_microseconds, dispatch.measured_microseconds
    times = [f"{each:.1f}" if each else "-" for each in (dispatch.bound_microseconds, estimate)] + (
        [f"{measured:.1f}"] if measured else []
    )
    cells = [dispatch.name, dispatch.pipeline, *map(str, usage), warps, *counted]
    blanks = ["-"] * (len(_HEADINGS) - 2 - len(cells))
    return [*cells, *blanks, *times] if counted or estimate or measured else cells


def _counted(counts: Counts) -> list[str]:
    memory, matrix = counts.global_memory, sum(counts.matrix_instructions.values())
    cells = [
        ("global_memory", _brief(memory.bytes_needed)),
        ("global_memory", _ratio(memory.bytes_moved, memory.bytes_needed)),
        ("global_memory", _ratio(memory.sectors, memory.requests)),
        ("global_memory", f"{memory.efficiency:.1%}"),
        ("shared_in_main_loop", _conflicts(counts.shared_in_main_loop)),
        ("shared_elsewhere", _conflicts(counts.shared_elsewhere)),
        ("matrix_instructions", _brief(matrix) if matrix else "-"),
    ]
    return [text if field in counts.exact or text == "-" else f"~{text}" for field, text in cells]


def _conflicts(shared: SharedCounts) -> str:
    """A few conflicts must not round to none."""
    return f"{shared.conflicts / shared.phases:.3g}" if shared.phases else "-"


def _ratio(count: int, per: int) -> str:
    return f"{count / per:.2f}" if per else "-"


def _brief(count: int) -> str:
    for size, suffix in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if count >= size:
            return f"{count / size:.1f}{suffix}"
    return str(count)
