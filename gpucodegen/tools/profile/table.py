"""The table that closes `snakemake profile`."""

from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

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
)
_CLOSING = (
    "profile: these are counts, not times, scaled up from a few workgroups of each launch.\n"
    "Conflicts are for each phase. A kernel's profile.json has its worst instructions, lane by lane."
)


def summarize(results: Mapping[str, Mapping[str, Any]]) -> str:
    kernels = {name: Profile.model_validate(result).dispatches for name, result in sorted(results.items())}
    headings = list(zip(*_HEADINGS, strict=True))
    rows = [_cells(dispatch) for dispatches in kernels.values() for dispatch in dispatches]
    widths = [max(map(len, column)) for column in zip_longest(*headings, *rows, fillvalue="")]
    lines = [_aligned(heading, widths) for heading in headings]
    for name, dispatches in kernels.items():
        lines.append(name)
        for dispatch in dispatches:
            reason = f"  not counted: {dispatch.not_counted}" if dispatch.not_counted else ""
            lines.append(_aligned(_cells(dispatch), widths) + reason)
    return "\n".join([*lines, _CLOSING])


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = [f"{cell:{'<' if place < 2 else '>'}{widths[place]}}" for place, cell in enumerate(cells)]
    return "  ".join(["", *padded]).rstrip()


def _cells(dispatch: DispatchProfile) -> list[str]:
    usage = dispatch.registers, dispatch.spill_bytes, dispatch.shared_bytes
    warps = f"{dispatch.occupancy.warps}/{dispatch.occupancy.max_warps}" if dispatch.occupancy else "-"
    counted = _counted(dispatch.counts) if dispatch.counts else []
    return [dispatch.name, dispatch.pipeline, *map(str, usage), warps, *counted]


def _counted(counts: Counts) -> list[str]:
    memory, matrix = counts.global_memory, sum(counts.matrix_instructions.values())
    return [
        _brief(memory.bytes_needed),
        _ratio(memory.bytes_moved, memory.bytes_needed),
        _ratio(memory.sectors, memory.requests),
        f"{memory.efficiency:.1%}",
        _conflicts(counts.shared_in_main_loop),
        _conflicts(counts.shared_elsewhere),
        _brief(matrix) if matrix else "-",
    ]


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
