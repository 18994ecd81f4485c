"""Keeping upstream's folders from the shortcuts that change a value.

    complex.add(complex.sub(a, b), b)        is not a, where b is huge or infinite
    complex.log(complex.exp(a))              is not a, where a turns past pi
    truncf(sitofp(i))                        is not sitofp(i), which rounds once
    extf(truncf(x, toward_zero, contract))   is not x

Upstream takes each of them, and has no option against it.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mlir import ir
from mlir.dialects import arith

from gpucodegen.frontend.formulas import ROUNDING_MODE
from gpucodegen.ir.build import attributes_of, before, create
from gpucodegen.ir.module import run_passes
from gpucodegen.ir.types import integer
from gpucodegen.ir.walk import ops_in, replace

_FOLDED_IN_PAIRS = ("complex.add", "complex.sub", "complex.mul", "complex.div", "complex.exp", "complex.log")
_BARRIER = "gcg.barrier"


@contextmanager
def exact_folding(module: ir.OpView) -> Iterator[None]:
    """Inside it, the canonicaliser may run on the module."""
    _expand_complex_arithmetic(module)
    nearest = ir.IntegerAttr.get(integer(32), arith.RoundingMode.to_nearest_even)
    for op in ops_in(module, "arith.truncf"):
        if attributes_of(op).get(ROUNDING_MODE, nearest) == nearest:
            op.attributes[ROUNDING_MODE] = nearest  # Upstream merges only a truncf that states none.
        elif "fastmath" in op.attributes:
            del op.attributes["fastmath"]
    yield
    for op in ops_in(module, "arith.truncf"):
        if nearest in attributes_of(op).values():
            del op.attributes[ROUNDING_MODE]


def _expand_complex_arithmetic(module: ir.OpView) -> None:
    """The conversion folds too, so meanwhile each operand hides behind a cast that cannot fold."""
    if not (ops := ops_in(module, *_FOLDED_IN_PAIRS)):
        return
    for op in ops:
        with before(op):
            for position, operand in enumerate(op.operands):
                op.operands[position] = create(
                    "builtin.unrealized_conversion_cast",
                    [operand, operand],
                    operand.type,
                    **{_BARRIER: ir.UnitAttr.get()},
                )
    run_passes(module, "convert-complex-to-standard")
    for op in ops_in(module, "builtin.unrealized_conversion_cast"):
        if _BARRIER in op.attributes:
            replace(op, op.operands[0])
