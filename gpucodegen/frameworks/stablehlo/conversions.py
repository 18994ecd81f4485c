"""The ops that change the type or the precision of elements."""

import math

from mlir import ir
from mlir.dialects import arith
from mlir.dialects import math as functions

from gpucodegen.frameworks.builders.casts import computable, converted_tensor, from_parts, parts
from gpucodegen.frameworks.builders.indices import Index, position, sizes_of
from gpucodegen.frameworks.builders.ops import (
    Values,
    compare,
    constant,
    integer,
    resized,
    signless,
    without_sign,
)
from gpucodegen.frameworks.builders.tensors import empty, filled, generic, loops, mapped

_EXPONENT_BITS = {"f16": 5, "bf16": 8, "f32": 8, "f64": 11}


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
