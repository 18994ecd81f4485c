"""f64 arithmetic that emits IR, so that formulas read as formulas."""

from dataclasses import dataclass
from math import inf

import numpy as np
from mlir import ir

from gpucodegen.verify.float_formats import Format, float_format
from gpucodegen.verify.reference.ops import integer, integer_attribute, make

# Numbered as in arith.cmpf.
EQUAL, GREATER, LESS = 1, 2, 4
_EXPONENT_BITS = 0x7FF << 52


def f64() -> ir.Type:
    return ir.F64Type.get()


def pair_type() -> ir.Type:
    """A complex number stands for a value and a variance: tensors can hold it, and LLVM vectorises it."""
    return ir.ComplexType.get(f64())


@dataclass(frozen=True)
class Truth:
    ssa: ir.Value

    def __and__(self, other: "Truth") -> "Truth":
        return Truth(make("arith.andi", [self.ssa, other.ssa], self.ssa.type))

    def __or__(self, other: "Truth") -> "Truth":
        return Truth(make("arith.ori", [self.ssa, other.ssa], self.ssa.type))

    def choose(self, then: "Real | float", otherwise: "Real | float") -> "Real":
        return Real(make("arith.select", [self.ssa, real(then).ssa, real(otherwise).ssa], f64()))


@dataclass(frozen=True)
class Real:
    ssa: ir.Value

    def apply(self, name: str, *others: "Real | float", **attributes: ir.Attribute) -> "Real":
        return Real(make(name, [self.ssa, *(real(other).ssa for other in others)], f64(), **attributes))

    def compare(self, predicate: int, other: "Real | float") -> Truth:
        operands, boolean = [self.ssa, real(other).ssa], ir.IntegerType.get_signless(1)
        return Truth(make("arith.cmpf", operands, boolean, predicate=integer_attribute(predicate)))

    def __add__(self, other: "Real | float") -> "Real":
        return self.apply("arith.addf", other)

    def __sub__(self, other: "Real | float") -> "Real":
        return self.apply("arith.subf", other)

    def __mul__(self, other: "Real | float") -> "Real":
        return self.apply("arith.mulf", other)

    def __truediv__(self, other: "Real | float") -> "Real":
        return self.apply("arith.divf", other)

    def __abs__(self) -> "Real":
        return self.apply("math.absf")

    def __gt__(self, other: "Real | float") -> Truth:
        return self.compare(GREATER, other)

    def __lt__(self, other: "Real | float") -> Truth:
        return self.compare(LESS, other)

    def equals(self, other: "Real | float") -> Truth:
        return self.compare(EQUAL, other)

    def is_finite(self) -> Truth:
        return abs(self) < inf

    def scaled(self, factor: "Real") -> "Real":
        """A product that LLVM may drop if this is the constant zero, as an exact number's variance is."""
        return self.apply("arith.mulf", factor, fastmath=ir.Attribute.parse("#arith.fastmath<nnan,nsz>"))

    def squared(self) -> "Real":
        return self * self

    def root(self) -> "Real":
        return self.apply("math.sqrt")

    def at_least(self, other: "Real | float") -> "Real":
        """The greater of the two, or the one that is not NaN."""
        return self.apply("arith.maxnumf", other)

    def at_most(self, other: "Real | float") -> "Real":
        return self.apply("arith.minnumf", other)

    def rounded(self, format_: Format) -> "Real":
        """To nearest, with no overflow. Adding a large number and taking it away needs no 16-bit hardware."""
        if format_.name == "f64":
            return self
        large = self.spacing(format_) * (1.5 * 2**52)
        return (self + large - large).apply("math.copysign", self)

    def spacing(self, format_: Format) -> "Real":
        """Between the two numbers of a narrower format that this lies between."""
        i64 = ir.IntegerType.get_signless(64)
        bits = make("arith.andi", [make("arith.bitcast", [self.ssa], i64), integer(_EXPONENT_BITS, i64)], i64)
        binade = Real(make("arith.bitcast", [bits], f64())).at_least(format_.least_normal)
        return binade.at_most(format_.largest) * (2 * format_.roundoff)


def real(number: Real | float) -> Real:
    if isinstance(number, Real):
        return number
    return Real(make("arith.constant", [], f64(), value=ir.FloatAttr.get(f64(), number)))


def pack(first: Real, second: Real | float) -> ir.Value:
    return make("complex.create", [first.ssa, real(second).ssa], pair_type())


def unpack(pair: ir.Value) -> tuple[Real, Real]:
    return Real(make("complex.re", [pair], f64())), Real(make("complex.im", [pair], f64()))


def exactly(number: ir.Value) -> ir.Value:
    """The pair for a float of any type that has no error."""
    if number.type.width == 8:
        return pack(_decoded(number), 0.0)
    return pack(Real(number if number.type == f64() else make("arith.extf", [number], f64())), 0.0)


def _decoded(number: ir.Value) -> Real:
    """Upstream cannot extend an 8-bit float. The codes that are not finite come from ml_dtypes."""
    format_, (bit, byte, i64) = float_format(str(number.type)), map(ir.IntegerType.get_signless, (1, 8, 64))
    code = make("arith.extui", [make("arith.bitcast", [number], byte)], i64)
    steps = round(0.5 / format_.roundoff)  # In a binade.

    def applied(name: str, value: ir.Value, constant: int) -> ir.Value:
        return make(f"arith.{name}", [value, integer(constant, i64)], i64)

    size = applied("andi", code, 0x7F)
    binade = applied("maxsi", applied("subi", applied("divui", size, steps), 1), 0)
    units = make("arith.shli", [make("arith.subi", [size, applied("muli", binade, steps)], i64), binade], i64)
    magnitude = Real(make("arith.sitofp", [units], f64())) * (2 * format_.underflow)
    sign = applied("shli", applied("shrui", code, 7), 63)
    bits = make("arith.ori", [make("arith.bitcast", [magnitude.ssa], i64), sign], i64)
    meanings = np.arange(256, dtype=np.uint8).view(format_.dtype).astype(np.float64)
    for special in np.flatnonzero(~np.isfinite(meanings)).tolist():
        is_it = make("arith.cmpi", [code, integer(special, i64)], bit, predicate=integer_attribute(0))
        bits = make("arith.select", [is_it, integer(int(meanings.view(np.int64)[special]), i64), bits], i64)
    return Real(make("arith.bitcast", [bits], f64()))
