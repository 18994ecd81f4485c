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

from gpucodegen.compiler.frontend.graph.formulas import ROUNDING_MODE
from gpucodegen.compiler.ir.build import attributes_of
from gpucodegen.compiler.ir.fold_barrier import operands_hidden
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer

_FOLDED_IN_PAIRS = ("complex.add", "complex.sub", "complex.mul", "complex.div", "complex.exp", "complex.log")
_WITH_A_FREE_BODY = ("linalg.generic", "linalg.map", "linalg.reduce")


@contextmanager
def exact_folding(module: ir.OpView) -> Iterator[None]:
    """Inside it, the canonicaliser may run on the module."""
    for function in ops_in(module, "func.func"):
        _expand_complex_arithmetic(function)
    nearest = _to_nearest_even()
    for op in ops_in(module, "arith.truncf"):
        if attributes_of(op).get(ROUNDING_MODE, nearest) == nearest:
            op.attributes[ROUNDING_MODE] = nearest
        elif "fastmath" in op.attributes:
            del op.attributes["fastmath"]
    yield
    for op in ops_in(module, "arith.truncf"):
        if nearest in attributes_of(op).values():
            del op.attributes[ROUNDING_MODE]


def keep_double_roundings(module: ir.OpView) -> None:
    """From the canonicaliser in later stages, which sees the ops that fusion has brought together."""
    for op in ops_in(module, "arith.truncf"):
        if producer(op.operands[0], "arith.sitofp", "arith.uitofp") and ROUNDING_MODE not in op.attributes:
            op.attributes[ROUNDING_MODE] = _to_nearest_even()


def _to_nearest_even() -> ir.Attribute:
    """It is the default, but upstream merges a truncf with its operand only if it states no mode."""
    return ir.IntegerAttr.get(integer(32), arith.RoundingMode.to_nearest_even)


def _expand_complex_arithmetic(function: ir.OpView) -> None:
    """The conversion folds too, so it must not see the operands."""
    if not (ops := list(filter(_may_be_folded, ops_in(function, *_FOLDED_IN_PAIRS)))):
        return
    with operands_hidden(function, [(op, position) for op in ops for position in range(len(op.operands))]):
        run_passes(function, "linalg-generalize-named-ops", "convert-complex-to-standard")


def _may_be_folded(op: ir.OpView) -> bool:
    """The body of a named op, such as a matmul, holds no pair, and must stay as it is."""
    holder = name_of(op.operation.parent)
    return not holder.startswith("linalg.") or holder in _WITH_A_FREE_BODY
