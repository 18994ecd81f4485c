"""Tiling the user's own ops: by their schedule, or into the tiles that their routine takes."""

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


def apply_schedule(dispatch: Dispatch) -> None:
    """Run the user's schedule, and drop it once no other dispatch is waiting for it."""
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
    """Make a gather that is out of range give 0, as it does in every other pipeline."""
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
    """Give each workgroup a tile of the parallel loops, and the whole of the others."""
    op = routine_op(dispatch)
    sizes = dict(zip(parallel_loops(op), dispatch.config.workgroup_tile, strict=True))
    if sizes:
        mapping = ", ".join(f"#gpu.block<linear_dim_{axis}>" for axis in reversed(range(len(sizes))))
        script = f"""transform.structured.tile_using_forall %op
            tile_sizes {[sizes.get(loop, 0) for loop in range(indexing_maps(op)[0].n_dims)]}
            (mapping = [{mapping}]) : ($) -> ($, $)"""
        schedule.apply(dispatch.function, script, op=op)
