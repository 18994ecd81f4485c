"""Shared-memory caching of a row that several loops pass over, so that it is read from global memory once.

    for i: f(read(%row[i]))      ->      for i: x = read(%row[i]); write(x, %shared[i]); f(x)
    for i: g(read(%row[i]))              for i: g(read(%shared[i]))

A read is left alone unless its loop is outermost and takes every element of the row, from zero.
"""

from collections import defaultdict

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.ir.walk import body_of, is_defined_in, name_of, producer, replace
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate
from gpucodegen.formats.target import Target


def cache_rows(dispatch: Dispatch, _: Target) -> None:
    """Have the first loop over a row keep it in shared memory for the others."""
    read = IndexReader(dispatch.function)
    passes: dict[tuple[ir.Value, Index, Index], list[tuple[ir.OpView, ir.OpView]]] = defaultdict(list)
    for loop in (op for op in body_of(dispatch.function).operations if name_of(op) == "scf.for"):
        for load in (op for op in loop.body.operations if name_of(op) == "vector.transfer_read"):
            view = view_of(load.base, read)
            row = view.address([read(index) for index in load.indices]) - read(loop.induction_variable)
            is_along = view.strides[load.permutation_map.value.results[0].position] == 1
            if is_along and _is_fixed(row, loop) and _reads_every_element(load, loop, read):
                passes[view.buffer, row, read(loop.upperBound)].append((loop, load))

    identity = ir.AffineMap.get_identity(1)
    for (_buffer, _row, length), ((loop, first), *later) in passes.items():
        if not later:
            continue
        copy = allocate(dispatch, [length.bounds[1]], first.result.type.element_type)
        with ir.InsertionPoint.after(first), first.location:
            start = [loop.induction_variable]
            vector.TransferWriteOp(None, first.result, copy, start, identity, [True], mask=first.mask)
        for loop, load in later:
            with before(load):
                start, type_ = [loop.induction_variable], load.result.type
                again = vector.transfer_read(
                    type_, copy, start, identity, load.padding, [True], mask=load.mask
                )
            replace(load, again)


def _is_fixed(row: Index, loop: ir.OpView) -> bool:
    return not any(is_defined_in(variable.origin, loop) for variable in row.variables)


def _reads_every_element(load: ir.OpView, loop: ir.OpView, read: IndexReader) -> bool:
    """Whether the loop's vectors follow on from zero, and stop at its upper bound."""
    start, end, step = map(read, list(loop.operands)[:3])
    if start != 0 or [step] != load.result.type.shape:
        return False
    if not load.mask:
        return end.content % step.offset == 0
    lane, mask = Variable("lane", (0, step.offset - 1)).index, producer(load.mask, "vector.create_mask")
    return mask is not None and less(lane, read(mask.operands[0])) == less(
        read(loop.induction_variable) + lane, end
    )
