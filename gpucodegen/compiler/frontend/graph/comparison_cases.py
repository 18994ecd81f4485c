"""Evaluating a formula that depends only on how its inputs are ordered."""

import math
import operator
from collections.abc import Mapping
from typing import NamedTuple

from mlir.dialects import arith

from gpucodegen.compiler.frontend.graph.formulas import is_literal
from gpucodegen.compiler.frontend.graph.scalars import Apply, Scalar, Symbolic
from gpucodegen.compiler.ir.types import is_boolean

EXTREMES = ("arith.max", "arith.min")
_LOGIC = {"arith.andi": operator.and_, "arith.ori": operator.or_, "arith.xori": operator.xor}


class Sample(NamedTuple):
    """A value for an input. It may be compared only with others on the same scale."""

    scale: object
    number: float


def evaluated(scalar: Scalar, known: Mapping[Scalar, Sample]) -> Scalar | bool | None:
    """One of the known scalars, or a truth value; None if it takes more than an order to tell."""
    if scalar in known:
        return scalar
    if isinstance(scalar, Symbolic) and is_literal(scalar) and is_boolean(scalar.type):
        return scalar.index != 0
    if not isinstance(scalar, Apply):
        return None
    match scalar.name, [evaluated(operand, known) for operand in scalar.operands]:
        case "arith.select", [bool() as condition, then, otherwise]:
            return then if condition else otherwise
        case name, [bool() as left, bool() as right] if name in _LOGIC:
            return bool(_LOGIC[name](left, right))
        case "math.isnan", [Scalar() as operand]:
            return math.isnan(known[operand].number)
        case name, [Scalar() as left, Scalar() as right] if known[left].scale is known[right].scale:
            a, b = known[left].number, known[right].number
            if name in ("arith.cmpf", "arith.cmpi"):
                return _compared(predicate_of(scalar), a, b)
            if name.startswith(EXTREMES) and (math.isnan(a) or math.isnan(b)):
                return left if math.isnan(a) != name.endswith("numf") else right
            if name.startswith(EXTREMES):
                return left if (a > b) == name.startswith("arith.max") else right
    return None


def predicate_of(comparison: Apply) -> str:
    kinds = arith.CmpFPredicate if comparison.name == "arith.cmpf" else arith.CmpIPredicate
    return str(kinds(dict(comparison.attributes)["predicate"].value).name).lower()


def _compared(predicate: str, left: float, right: float) -> bool | None:
    if predicate.startswith("always"):
        return None
    if math.isnan(left) or math.isnan(right):
        return predicate.startswith("u")
    return predicate == "ord" or (predicate != "uno" and getattr(operator, predicate[-2:])(left, right))
