"""Hiding an op's operand from upstream's folders, some of which change a value and have no off switch."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from mlir import ir

from gpucodegen.compiler.ir.build import before, create
from gpucodegen.compiler.ir.walk import ops_in, replace

_CAST = "builtin.unrealized_conversion_cast"
_BARRIER = "gcg.barrier"


@contextmanager
def operands_hidden(root: ir.OpView, uses: Iterable[tuple[ir.OpView, int]]) -> Iterator[None]:
    """Each use is an op in `root` and a position among its operands."""
    for op, position in uses:
        operand = op.operands[position]
        with before(op):  # A cast of two values to one never folds.
            op.operands[position] = create(
                _CAST, [operand] * 2, operand.type, **{_BARRIER: ir.UnitAttr.get()}
            )
    yield
    for op in ops_in(root, _CAST):
        if _BARRIER in op.attributes:
            replace(op, op.operands[0])
