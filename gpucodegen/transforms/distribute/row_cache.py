"""Keeping a row in shared memory between the loops that pass over it."""

from collections import defaultdict

from mlir import ir
from mlir.dialects import vector

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir.build import before
from gpucodegen.ir.index_reader import IndexReader
from gpucodegen.ir.views import view_of
from gpucodegen.ir.walk import ops_in, replace
from gpucodegen.model.target import Target
from gpucodegen.symbolic.index import Index
from gpucodegen.transforms.distribute.shared_memory import allocate


def cache_rows(dispatch: Dispatch, _: Target) -> None:
    """The first loop to read a row writes it there as it goes, and the others read that copy."""
    read = IndexReader(dispatch.function)
    passes: dict[tuple[ir.Value, Index, Index], list[tuple[ir.OpView, ir.OpView]]] = defaultdict(list)
    for loop in ops_in(dispatch.function, "scf.for"):
        for load in ops_in(loop, "vector.transfer_read"):
            view = view_of(load.base, read)
            row = view.address([read(index) for index in load.indices]) - read(loop.induction_variable)
            along = load.permutation_map.value.results[0].position
            if along == load.base.type.rank - 1 and read(loop.induction_variable).atom not in row.variables:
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
