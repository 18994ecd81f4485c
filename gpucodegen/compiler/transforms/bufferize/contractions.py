"""Common subexpression elimination for contractions that differ only in their accumulators.

    %p = vector.contract %a, %b, %zeros         %p = vector.contract %a, %b, %zeros
    %q = vector.contract %a, %b, %x       ->    %q = arith.addf %p, %x

Upstream's canonicaliser folds such a sum into a second contraction, even if the first has other readers.
This undoes that, for contractions of the kind add in one block.
"""

from collections import defaultdict

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.types import is_float
from gpucodegen.compiler.ir.walk import clone, is_zero, ops_in, replace


def merge_repeated_products(dispatch: Dispatch) -> None:
    repeats: dict[tuple[object, ...], list[ir.OpView]] = defaultdict(list)
    for op in ops_in(dispatch.function, "vector.contract"):
        if str(op.kind).endswith("<add>"):
            repeats[op.operation.block, op.lhs, op.rhs, op.indexing_maps, op.result.type].append(op)
    for first, *others in repeats.values():
        if others:
            _merge(first, others)


def _merge(first: ir.OpView, others: list[ir.OpView]) -> None:
    add = arith.addf if is_float(first.result.type) else arith.addi
    with before(first):
        product = clone(first, {first.acc: constant(first.acc.type, 0)}).result
    for op in (first, *others):
        with before(op):
            replace(op, product if is_zero(op.acc) else add(product, op.acc))
