"""Recognising a grouped product: one whose left operand is zero outside a range of rows for each group."""

from dataclasses import dataclass

from mlir import ir
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.analysis.bodies import is_padding_with_zeros, loop_of, loops_behind
from gpucodegen.compiler.analysis.contraction import Contraction
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import enclosing, producer


@dataclass(frozen=True)
class Groups:
    loop: int
    rows: int  # The contraction's m or n.
    tests: list[ir.Value]  # Each compares a row with a limit, and all must hold.


def find_groups(product: Contraction) -> Groups | None:
    op = product.op
    if attributes.GROUPED not in enclosing(op.op, "func.func")[0].attributes or op.reduced[1:] != (
        product.k,
    ):
        return None
    for side, rows in zip(product.sides, (product.m, product.n), strict=True):
        choice = producer(side.value, "scf.if")
        parts = _conjuncts(choice.condition) if choice and is_padding_with_zeros(choice) else []
        if tests := [each for each in parts if _compares_row(each, product, rows)]:
            return Groups(op.reduced[0], rows, tests)
    return None


def _conjuncts(condition: ir.Value) -> list[ir.Value]:
    both = producer(condition, "arith.andi")
    return [each for side in both.operands for each in _conjuncts(side)] if both else [condition]


def _compares_row(test: ir.Value, product: Contraction, rows: int) -> bool:
    """By order, so that it holds for some row of a tile only if it does for the first or the last."""
    op, comparison = product.op, producer(test, "arith.cmpi")
    if comparison is None or CmpIPredicate(comparison.predicate.value).name not in (
        "slt",
        "sle",
        "sgt",
        "sge",
    ):
        return False
    row, limit = sorted(comparison.operands, key=lambda side: rows not in loops_behind(op, side))
    position = IndexReader(enclosing(op.op, "func.func")[0])(row)
    own = [each for each in position.variables if loop_of(each) is not None]
    is_linear = len(own) == 1 and own[0] not in (position - own[0].index).variables
    return is_linear and loops_behind(op, row) == {rows} and loops_behind(op, limit) <= {op.reduced[0]}
