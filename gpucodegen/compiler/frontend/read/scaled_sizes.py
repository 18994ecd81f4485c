"""Sizes that an exporter works out in floating point, as PyTorch does for a scale factor or an arange."""

import math

from mlir import ir

from gpucodegen.compiler.frontend.graph.formulas import is_literal, operands_of, value_of
from gpucodegen.compiler.frontend.graph.scalars import Apply, Data, Scalar, Symbolic
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.symbolic.division import ceildiv, floordiv
from gpucodegen.compiler.symbolic.index import Index, Variable, is_nonnegative

_FINEST = 256  # The largest denominator of a factor.
_PRECISIONS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}


def in_integers(op: ir.OpView, size: Index, checks: SizeChecks) -> Index:
    """The same size with no floats in it, where a check can make certain that rounding played no part."""

    def exact(variable: Variable) -> Index | None:
        if not isinstance(variable, Data):
            return None
        rounded = _inside(variable.origin, "arith.index_cast", "arith.fptosi", "arith.fptoui")
        (scaled,) = operands_of(rounded, "math.ceil", "math.floor") or (rounded,)
        length, above, below = _ratio(scaled)
        match operands_of(length, "arith.sitofp"):
            case [Symbolic(whole)] if is_nonnegative(whole) and below <= _FINEST:
                most = Index.of(2 ** _PRECISIONS[str(scaled.type)] // above)
                checks.at_most(op, f"a size that is exact in {scaled.type}", whole, most)
                return (ceildiv if operands_of(rounded, "math.ceil") else floordiv)(whole * above, below)
        return None

    return size.substitute(exact)


def _ratio(scaled: Scalar) -> tuple[Scalar, int, int]:
    """What is scaled, and the numerator and denominator of its factor."""
    match scaled:
        case Apply(name, (length, factor)) if name in ("arith.mulf", "arith.divf") and is_literal(factor):
            if 0 < value_of(factor) < math.inf:
                above, below = value_of(factor).as_integer_ratio()
                return (length, above, below) if name == "arith.mulf" else (length, below, above)
    return scaled, 1, 1


def _inside(scalar: Scalar, *names: str) -> Scalar:
    while operands := operands_of(scalar, *names):
        (scalar,) = operands
    return scalar
