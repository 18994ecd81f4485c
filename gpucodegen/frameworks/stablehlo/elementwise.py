"""The elementwise ops, as a table of what each does to one element of each kind of type."""

import re
from collections.abc import Callable
from functools import partial
from math import inf
from typing import NamedTuple

from mlir import ir
from mlir.dialects import arith, math, scf

from gpucodegen.frameworks.builders.casts import computable, from_parts, parts
from gpucodegen.frameworks.builders.ops import (
    Values,
    compare,
    constant,
    integer,
    is_unsigned,
    make,
    resized,
    signless,
    without_sign,
)
from gpucodegen.frameworks.builders.tensors import mapped

Formula = Callable[..., ir.Value]


class _Formulas(NamedTuple):
    """Each is a function, or the name of an op whose result has its operands' type."""

    float: Formula | str | None = None
    complex: Formula | str | None = None
    signed: Formula | str | None = None
    unsigned: Formula | str | None = None  # If not as for signed integers.
    boolean: Formula | str | None = None  # If not as for unsigned integers.

    def for_type(self, type_: ir.Type) -> Formula | str | None:
        if isinstance(type_, ir.FloatType | ir.ComplexType):
            return self.float if isinstance(type_, ir.FloatType) else self.complex
        special = self.boolean if type_ == integer(1) else None
        return special or (self.unsigned if is_unsigned(type_) else None) or self.signed


def elementwise(op: ir.Operation) -> Values | None:
    name, type_ = op.name.removeprefix("stablehlo."), op.operands[0].type.element_type
    if not FORMULAS[name].for_type(type_):
        return None
    new = signless(op.result.type.element_type)

    def element(*operands: ir.Value) -> ir.Value:
        result = applied(name, type_, *map(computable, operands))
        return result if result.type == new else arith.truncf(new, result)

    return [mapped(list(map(without_sign, op.operands)), new, element)]


def applied(name: str, type_: ir.Type, *operands: ir.Value) -> ir.Value:
    """StableHLO's op of this name, on scalars that were declared with this type."""
    formula = FORMULAS[name].for_type(type_)
    assert formula
    return make(formula, operands, operands[0].type) if isinstance(formula, str) else formula(*operands)


def select(op: ir.Operation) -> Values:
    return [mapped(list(map(without_sign, op.operands)), signless(op.result.type.element_type), arith.select)]


def clamp(op: ir.Operation) -> Values:
    type_ = op.result.type.element_type

    def element(*operands: ir.Value) -> ir.Value:
        least, x, most = map(computable, operands)
        result = applied("minimum", type_, applied("maximum", type_, least, x), most)
        return resized(result, signless(type_))

    return [mapped(list(map(without_sign, op.operands)), signless(type_), element)]


def comparison(op: ir.Operation) -> Values:
    type_, (direction,) = op.operands[0].type.element_type, _enum_names(op, "comparison_direction")
    is_total = _enum_names(op, "compare_type") == ["totalorder"] and isinstance(type_, ir.FloatType)

    def element(left: ir.Value, right: ir.Value) -> ir.Value:
        if is_total:
            return _compared(direction, integer(type_.width), *map(_rank_in_total_order, (left, right)))
        return _compared(direction, type_, computable(left), computable(right))

    return [mapped(list(map(without_sign, op.operands)), integer(1), element)]


def _enum_names(op: ir.Operation, name: str) -> list[str]:
    """Such as `lt`, of `#stablehlo<comparison_direction LT>`."""
    return re.findall(r" (\w+)>", str(op.attributes[name]).lower()) if name in op.attributes else []


def _compared(direction: str, type_: ir.Type, left: ir.Value, right: ir.Value) -> ir.Value:
    """Complex numbers are ordered by their real parts, and then by the others."""
    if isinstance(type_, ir.ComplexType):
        (a, b), (c, d), part = parts(left), parts(right), type_.element_type
        by_real, by_imaginary = _compared(direction, part, a, c), _compared(direction, part, b, d)
        return arith.select(compare("oeq", a, c), by_imaginary, by_real)
    if isinstance(type_, ir.FloatType):
        return compare("une" if direction == "ne" else f"o{direction}", left, right)
    sign = "" if direction in ("eq", "ne") else "u" if is_unsigned(type_) else "s"
    return compare(sign + direction, left, right)


def _rank_in_total_order(x: ir.Value) -> ir.Value:
    """An integer that orders -NaN < -inf < -0 < 0 < inf < NaN."""
    word = integer(x.type.width)
    bits, least = arith.bitcast(word, x), -(2 ** (word.width - 1))
    if str(x.type).endswith("FNU"):  # It has no sign.
        return arith.xori(bits, constant(least, word))
    rank = arith.select(compare("slt", bits, 0), arith.subi(constant(~least, word), bits), bits)
    if str(x.type).endswith("FNUZ"):  # Its one NaN has the bits of -0.
        return arith.select(compare("eq", bits, least), bits, rank)
    return rank


def _by_parts(formula: Formula, left: ir.Value, right: ir.Value) -> ir.Value:
    """Upstream would fold `complex.add` and `complex.sub` of the same number, as if they did not round."""
    return from_parts(*map(formula, parts(left), parts(right)))


def _complex_extreme(direction: str, left: ir.Value, right: ir.Value) -> ir.Value:
    return arith.select(_compared(direction, left.type, left, right), left, right)


def _complex_sine(z: ir.Value) -> ir.Value:
    """Upstream subtracts two exponentials, which leaves nothing of a small imaginary part."""
    x, y = parts(z)
    return from_parts(arith.mulf(math.sin(x), math.cosh(y)), arith.mulf(math.cos(x), math.sinh(y)))


def _complex_cosine(z: ir.Value) -> ir.Value:
    x, y = parts(z)
    return from_parts(
        arith.mulf(math.cos(x), math.cosh(y)), arith.mulf(arith.negf(math.sin(x)), math.sinh(y))
    )


def _complex_power(base: ir.Value, exponent: ir.Value) -> ir.Value:
    """Upstream takes a power of 0 to be NaN unless its exponent is real."""
    zero, power = constant(0, base.type), make("complex.pow", [base, exponent], base.type)
    vanishes = arith.andi(_compared("eq", base.type, base, zero), compare("ogt", parts(exponent)[0], 0))
    return arith.select(vanishes, zero, power)


def _negated(x: ir.Value) -> ir.Value:
    return arith.subi(constant(0, x.type), x)


def logistic(x: ir.Value) -> ir.Value:
    """In f16, the power overflows while the result is still above 0."""
    wide = resized(x, ir.F32Type.get()) if isinstance(x.type, ir.F16Type) else x
    one, power = constant(1, wide.type), applied("exponential", x.type, applied("negate", x.type, wide))
    return applied("divide", x.type, one, applied("add", x.type, power, one))


def _float_sign(x: ir.Value) -> ir.Value:
    """Zeros and NaN are their own signs."""
    return arith.select(compare("one", x, 0), math.copysign(constant(1, x.type), x), x)


def _integer_sign(x: ir.Value) -> ir.Value:
    """With no tricks on bits, as JAX divides symbolic sizes with the help of their signs."""
    return arith.minsi(arith.maxsi(constant(-1, x.type), x), constant(1, x.type))


def _quotient(op: str, dividend: ir.Value, divisor: ir.Value) -> ir.Value:
    """As in XLA, x / 0 is all ones and x % 0 is x; the least integer over -1 is itself, with nothing left."""
    type_ = divisor.type
    is_unsafe = by_zero = compare("eq", divisor, 0)
    if op.endswith("si"):
        overflows = arith.andi(compare("eq", dividend, -(2 ** (type_.width - 1))), compare("eq", divisor, -1))
        is_unsafe = arith.ori(by_zero, overflows)
    result = make(op, [dividend, arith.select(is_unsafe, constant(1, type_), divisor)], type_)
    return arith.select(by_zero, dividend if "rem" in op else constant(-1, type_), result)


def _unsigned_power(base: ir.Value, exponent: ir.Value) -> ir.Value:
    """Exponentiation by squaring."""
    one, types = constant(1, base.type), [base.type] * 3
    loop = scf.WhileOp(types, [one, base, exponent])
    with ir.InsertionPoint(test := loop.before.blocks.append(*types)):
        scf.condition(compare("ne", test.arguments[2], 0), list(test.arguments))
    with ir.InsertionPoint(body := loop.after.blocks.append(*types)):
        power, square, bits = body.arguments
        power = arith.select(compare("ne", arith.andi(bits, one), 0), arith.muli(power, square), power)
        scf.yield_([power, arith.muli(square, square), arith.shrui(bits, one)])
    return loop.results[0]


def _signed_power(base: ir.Value, exponent: ir.Value) -> ir.Value:
    """A negative power is 0, but those of 1 and -1 go by the exponent's last bit."""
    is_negative = compare("slt", exponent, 0)
    last_bit = arith.andi(exponent, constant(1, base.type))
    power = _unsigned_power(base, arith.select(is_negative, last_bit, exponent))
    vanishes = arith.andi(is_negative, arith.andi(compare("ne", base, 1), compare("ne", base, -1)))
    return arith.select(vanishes, constant(0, base.type), power)


def _shifted(op: str, x: ir.Value, amount: ir.Value) -> ir.Value:
    """A shift by the width or more leaves none of the bits."""
    most = constant(x.type.width - 1, x.type)
    if op == "arith.shrsi":
        return arith.shrsi(x, arith.minui(amount, most))
    return arith.select(compare("ule", amount, most), make(op, [x, amount], x.type), constant(0, x.type))


FORMULAS = {
    "abs": _Formulas(
        "math.absf",
        lambda z: make("complex.abs", [z], z.type.element_type),
        lambda x: arith.select(compare("sge", x, 0), x, _negated(x)),
    ),
    "add": _Formulas("arith.addf", partial(_by_parts, arith.addf), "arith.addi", boolean="arith.ori"),
    "and": _Formulas(signed="arith.andi"),
    "atan2": _Formulas("math.atan2", "complex.atan2"),
    "cbrt": _Formulas("math.cbrt"),
    "ceil": _Formulas("math.ceil"),
    "complex": _Formulas(from_parts),
    "cosine": _Formulas("math.cos", _complex_cosine),
    "count_leading_zeros": _Formulas(signed="math.ctlz"),
    "divide": _Formulas(
        "arith.divf", "complex.div", partial(_quotient, "arith.divsi"), partial(_quotient, "arith.divui")
    ),
    "exponential": _Formulas("math.exp", "complex.exp"),
    "exponential_minus_one": _Formulas("math.expm1", "complex.expm1"),
    "floor": _Formulas("math.floor"),
    "imag": _Formulas(lambda x: constant(0, x.type), lambda z: parts(z)[1]),
    "is_finite": _Formulas(lambda x: compare("one", math.absf(x), inf)),
    "log": _Formulas("math.log", "complex.log"),
    "log_plus_one": _Formulas("math.log1p", "complex.log1p"),
    "logistic": _Formulas(logistic, logistic),
    "maximum": _Formulas("arith.maximumf", partial(_complex_extreme, "gt"), "arith.maxsi", "arith.maxui"),
    "minimum": _Formulas("arith.minimumf", partial(_complex_extreme, "lt"), "arith.minsi", "arith.minui"),
    "multiply": _Formulas("arith.mulf", "complex.mul", "arith.muli", boolean="arith.andi"),
    "negate": _Formulas("arith.negf", "complex.neg", _negated),
    "not": _Formulas(signed=lambda x: arith.xori(x, constant(-1, x.type))),
    "or": _Formulas(signed="arith.ori"),
    "popcnt": _Formulas(signed="math.ctpop"),
    "power": _Formulas("math.powf", _complex_power, _signed_power, _unsigned_power),
    "real": _Formulas(lambda x: x, lambda z: parts(z)[0]),
    "remainder": _Formulas(
        "arith.remf", None, partial(_quotient, "arith.remsi"), partial(_quotient, "arith.remui")
    ),
    "round_nearest_afz": _Formulas("math.round"),
    "round_nearest_even": _Formulas("math.roundeven"),
    "rsqrt": _Formulas("math.rsqrt", "complex.rsqrt"),
    "shift_left": _Formulas(signed=partial(_shifted, "arith.shli")),
    "shift_right_arithmetic": _Formulas(signed=partial(_shifted, "arith.shrsi")),
    "shift_right_logical": _Formulas(signed=partial(_shifted, "arith.shrui")),
    "sign": _Formulas(_float_sign, "complex.sign", _integer_sign),
    "sine": _Formulas("math.sin", _complex_sine),
    "sqrt": _Formulas("math.sqrt", "complex.sqrt"),
    "subtract": _Formulas("arith.subf", partial(_by_parts, arith.subf), "arith.subi"),
    "tan": _Formulas("math.tan", "complex.tan"),
    "tanh": _Formulas("math.tanh", "complex.tanh"),
    "xor": _Formulas(signed="arith.xori"),
}
