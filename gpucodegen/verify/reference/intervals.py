"""The values that an index can take, given those of the loops around it."""

from collections.abc import Callable, Sequence
from itertools import product
from math import prod

from mlir import ir

from gpucodegen.verify.boxes import Box
from gpucodegen.verify.reference import ops

Interval = tuple[int, int]  # The least and the greatest.
ANYTHING: Interval = (-(2**62), 2**62)

_MOST_ENUMERATED = 20_000
_CASTS = ("arith.index_cast", "arith.extsi")


def _monotonic(function: Callable[[int, int], int]) -> Callable[[Interval, Interval], Interval]:
    def bounds(a: Interval, b: Interval) -> Interval:
        corners = [function(x, y) for x in a for y in b]
        return min(corners), max(corners)

    return bounds


def _quotient(a: Interval, b: Interval) -> Interval:
    return _monotonic(int.__floordiv__)(a, b) if b[0] > 0 else ANYTHING


def _remainder(a: Interval, b: Interval) -> Interval:
    if b[0] != b[1] or b[0] <= 0:
        return ANYTHING
    return (a[0] % b[0], a[1] % b[0]) if a[0] // b[0] == a[1] // b[0] else (0, b[0] - 1)


_sum, _product = _monotonic(int.__add__), _monotonic(int.__mul__)
_AFFINE = (
    (ir.AffineAddExpr, _sum),
    (ir.AffineMulExpr, _product),
    (ir.AffineFloorDivExpr, _quotient),
    (ir.AffineModExpr, _remainder),
)
_SIGNED = {
    "arith.addi": _sum,
    "arith.subi": _monotonic(int.__sub__),
    "arith.muli": _product,
    "arith.minsi": _monotonic(min),
    "arith.maxsi": _monotonic(max),
}
# These are as above only for operands that are not negative.
_NATURAL = {
    "arith.divsi": _quotient,
    "arith.divui": _quotient,
    "arith.remsi": _remainder,
    "arith.remui": _remainder,
}


def as_box(spans: Sequence[Interval]) -> Box:
    return tuple(range(least, greatest + 1) for least, greatest in spans)


def gathered(indices: Sequence[ir.Value], loops: Sequence[Interval]) -> list[Box]:
    """One box that holds what these indices pick, or one for each iteration if that holds much less."""

    def spans(loops: Sequence[Interval]) -> list[Interval]:
        return [of_value(index, loops) for index in indices]

    overall, choices = spans(loops), []
    for place, (first, last) in enumerate(loops):
        matters = spans([*loops[:place], (first, first), *loops[place + 1 :]]) != overall
        choices.append([(step, step) for step in range(first, last + 1)] if matters else [(first, last)])
    count = prod(map(len, choices))
    if count > _MOST_ENUMERATED or 16 * count > prod(greatest - least + 1 for least, greatest in overall):
        return [as_box(overall)]
    return [as_box(spans(each)) for each in product(*choices)]


def of_expression(expression: ir.AffineExpr, operands: Sequence[Interval], dimensions: int) -> Interval:
    if isinstance(expression, ir.AffineDimExpr):
        return operands[int(expression.position)]
    if isinstance(expression, ir.AffineSymbolExpr):
        return operands[dimensions + int(expression.position)]
    if isinstance(expression, ir.AffineConstantExpr):
        number = expression.value
        return number, number
    for kind, rule in _AFFINE:
        if isinstance(expression, kind):
            return rule(
                *(of_expression(side, operands, dimensions) for side in (expression.lhs, expression.rhs))
            )
    return ANYTHING


def of_value(value: ir.Value, loops: Sequence[Interval]) -> Interval:
    op = ops.producer(value)
    if op is None or str(value.type) not in ("index", "i64"):  # A narrower one may wrap around.
        return ANYTHING
    if op.name == "arith.constant":
        return op.attributes["value"].value, op.attributes["value"].value
    if op.name == "linalg.index":
        return loops[int(op.attributes["dim"].value)] if loops else ANYTHING
    if op.name not in (*_CASTS, *_SIGNED, *_NATURAL, "affine.apply", "arith.select"):
        return ANYTHING
    operands = [of_value(operand, loops) for operand in op.operands]
    if op.name == "affine.apply":
        map_ = op.attributes["map"].value
        return of_expression(map_.results[0], operands, map_.n_dims)
    if op.name == "arith.select":
        return min(operands[1][0], operands[2][0]), max(operands[1][1], operands[2][1])
    if op.name in _NATURAL:
        return _NATURAL[op.name](*operands) if operands[0][0] >= 0 else ANYTHING
    return operands[0] if op.name in _CASTS else _SIGNED[op.name](*operands)
