"""Floats that are known at import, though exporters spell them as arithmetic."""

import math
import operator
from collections.abc import Callable

import numpy as np
from mlir import ir

from gpucodegen.compiler.frontend.graph.formulas import is_literal, value_of
from gpucodegen.compiler.frontend.graph.scalars import Apply, Scalar
from gpucodegen.compiler.ir.types import bits_of, is_float

_FOLDED: dict[str, Callable[..., float]] = {
    "arith.extf": float,
    "arith.truncf": float,
    "arith.mulf": operator.mul,
    "arith.divf": lambda a, b: a / b if b else math.nan,
    "math.sqrt": lambda a: math.sqrt(a) if a >= 0 else math.nan,
    "math.rsqrt": lambda a: a**-0.5 if a > 0 else math.nan,
}


def known_value(scalar: Scalar) -> float:
    """To within rounding; NaN if it is not known, which fails every comparison."""
    if not (isinstance(scalar, Apply) and is_float(scalar.type)):
        return math.nan
    if is_literal(scalar):
        return value_of(scalar)
    fold = _FOLDED.get(scalar.name)
    return fold(*map(known_value, scalar.operands)) if fold else math.nan


def lowest(type_: ir.Type) -> float:
    """The lowest finite f32 or f64."""
    return float(np.finfo(f"float{bits_of(type_)}").min)
