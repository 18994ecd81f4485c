"""Finding the key that a comparator orders by, as a signed integer that ascends.

    f(a) > f(b)      ->      key(x) = ~f(x)

A float becomes its bits, with both zeros equal and NaN the greatest.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.frontend.decompose.loop_nests import Values
from gpucodegen.compiler.ir.build import attributes_of, compare, constant
from gpucodegen.compiler.ir.types import bits_of, integer, is_float, is_index
from gpucodegen.compiler.ir.walk import backward_slice, block_of, clone_all, name_of, producer, terminator


class Key(NamedTuple):
    type: ir.Type
    of: Callable[[Values], ir.Value]  # An element of each tensor.


def key_of(comparator: ir.Block) -> Key | None:
    """Its arguments are an element of each tensor on the left, each followed by that on the right."""
    test = producer(terminator(comparator).operands[0], "arith.cmpi", "arith.cmpf")
    if test is None or test.operation.block != comparator:
        return None
    kinds = arith.CmpFPredicate if is_float(test.lhs.type) else arith.CmpIPredicate
    predicate, arguments = kinds(test.predicate.value).name.lower(), list(comparator.arguments)
    opposite = dict(zip(arguments[::2], arguments[1::2], strict=True))

    @cache
    def mirrors(left: ir.Value, right: ir.Value) -> bool:
        if block_of(left) != comparator:
            return bool(left == right)
        first, second = producer(left), producer(right)
        if first is None or second is None:
            return bool(left in opposite and opposite[left] == right)
        is_alike = _form(first) == _form(second) and len(first.results) == 1 and not first.regions
        return is_alike and all(map(mirrors, first.operands, second.operands))

    side = next((a for a, b in ((test.lhs, test.rhs), (test.rhs, test.lhs)) if mirrors(a, b)), None)
    if side is None or predicate[-2:] not in ("lt", "le", "gt", "ge"):
        return None

    def key(elements: Values) -> ir.Value:
        mapping = dict(zip(opposite, elements, strict=True))
        clone_all(backward_slice([side], comparator), mapping)
        value = _as_signed(mapping.get(side, side), is_unsigned=predicate[0] == "u")
        ascends = (predicate[-2] == "l") == (side == test.lhs)
        return value if ascends else arith.xori(value, constant(value.type, -1))

    return Key(_word_for(side.type), key)


def _word_for(type_: ir.Type) -> ir.Type:
    return integer(max(8, 1 << (bits_of(type_) - 1).bit_length()))


def _form(op: ir.OpView) -> object:
    return name_of(op), attributes_of(op), list(op.results.types), len(op.operands)


def _as_signed(value: ir.Value, is_unsigned: bool) -> ir.Value:
    word = _word_for(value.type)
    greatest = constant(word, (1 << word.width - 1) - 1)
    if is_float(value.type):
        bits, zero = arith.bitcast(word, value), constant(word, 0)
        size = arith.andi(bits, greatest)
        signed = arith.select(compare("slt", bits, zero), arith.subi(zero, size), size)
        return arith.select(arith.cmpf(arith.CmpFPredicate.UNO, value, value), greatest, signed)
    if value.type != word:
        widen = arith.index_cast if is_index(value.type) else arith.extui if is_unsigned else arith.extsi
        value = widen(word, value)
    return arith.xori(value, constant(word, -(1 << word.width - 1))) if is_unsigned else value
