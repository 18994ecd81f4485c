"""Carrying a tile over to a dispatch that has the same work under other loops."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from mlir import ir

from gpucodegen.compiler.analysis.attention import Attention, Misfit
from gpucodegen.compiler.analysis.contraction import Contraction, find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.analysis.implicit_gemm import has_windows
from gpucodegen.compiler.analysis.rescoring import Rescoring
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.pipelines.sizing import power_of_two_above
from gpucodegen.formats.stage import WARNING
from gpucodegen.formats.tuning import Tuning, imported_name

_ANY = re.compile(r"_\d+_\w+$")
_COPY = re.compile(r"_\d+_(elementwise|view|turned\d+)$")


def spanned_rows(dispatch: Dispatch) -> tuple[int, ...]:
    """Those along which a tile is more than 1: m and n, or else the last alone."""
    work: Attention | Rescoring | Contraction | None = None
    with suppress(Misfit):  # An edit may have left attention that only scalar code takes.
        find = Rescoring if dispatch.is_rescored else Attention if dispatch.is_attention else find_contraction
        work = find(dispatch)
    return tuple(axis for axis in (work.m, work.n) if axis >= 0) if work else (len(dispatch.rows) - 1,)


def placed_tile(dispatch: Dispatch, sizes: Sequence[int]) -> tuple[int, ...]:
    """The workgroup_tile that has these sizes along its spanned rows."""
    given = dict(zip(spanned_rows(dispatch), sizes, strict=False))
    return tuple(given.get(loop, 1) for loop in range(len(dispatch.rows)))


def without_fused_work(entries: Mapping[str, Tuning], module: ir.Module) -> dict[str, Tuning]:
    """Of an imported module. Leaves out, with a warning, the entries for work that others have taken in."""

    def has(*marks: str) -> bool:
        return any(mark in op.attributes for op in module.body.operations for mark in marks)

    pattern = _ANY if has(attributes.MERGED, attributes.RESCORED) else has(attributes.REORDERED) and _COPY
    if not (entries and pattern):
        return dict(entries)
    names = {dispatch.name for dispatch in dispatches_of(module)}
    gone = [
        name
        for name, entry in entries.items()
        if not entry.digest and imported_name(name) not in names and pattern.search(imported_name(name))
    ]
    for name in gone:
        print(f"{WARNING}the tuning entry {name} is passed over: that work is no dispatch here; remove it")
    return {name: entry for name, entry in entries.items() if name not in gone}


def refitted(dispatch: Dispatch, tuning: Tuning) -> Tuning:
    """Where import has reordered a dispatch's loops, its tuning may still go by the source's order."""
    if attributes.REORDERED not in dispatch.function.attributes or not tuning.given():
        return tuning
    contraction = find_contraction(dispatch)
    if not (contraction or dispatch.is_attention) or has_windows(dispatch):
        return tuning
    if tuning.pipeline == "tile_and_fuse":
        tuning = tuning.model_copy(update={"pipeline": None})
    sizes = [size for size in tuning.workgroup_tile or () if size > 1]
    if len(sizes) == 2 and tuning.workgroup_tile != placed_tile(dispatch, sizes):
        if dispatch.is_attention:  # The columns may have come first. A tile has no more than there are.
            columns = dispatch.row_extents[spanned_rows(dispatch)[-1]].bounds[1]
            sizes = sizes[::-1] if sizes[1] > power_of_two_above(columns) >= sizes[0] else sizes
        tuning = tuning.model_copy(update={"workgroup_tile": placed_tile(dispatch, sizes)})
    if contraction and tuning.serial_tiles and len(tuning.serial_tiles[0]) != len(contraction.op.reduced):
        step = max(tuning.serial_tiles[0])
        steps = tuple(step if loop == contraction.k else 1 for loop in contraction.op.reduced)
        tuning = tuning.model_copy(update={"serial_tiles": (steps,)})
    return tuning
