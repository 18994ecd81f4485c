"""Lowering loads and stores of any type to 32-bit words: whole ones where alignment allows, or parts of one.

    memref.load %x[%i] : memref<?xf16>   ->   bitcast(trunci(words[%i / 2] >> 16 * (%i % 2)))

Needs elements of 1, 2, 4 or 8 bytes.
"""

from math import gcd, prod

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import bits_of, bytes_of, element_of, integer, is_float, is_index
from gpucodegen.compiler.ir.walk import name_of, producer, replace
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.targets.vulkan.ops import word
from gpucodegen.compiler.targets.vulkan.word_memory import WORD_BYTES, Position, Words, words_type
from gpucodegen.compiler.transforms.llvm.elements import elements_of, joined, repacked

LOADS = ("memref.load", "vector.load")
STORES = ("memref.store", "vector.store")


def words_at_once(op: ir.OpView) -> int:
    """How many the access can move in one instruction: 0 if it takes parts of words."""
    type_ = _accessed(op)
    if (size := bytes_of(type_)) not in (1, 2, 4, 8):
        raise error_at(
            op, f"Vulkan buffers cannot hold {element_of(type_)}; use a type of 1, 2, 4 or 8 bytes"
        )
    alignment = op.attributes["alignment"].value if "alignment" in op.attributes else size
    return gcd(max(alignment, size), _length(type_) * size, ACCESS_BYTES) // WORD_BYTES


def lower_access(op: ir.OpView, words: Words, first_byte: int) -> None:
    type_, most = _accessed(op), words_at_once(op)
    start = position_of(op.operands[len(op.operands) - 1]) + first_byte // bytes_of(type_)
    step = words.lanes if most >= words.lanes else min(most, 1)
    if name_of(op) in LOADS:
        replace(op, load(words, start, type_, step))
    else:
        _store(words, start, op.operands[0], step)
        replace(op)


def position_of(index: ir.Value) -> Position:
    """In 32 bits, which reach every byte that a binding can hold."""
    if constant := producer(index, "arith.constant"):
        return Position(None, constant.literal_value)
    if (total := producer(index, "arith.addi")) and (constant := producer(total.rhs, "arith.constant")):
        return position_of(total.lhs) + int(constant.literal_value)
    widened = producer(index, "arith.index_cast", "arith.index_castui")
    if widened and widened.operands[0].type == integer(32):
        return Position(widened.operands[0])
    return Position(arith.index_cast(integer(32), index))


def in_words(start: Position, size: int) -> Position:
    """`start` counts elements of `size` bytes."""
    return start * (size // WORD_BYTES) if size > WORD_BYTES else start // (WORD_BYTES // size)


def load(words: Words, start: Position, type_: ir.Type, step: int) -> ir.Value:
    """`step` words at a time, or with 0, an element at a time."""
    size, stored = bytes_of(type_), integer(8 * bytes_of(type_))
    if step:
        first, count = in_words(start, size), _length(type_) * size // WORD_BYTES
        loaded = [words.load(first + n, step) for n in range(0, count, step)]
        parts = repacked([each for value in loaded for each in elements_of(value)], stored)
    else:
        parts = [
            arith.trunci(stored, arith.shrui(words.load(in_words(at, size)), _first_bit(at, size)))
            for at in (start + n for n in range(_length(type_)))
        ]
    return joined(type_, [_converted(part, element_of(type_)) for part in parts])


def _store(words: Words, start: Position, value: ir.Value, step: int) -> None:
    size = bytes_of(value.type)
    parts = [_converted(element, integer(8 * size)) for element in elements_of(value)]
    if step:
        first, whole = in_words(start, size), repacked(parts, integer(32))
        for n in range(0, len(whole), step):
            words.store(first + n, joined(words_type(step), whole[n : n + step]), step)
        return
    for n, part in enumerate(parts):
        shift = _first_bit(start + n, size)
        bits, mask = arith.shli(arith.extui(integer(32), part), shift), arith.shli(word(256**size - 1), shift)
        words.store_bits(in_words(start + n, size), bits, mask)


def _first_bit(at: Position, size: int) -> ir.Value:
    return arith.muli(at % (WORD_BYTES // size), word(8 * size))


def _converted(value: ir.Value, to: ir.Type) -> ir.Value:
    """Between an element and the integer that holds it in memory."""
    if value.type == to:
        return value
    if is_index(to) or is_index(value.type):
        return arith.index_cast(to, value)
    if is_float(to) or is_float(value.type):
        return arith.bitcast(to, value)
    return (arith.extui if bits_of(to) > bits_of(value.type) else arith.trunci)(to, value)


def _accessed(op: ir.OpView) -> ir.Type:
    return op.result.type if name_of(op) in LOADS else op.operands[0].type


def _length(type_: ir.Type) -> int:
    return prod(type_.shape) if isinstance(type_, ir.VectorType) else 1
