"""Converting small integers to 16-bit floats two at a time, with no conversion instruction.

    sitofp(%byte & 15), sitofp(%byte >> 4 & 15)      ->      bitcast(low | high << 16 | 0x43004300) - 128.0

A power of two with an integer put in its fraction is greater by just that integer. NVIDIA converts one
element at a time, at an eighth of the rate of other arithmetic. Needs integers that are each a field of bits
in a loaded vector of bytes, as quantised weights are.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.ir.build import constant, lane_of
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, vector_of
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS, MOVES, source_points
from gpucodegen.formats.target import Target

_FRACTION_BITS = {"f16": 10, "bf16": 7, "f32": 23}
_EXPONENT_BIAS = {"f16": 15, "bf16": 127, "f32": 127}


class Evaluator(Protocol):
    """As in tiles.py."""

    @property
    def held(self) -> Mapping[ir.Value, object]: ...

    def fragment(self, value: ir.Value, points: tuple[Point, ...]) -> Fragment: ...

    def indices(self, value: ir.Value, points: tuple[Point, ...]) -> list[Index]: ...


class _Field(NamedTuple):
    """Some bits of a byte, widened with zeros or with their sign."""

    byte: Element
    shift: int = 0
    width: int = 8
    is_signed: bool = True


def converts_in_pairs(op: ir.OpView, target: Target) -> bool:
    """AMD has no arithmetic on pairs of bf16."""
    if name_of(op) not in ("arith.sitofp", "arith.uitofp"):
        return False
    return str(element_of(op.result.type)) in {"nvidia": ("f16", "bf16"), "amd": ("f16",)}.get(
        target.vendor, ()
    )


def converted_in_pairs(op: ir.OpView, points: Sequence[Point], tiles: Evaluator) -> Fragment | None:
    source = op.operands[0]
    found = _fields(source, points, tiles) or []
    if name_of(op) == "arith.uitofp":
        found = list(filter(None, (_unsigned(each, bits_of(source.type)) for each in found)))
    are_alike = len({(each.width, each.is_signed) for each in found}) == 1 and all(map(_is_in_a_word, found))
    if not are_alike or len(found) != len(points) or len(found) % 2:
        return None
    pairs = (_pair(found[n], found[n + 1], element_of(op.result.type)) for n in range(0, len(found), 2))
    return tuple(element for pair in pairs for element in unpack(pair))


def _fields(tile: ir.Value, points: Sequence[Point], tiles: Evaluator) -> list[_Field] | None:
    op = producer(tile) if isinstance(tile.type, ir.VectorType) and tile not in tiles.held else None
    if op is None:
        return None
    if name_of(op) in LOADS:
        return list(map(_Field, tiles.fragment(tile, tuple(points)))) if bits_of(tile.type) == 8 else None
    if name_of(op) in MOVES:
        return _fields(op.operands[0], source_points(op, points), tiles)
    if name_of(op) == "arith.select":
        choices = tiles.indices(op.condition, tuple(points))
        if any(each.constant is None for each in choices):
            return None
        firsts, seconds = (_fields(side, points, tiles) for side in (op.true_value, op.false_value))
        sides = zip(choices, firsts, seconds, strict=True) if firsts and seconds else ()
        return [first if choice == 1 else second for choice, first, second in sides] or None
    given = _fields(op.operands[0], points, tiles) if op.operands else None
    changed = [_after(op, each) for each in given or ()]
    return list(filter(None, changed)) if given and all(changed) else None


def _after(op: ir.OpView, field: _Field) -> _Field | None:
    bits, number = bits_of(op.operands[0].type), _splat(op.operands[-1])
    match name_of(op):
        case "arith.extsi":
            return field
        case "arith.extui":
            return _unsigned(field, bits)
        case "arith.trunci":
            kept = bits_of(op.result.type)
            return field._replace(width=kept, is_signed=True) if field.width >= kept else field
        case "arith.andi" if number and number > 0 and not number & number + 1:
            kept = number.bit_length()
            if kept <= field.width:
                return field._replace(width=kept, is_signed=False)
            return None if field.is_signed else field
        case "arith.shrsi" | "arith.shrui" as name if number is not None and 0 <= number < field.width:
            whole = field if name == "arith.shrsi" else _unsigned(field, bits)
            return whole and whole._replace(shift=field.shift + number, width=field.width - number)
    return None


def _unsigned(field: _Field, bits: int) -> _Field | None:
    """The same bits of an integer that wide, read with no sign. Copies of a sign would be part of it."""
    return field._replace(is_signed=False) if field.width == bits or not field.is_signed else None


def _splat(tile: ir.Value) -> int | None:
    while op := producer(tile, *MOVES):
        tile = op.operands[0]
    if (op := producer(tile, "arith.constant")) is None or not isinstance(
        element_of(tile.type), ir.IntegerType
    ):
        return None
    return int((op.value.get_splat_value() if isinstance(tile.type, ir.VectorType) else op.value).value)


def _is_in_a_word(field: _Field) -> bool:
    return field.byte.lane is not None and field.byte.value.type.shape[0] % 4 == 0


def _pair(low: _Field, high: _Field, type_: ir.Type) -> ir.Value:
    if low.width > _FRACTION_BITS[str(type_)]:  # A whole byte is exact in bf16, but not beside that power.
        singles = [_as_floats(_gathered(each, each), each, ir.F32Type.get()) for each in (low, high)]
        return arith.truncf(vector_of([2], type_), pack([unpack(each)[0] for each in singles]))
    return _as_floats(_gathered(low, high), low, type_)


def _gathered(low: _Field, high: _Field) -> ir.Value:
    """A word with a field at the bottom of each half, by one permutation of bytes."""
    sources, places = [], []
    for byte, shift, _, _ in (low, high):
        assert byte.lane is not None
        words = vector.bitcast(vector_of([byte.value.type.shape[0] // 4], integer(32)), byte.value)
        word = arith.shrui(lane_of(words, byte.lane // 4), constant(integer(32), shift))
        sources.append(
            vector.bitcast(vector_of([4], integer(8)), vector.broadcast(vector_of([1], word.type), word))
        )
        places += [4 * (len(sources) - 1) + byte.lane % 4] * 2
    return lane_of(vector.bitcast(vector_of([1], integer(32)), vector.shuffle(*sources, places)), 0)


def _as_floats(word: ir.Value, field: _Field, type_: ir.Type) -> ir.Value:
    """Flipping a sign makes a field that much greater, and never negative."""
    fraction, count = _FRACTION_BITS[str(type_)], 32 // bits_of(type_)
    sign, each = field.is_signed << field.width - 1, 0x10001 if count == 2 else 1
    power = _EXPONENT_BIAS[str(type_)] + fraction << fraction
    bits = arith.andi(word, constant(word.type, ((1 << field.width) - 1) * each))
    bits = arith.xori(bits, constant(word.type, (power | sign) * each))
    floats = vector.bitcast(vector_of([count], type_), vector.broadcast(vector_of([1], word.type), bits))
    return arith.subf(floats, constant(floats.type, (1 << fraction) + sign))
