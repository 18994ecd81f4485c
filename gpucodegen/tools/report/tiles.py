"""How a dispatch is cut into tiles, and which register of which thread holds a tile's elements."""

from itertools import takewhile
from typing import Any

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.stages.steps import run_on_dispatch
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.transforms.distribute.engine import distribute_vectors
from gpucodegen.compiler.transforms.distribute.layout.assignment import Layouts
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import Job
from gpucodegen.formats.target import Target


def tiling_of(dispatch: Dispatch) -> dict[str, Any] | None:
    """Of a configured dispatch. The extents are sizes over s0, s1 and so on."""
    tile = dispatch.config.workgroup_tile
    with pipeline_of(dispatch).as_tiled(dispatch) as tiled:
        extents = (product(tiled.row_extents),) if len(tile) == 1 else tiled.row_extents
        sizes = [extent.as_size() for extent in extents]
    return {"extents": sizes, "tile": tile} if tile and len(sizes) == len(tile) else None


def layouts_of(dispatch: Dispatch, target: Target) -> list[dict[str, Any]]:
    """Of a bufferised dispatch, which this takes as far as the layout engine, and asks as the engine does."""
    steps = pipeline_of(dispatch).distribute
    if distribute_vectors not in steps:
        return []
    earlier = takewhile(lambda step: step is not distribute_vectors, steps)
    run_on_dispatch(earlier, dispatch, Job({}, target, Options()))
    layouts, described = Layouts(dispatch.config), []
    for role, tile in _main_tiles(dispatch.function):
        layout = layouts.of(tile)
        digits = {"registers": layout.registers, "threads": layout.threads}
        if tile.type.rank and (entry := {"role": role, "shape": tile.type.shape} | digits) not in described:
            described.append(entry)
    return described


def _main_tiles(function: ir.OpView) -> list[tuple[str, ir.Value]]:
    writes = (op for op in ops_in(function, "vector.transfer_write") if not is_shared(op.base.type))
    return (
        [("accumulator", op.result) for op in ops_in(function, "vector.contract")]
        or [("reduced tile", op.source) for op in ops_in(function, "vector.multi_reduction")][:1]
        or [("stored tile", op.valueToStore) for op in writes][-1:]
    )
