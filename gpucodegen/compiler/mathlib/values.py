"""Numbers in the IR, or a vector's lanes, with Python's operators. Each operator builds one op."""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Self, TypeVar

from mlir import ir
from mlir.dialects import vector
from mlir.dialects.arith import CmpFPredicate, CmpIPredicate

from gpucodegen.compiler.ir.types import element_of, integer, is_float, shaped_like
from gpucodegen.compiler.mathlib.formats import F32, F64, Format

Number = int | float | Fraction


def build(name: str, result: ir.Type, *operands: Scalar, **attributes: ir.Attribute) -> ir.Value:
    """`result` is an element's type. If any operand is a vector, the op is on vectors."""
    values = [operand.value for operand in operands]
    if lanes := next((value.type for value in values if isinstance(value.type, ir.VectorType)), None):
        values, result = [spread_like(lanes, value) for value in values], shaped_like(lanes, result)
    return ir.Operation.create(name, [result], values, attributes).result


def spread_like(lanes: ir.Type, value: ir.Value) -> ir.Value:
    type_ = shaped_like(lanes, element_of(value.type))
    return value if value.type == type_ else vector.broadcast(type_, value)


def float_type(format: Format) -> ir.Type:
    return ir.F32Type.get() if format == F32 else ir.F64Type.get()


class Scalar:
    def __init__(self, value: ir.Value) -> None:
        self.value = value
        self.type = element_of(value.type)

    def __bool__(self) -> bool:
        raise TypeError("this value is known only when the kernel runs: use `select` or `unless`")

    @property
    def width(self) -> int:
        return int(self.type.width)

    def constant(self, number: Number) -> Self:
        """`number` in the type of this value."""
        raise NotImplementedError

    def coerce(self, other: Self | Number) -> Self:
        return other if isinstance(other, Scalar) else self.constant(other)

    def apply(self, name: str, *others: Self | Number) -> Self:
        """An op whose operands and result all have this value's type."""
        return type(self)(build(name, self.type, self, *map(self.coerce, others)))


S = TypeVar("S", bound=Scalar)


def _operator(name: str) -> Callable[[S, S | Number], S]:
    return lambda self, other: self.apply(name, other)


def _reflected(name: str) -> Callable[[S, Number], S]:
    return lambda self, other: self.constant(other).apply(name, self)


def _comparison(name: str, predicate: int) -> Callable[[S, S | Number], Bool]:
    def compare(self: S, other: S | Number) -> Bool:
        code = ir.IntegerAttr.get(integer(64), int(predicate))
        return Bool(build(name, integer(1), self, self.coerce(other), predicate=code))

    return compare


class Bool(Scalar):
    def constant(self, number: Number) -> Self:
        return type(self)(build("arith.constant", self.type, value=ir.BoolAttr.get(bool(number))))

    __and__ = _operator("arith.andi")
    __or__ = _operator("arith.ori")

    def __invert__(self) -> Bool:
        return self.apply("arith.xori", True)


class Int(Scalar):
    """Signed and wrapping."""

    def constant(self, number: Number) -> Self:
        half = 1 << (self.width - 1)
        wrapped = ir.IntegerAttr.get(self.type, (int(number) + half) % (2 * half) - half)
        return type(self)(build("arith.constant", self.type, value=wrapped))

    __add__ = _operator("arith.addi")
    __sub__ = _operator("arith.subi")
    __mul__ = _operator("arith.muli")
    __and__ = _operator("arith.andi")
    __or__ = _operator("arith.ori")
    __lshift__ = _operator("arith.shli")
    __rshift__ = _operator("arith.shrsi")
    __rsub__ = _reflected("arith.subi")
    unsigned_shift_right = _operator("arith.shrui")
    divide_toward_zero = _operator("arith.divsi")
    __lt__ = _comparison("arith.cmpi", CmpIPredicate.slt)
    __gt__ = _comparison("arith.cmpi", CmpIPredicate.sgt)
    equals = _comparison("arith.cmpi", CmpIPredicate.eq)
    differs_from = _comparison("arith.cmpi", CmpIPredicate.ne)

    def has_bit(self, position: int) -> Bool:
        return (self & (1 << position)).differs_from(0)

    def resized(self, width: int, *, signed: bool = True) -> Int:
        if width == self.width:
            return self
        name = "arith.trunci" if width < self.width else "arith.extsi" if signed else "arith.extui"
        return Int(build(name, integer(width), self))

    def to_float(self, format: Format) -> Float:
        return Float(build("arith.sitofp", float_type(format), self))

    def bits_as_float(self) -> Float:
        return Float(build("arith.bitcast", float_type(F32 if self.width == 32 else F64), self))


class Float(Scalar):
    """Every operation rounds once, to nearest. Comparisons with NaN are false."""

    @property
    def format(self) -> Format:
        return {32: F32, 64: F64}[self.width]

    def constant(self, number: Number) -> Self:
        attribute = ir.FloatAttr.get(self.type, float(number))
        return type(self)(build("arith.constant", self.type, value=attribute))

    __add__ = _operator("arith.addf")
    __sub__ = _operator("arith.subf")
    __mul__ = _operator("arith.mulf")
    __truediv__ = _operator("arith.divf")
    __radd__ = _reflected("arith.addf")
    __rsub__ = _reflected("arith.subf")
    __rmul__ = _reflected("arith.mulf")
    __rtruediv__ = _reflected("arith.divf")
    with_sign_of = _operator("math.copysign")
    at_least = _operator("arith.maxnumf")  # These two turn NaN into the bound.
    at_most = _operator("arith.minnumf")
    __lt__ = _comparison("arith.cmpf", CmpFPredicate.OLT)
    __le__ = _comparison("arith.cmpf", CmpFPredicate.OLE)
    __gt__ = _comparison("arith.cmpf", CmpFPredicate.OGT)
    __ge__ = _comparison("arith.cmpf", CmpFPredicate.OGE)
    equals = _comparison("arith.cmpf", CmpFPredicate.OEQ)
    is_unordered_with = _comparison("arith.cmpf", CmpFPredicate.UNO)

    def __neg__(self) -> Float:
        return self.apply("arith.negf")

    def __abs__(self) -> Float:
        return self.apply("math.absf")

    def bits(self) -> Int:
        return Int(build("arith.bitcast", integer(self.width), self))

    def converted(self, to: ir.Type) -> Float:
        if to == self.type:
            return self
        return Float(build("arith.truncf" if to.width < self.width else "arith.extf", to, self))


def wrap(value: ir.Value) -> Float | Int:
    return Float(value) if is_float(value.type) else Int(value)
