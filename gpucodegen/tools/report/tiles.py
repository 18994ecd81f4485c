"""How a dispatch is cut into tiles, and which register of which thread holds a tile's elements."""

from typing import Any

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.layout.attribute import described_tiles, layouts_on
from gpucodegen.formats.target import Target


def tiling_of(dispatch: Dispatch) -> dict[str, Any] | None:
    """Of a configured dispatch. The extents are sizes over s0, s1 and so on."""
    tile = dispatch.config.workgroup_tile
    with pipeline_of(dispatch).as_tiled(dispatch) as tiled:
        extents = (product(tiled.row_extents),) if len(tile) == 1 else tiled.row_extents
        sizes = [extent.as_size() for extent in extents]
    return {"extents": sizes, "tile": tile} if tile and len(sizes) == len(tile) else None


def layouts_of(dispatch: Dispatch, target: Target) -> list[dict[str, Any]]:
    """Of a bufferised dispatch, which this takes as far as layout assignment."""
    steps = pipeline_of(dispatch).distribute
    if assign_layouts not in steps:
        return []
    for step in steps[: steps.index(assign_layouts) + 1]:
        with dispatch.function.location:
            step(dispatch, target)
    described = []
    for role, op in _main_ops(dispatch.function):
        (tile,), (layout,) = described_tiles(op), layouts_on(op, dispatch.config)
        digits = {"registers": layout.registers, "threads": layout.threads}
        if tile.type.rank and (entry := {"role": role, "shape": tile.type.shape} | digits) not in described:
            described.append(entry)
    return described


def _main_ops(function: ir.OpView) -> list[tuple[str, ir.OpView]]:
    writes = (op for op in ops_in(function, "vector.transfer_write") if not is_shared(op.base.type))
    return (
        [("accumulator", op) for op in ops_in(function, "vector.contract")]
        or [("reduced tile", op) for op in ops_in(function, "vector.multi_reduction")][:1]
        or [("stored tile", op) for op in writes][-1:]
    )
