"""Affine maps as functions of arrays."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.runtime.elements import Array

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ir.AffineAddExpr: operator.add,
    ir.AffineMulExpr: operator.mul,
    ir.AffineModExpr: operator.mod,
    ir.AffineFloorDivExpr: operator.floordiv,
    ir.AffineCeilDivExpr: lambda a, b: -(-a // b),
}


def function_of(map_: ir.AffineMap) -> Callable[[Sequence[Array]], list[Array]]:
    """It takes the dimensions and then the symbols."""
    results = [_function(each, map_.n_dims) for each in map_.results]
    return lambda operands: [np.atleast_1d(result(operands)) for result in results]


def dimensions_of(map_: ir.AffineMap) -> list[int | None]:
    """For each result, the dimension that it is, if it is one."""
    return [each.position if isinstance(each, ir.AffineDimExpr) else None for each in map_.results]


def _function(expression: ir.AffineExpr, dimensions: int) -> Callable[[Sequence[Array]], Any]:
    if isinstance(expression, ir.AffineConstantExpr):
        value = expression.value
        return lambda _: value
    if isinstance(expression, ir.AffineDimExpr | ir.AffineSymbolExpr):
        return operator.itemgetter(
            expression.position + dimensions * isinstance(expression, ir.AffineSymbolExpr)
        )
    combine = _OPERATORS[type(expression)]
    left, right = _function(expression.lhs, dimensions), _function(expression.rhs, dimensions)
    return lambda operands: combine(left(operands), right(operands))
