"""Changes of an element's type or precision. Values are signless, so types are passed as declared."""

import math

from mlir import ir
from mlir.dialects import arith
from mlir.dialects import math as functions

from gpucodegen.foreign.indices import Index, position, sizes_of
from gpucodegen.foreign.ops import (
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
from gpucodegen.foreign.tensors import empty, filled, generic, loops, mapped

_TO_NEAREST = arith.RoundingMode.to_nearest_even
_EXPONENT_BITS = {"f16": 5, "bf16": 8, "f32": 8, "f64": 11}


def parts(number: ir.Value) -> tuple[ir.Value, ir.Value]:
    part = number.type.element_type
    return make("complex.re", [number], part), make("complex.im", [number], part)


def from_parts(real: ir.Value, imaginary: ir.Value) -> ir.Value:
    return make("complex.create", [real, imaginary], ir.ComplexType.get(real.type))


def computable(value: ir.Value) -> ir.Value:
    """There is no arithmetic on 8-bit floats."""
    is_narrow = isinstance(value.type, ir.FloatType) and value.type.width < 16
    return arith.extf(ir.F32Type.get(), value) if is_narrow else value


def converted(value: ir.Value, old: ir.Type, new: ir.Type) -> ir.Value:
    if old == new:
        return value
    if isinstance(old, ir.ComplexType):
        if not isinstance(new, ir.ComplexType):
            return converted(parts(value)[0], old.element_type, new)
        return from_parts(*(converted(part, old.element_type, new.element_type) for part in parts(value)))
    if isinstance(new, ir.ComplexType):
        return from_parts(converted(value, old, new.element_type), constant(0, new.element_type))
    if new == integer(1):
        return compare("une" if isinstance(old, ir.FloatType) else "ne", computable(value), 0)
    if isinstance(old, ir.FloatType):
        if not isinstance(new, ir.FloatType):
            return _saturated(value, new)
        return resized(resized(value, ir.F32Type.get()) if old.width == new.width else value, new)
    if isinstance(new, ir.FloatType):
        to_float = arith.uitofp if is_unsigned(old) else arith.sitofp
        if new.width >= 16:
            return to_float(new, value)
        # With no rounding mode, upstream would merge the two steps.
        return arith.truncf(new, to_float(ir.F32Type.get(), value), roundingmode=_TO_NEAREST)
    if old.width == new.width:
        return value
    extend = arith.extui if is_unsigned(old) else arith.extsi
    return (extend if old.width < new.width else arith.trunci)(signless(new), value)


def converted_tensor(value: ir.Value, old: ir.Type, new: ir.Type) -> ir.Value:
    if signless(old) == signless(new):
        return value
    return mapped([value], signless(new), lambda element: converted(element, old, new))


def _saturated(value: ir.Value, new: ir.Type) -> ir.Value:
    """The nearer end of the range, and 0 for NaN, as in XLA. The specification leaves these open."""
    if value.type.width < 32:  # It might not hold the ends.
        value = resized(value, ir.F32Type.get())
    least, type_ = 0 if is_unsigned(new) else -(2 ** (new.width - 1)), signless(new)
    result = (arith.fptoui if is_unsigned(new) else arith.fptosi)(type_, value)
    for predicate, limit, instead in (
        ("ole", least, least),
        ("oge", least + 2**new.width, ~least),
        ("uno", 0, 0),
    ):
        result = arith.select(compare(predicate, value, float(limit)), constant(instead, type_), result)
    return result


def convert(op: ir.Operation) -> Values:
    old, new = op.operands[0].type.element_type, op.result.type.element_type
    return [converted_tensor(without_sign(op.operands[0]), old, new)]


def reduce_precision(op: ir.Operation) -> Values:
    """Round to nearest even, then flush what the fewer bits of exponent cannot hold as a normal number."""
    type_ = op.result.type.element_type
    exponent, mantissa = (op.attributes[f"{part}_bits"].value for part in ("exponent", "mantissa"))

    def element(given: ir.Value) -> ir.Value:
        x = computable(given)
        rounded = _without_last_bits(x, x.type.width - 1 - _exponent_bits(x.type) - mantissa)
        if exponent < _exponent_bits(type_):
            size, bias = functions.absf(rounded), 2 ** (exponent - 1) - 1
            for predicate, limit, instead in (("olt", 1 - bias, 0.0), ("oge", 1 + bias, math.inf)):
                end = functions.copysign(constant(instead, x.type), x)
                rounded = arith.select(compare(predicate, size, 2.0**limit), end, rounded)
        return resized(arith.select(compare("uno", x, x), x, rounded), type_)

    return [mapped(list(op.operands), type_, element)]


def _exponent_bits(type_: ir.Type) -> int:
    return _EXPONENT_BITS.get(str(type_)) or int(str(type_).partition("E")[2][0])


def _without_last_bits(x: ir.Value, count: int) -> ir.Value:
    if count <= 0:
        return x
    word = integer(x.type.width)
    bits = arith.bitcast(word, x)
    is_odd = arith.andi(arith.shrui(bits, constant(count, word)), constant(1, word))
    raised = arith.addi(bits, arith.addi(is_odd, constant(2 ** (count - 1) - 1, word)))
    return arith.bitcast(x.type, arith.andi(raised, constant(-(2**count), word)))


def bitcast_convert(op: ir.Operation) -> Values:
    """A last dimension holds the pieces of the wider type, lowest bits first."""
    source, new = without_sign(op.operands[0]), signless(op.result.type.element_type)
    if source.type.element_type == new:
        return [source]
    if source.type.rank == op.result.type.rank:
        return [mapped([source], new, lambda element: arith.bitcast(new, element))]
    if source.type.rank < op.result.type.rank:
        return [_taken_apart(source, op.result.type)]
    return [_put_together(source, new)]


def _taken_apart(source: ir.Value, result: ir.Type) -> ir.Value:
    rank, new = source.type.rank, signless(result.element_type)

    def piece(whole: ir.Value, _: ir.Value) -> Values:
        if isinstance(new, ir.ComplexType):
            part = arith.select(position(rank).compare("eq", 0), *parts(whole))
            return [from_parts(*(_piece(part, constant(n, integer(64)), new.element_type) for n in (0, 1)))]
        return [_piece(whole, arith.index_cast(integer(whole.type.width), position(rank).value), new)]

    count = Index(result.shape[-1])
    return generic([(source, loops(rank))], [empty([*sizes_of(source), count], new)], piece)[0]


def _piece(whole: ir.Value, number: ir.Value, new: ir.Type) -> ir.Value:
    shift = arith.muli(number, constant(new.width, number.type))
    shifted = arith.shrui(arith.bitcast(number.type, whole), shift)
    return arith.bitcast(new, arith.trunci(integer(new.width), shifted))


def _put_together(source: ir.Value, new: ir.Type) -> ir.Value:
    rank, sizes = source.type.rank - 1, sizes_of(source)[:-1]
    if isinstance(new, ir.ComplexType):

        def part(pair: ir.Value) -> ir.Value:
            low, high = (_placed(each, constant(n, integer(64))) for n, each in enumerate(parts(pair)))
            return arith.bitcast(new.element_type, arith.ori(low, high))

        halves = [(source, [*loops(rank), ir.AffineConstantExpr.get(n)]) for n in (0, 1)]
        return generic(halves, [empty(sizes, new)], lambda a, b, _: [from_parts(part(a), part(b))])[0]

    def with_piece(piece: ir.Value, bits: ir.Value) -> Values:
        return [arith.ori(bits, _placed(piece, arith.index_cast(bits.type, position(rank).value)))]

    start = filled(sizes, constant(0, integer(new.width)))
    words = generic([(source, loops(rank + 1))], [start], with_piece, reductions=1)
    return mapped(words, new, lambda bits: arith.bitcast(new, bits))


def _placed(piece: ir.Value, number: ir.Value) -> ir.Value:
    bits = arith.extui(number.type, arith.bitcast(integer(piece.type.width), piece))
    return arith.shli(bits, arith.muli(number, constant(piece.type.width, number.type)))
