"""Tiling a user's own ops: by their schedule in the transform dialect, or into the tiles of their routine.

    linalg.generic {gcg.routine = "f"}   ->   scf.forall over the parallel loops, mapped to blocks
                                                linalg.generic {gcg.routine = "f"}, on slices

The ops may have any form. Needs a schedule in the module, or an op that names a routine.
"""

from mlir import ir
from mlir.dialects import tensor

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.routine_call import indexing_maps, parallel_loops, routine_op
from gpucodegen.compiler.ir import schedule
from gpucodegen.compiler.ir.build import before, branch, constant, index_constant
from gpucodegen.compiler.ir.directions import SCHEDULED, schedule_in
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.user_schedule import scheduled
from gpucodegen.compiler.ir.walk import body_of, clone, ops_in, replace
from gpucodegen.compiler.symbolic.conditions import within
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.transforms.tile.nests import linear_mapping


def apply_schedule(dispatch: Dispatch) -> None:
    """Run the user's schedule on the dispatch.

    The schedule leaves the module once no other dispatch is waiting for it.
    """
    function, body = dispatch.function, body_of(dispatch.function)
    with scheduled(function) as result:
        for op in reversed(list(body.operations)):
            op.operation.erase()
        rebind(body_of(result.function).arguments, body.arguments)
        for op in list(body_of(result.function).operations):
            body.append(op)
    del function.attributes[SCHEDULED]
    module = function.operation.parent
    if not any(SCHEDULED in op.attributes for op in body_of(module).operations):
        schedule_in(module).operation.erase()


def guard_gathers(dispatch: Dispatch) -> None:
    """Predicate each gather that may be out of range, so that it gives 0 as in every other pipeline."""
    read = IndexReader(dispatch.function)
    for op in ops_in(dispatch.function, "tensor.extract"):
        with before(op):
            shape = [_size(op.operands[0], dim) for dim in range(len(op.indices))]
        inside = product(map(within, map(read, op.indices), shape))
        if inside != 1:
            _guard(op, inside)


def _size(value: ir.Value, dim: int) -> Index:
    if value.type.is_dynamic_dim(dim):
        return unknown(tensor.dim(value, index_constant(dim)))
    return Index.of(value.type.shape[dim])


def _guard(op: ir.OpView, inside: Index) -> None:
    with before(op):
        type_, condition = op.result.type, IndexWriter().condition(inside)
        replace(op, branch(condition, lambda: clone(op, {}).result, lambda: constant(type_, 0), type_))


def to_routine_tiles(dispatch: Dispatch) -> None:
    """Tile a routine's op among workgroups along its parallel loops, and leave the others whole."""
    op, tile = routine_op(dispatch), dispatch.config.workgroup_tile
    loops = parallel_loops(op)
    dispatch.require_config(len(tile) == len(loops), "a workgroup_tile with a size for each parallel loop")
    if sizes := dict(zip(loops, tile, strict=True)):
        script = f"""transform.structured.tile_using_forall %op
            tile_sizes {[sizes.get(loop, 0) for loop in range(indexing_maps(op)[0].n_dims)]}
            (mapping = {linear_mapping("block", len(sizes))}) : ($) -> ($, $)"""
        schedule.apply(dispatch.function, script, op=op)
