"""What each scalar op does to a value and to the variance of a right kernel's rounding error in it.

Where that error could tip a decision, such as a comparison, `lean` tips it: values count as that many
standard deviations greater.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf

from mlir import ir

from gpucodegen.verify.float_formats import DEVIATIONS, UNIFORM, Format
from gpucodegen.verify.reference.error.reals import Real, Truth, f64, pack, real
from gpucodegen.verify.reference.ops import make

_EQUALITIES = (1, 6, 8, 13)  # oeq, one, ueq and une
# The variance of a math function's own error, in squared roundoffs. It allows a little over 5 ulp.
_APPROXIMATION = 2.0
# So that a step of floor stays within the tolerance, and not just on its edge.
_STEP_MARGIN = 1.05
_LEAST_MASK = 2.0**13  # Exports mask with -10,000 or less.
_HUGE_VARIANCE = DEVIATIONS**-2
_MOST_VARIANCE = 1e300  # That of f64's least number is infinite, though its exp is surely zero.
# By arith's number for each mode: the op, and where it leaves a finite value, in units of the largest number.
_DIRECTIONS = {
    1: ("math.floor", -inf, 1.0),
    2: ("math.ceil", -1.0, inf),
    3: ("math.trunc", -1.0, 1.0),
    4: ("math.round", -inf, inf),
}


@dataclass(frozen=True)
class Number:
    value: Real
    variance: Real

    def __neg__(self) -> "Number":
        return Number(self.value.apply("arith.negf"), self.variance)

    def is_exact(self) -> Truth:
        return self.variance.equals(0.0)

    def leaning(self, lean: Real) -> Real:
        return lean.equals(0.0).choose(self.value, self.value + lean * self.variance.root())

    def packed(self) -> ir.Value:
        return pack(self.value, self.variance)


def sum_of(a: Number, b: Number) -> Number:
    return Number(a.value + b.value, a.variance + b.variance)


def product(a: Number, b: Number) -> Number:
    variance = a.variance.scaled(b.value.squared() + b.variance) + b.variance.scaled(a.value.squared())
    return Number(a.value * b.value, variance)


def extreme(name: str, a: Number, b: Number) -> Number:
    value = a.value.apply(name, b.value)
    is_close = (a.value - b.value).squared() < (a.variance + b.variance) * DEVIATIONS**2
    chosen = value.equals(a.value).choose(a.variance, b.variance)
    return Number(value, is_close.choose(a.variance.at_least(b.variance), chosen))


def probed(function: Callable[..., Real], operands: Sequence[Number]) -> Number:
    """Any function, by moving each operand as far as it may be off. Unlike a derivative, this sees steps."""
    values = [operand.value for operand in operands]
    value, variance = function(*values), real(0.0)
    for position, operand in enumerate(operands):
        reach, change = operand.variance.root() * DEVIATIONS, real(0.0)
        for moved in (operand.value - reach, operand.value + reach):
            change = change.at_least(
                abs(function(*values[:position], moved, *values[position + 1 :]) - value)
            )
        # An operand that may be anything, as an open softmax times zero is, would probe only NaN.
        variance += reach.is_finite().choose(change * (_STEP_MARGIN / DEVIATIONS), inf).squared()
    return Number(value, variance)


def approximate(number: Number, format_: Format, lean: Real) -> Number:
    """The result of a math function or a division, which need not be correctly rounded."""
    inner = format_.arithmetic
    value = number.value
    if inner == format_:  # So that floor(i / 3.0) and the like pick what the source picks.
        value = number.is_exact().choose(value.rounded(format_), value)
    variance = number.variance + _one_rounding(value, inner) * (_APPROXIMATION / UNIFORM)
    return inexact(Number(value, variance), format_, lean)


def inexact(number: Number, format_: Format, lean: Real) -> Number:
    """Allow for a rounding, which the kernel may make or skip."""
    value = _vanishes(number, format_).choose(number.value * 0.0, number.value)
    return _in_range(Number(value, number.variance + _one_rounding(value, format_)), format_, lean)


def correctly_rounded(number: Number, is_exact: Truth, format_: Format, lean: Real) -> Number:
    """What IEEE 754 says, where `is_exact`."""
    value = number.value.rounded(format_)
    strict = _in_range(Number(value, real(0.0)), format_, real(0.0))
    if format_.flushes:
        is_exact &= value.equals(0.0) | (abs(value) > format_.least_normal)
    return either(is_exact, strict, inexact(number, format_, lean))


def loosely_rounded(number: Number, format_: Format, lean: Real) -> Number:
    """As `correctly_rounded`, but the kernel may skip the rounding."""
    loose, rounded = inexact(number, format_, lean), number.value.rounded(format_)
    if format_.name == "f64" or format_.flushes:
        return loose
    variance = rounded.equals(number.value).choose(0.0, loose.variance)
    strict = _in_range(Number(rounded, variance), format_, real(0.0))
    return either(number.is_exact(), strict, loose)


def is_settled(a: Number, b: Number, format_: Format) -> Truth:
    """Whether a + b rounds to one number for all that they may be, as when -1e9 absorbs a score."""
    reaches = [each.variance.root() * DEVIATIONS for each in (a, b)]
    low, high = ((a.value + reaches[0] * side) + (b.value + reaches[1] * side) for side in (-1.0, 1.0))
    return low.rounded(format_).equals(high.rounded(format_))


def is_masked(a: Number, b: Number, format_: Format) -> Truth:
    """Whether a large exact term absorbs the other. A kernel may skip a 16-bit rounding, but not that."""
    total = (a.value + b.value).rounded(format_)
    absorbs = [each.is_exact() & total.equals(each.value) for each in (a, b)]
    return (absorbs[0] | absorbs[1]) & (abs(total) > _LEAST_MASK) & is_settled(a, b, format_)


def shifted(score: Number, greatest: Number, format_: Format, lean: Real) -> Number:
    """A softmax's x - max(x), which attention rounds again as it scales it for exp2."""
    loose = inexact(sum_of(score, -greatest), format_, lean)
    return Number(loose.value, loose.variance.at_most(_MOST_VARIANCE))


def is_covered(score: Number, greatest: Number) -> Truth:
    """Whether both are one scaled mask. Its error is far over 1, but they have the same, so it cancels."""
    return _is_same(score, greatest) & (score.value < 0.0) & (score.variance > _HUGE_VARIANCE)


def directed(number: Number, mode: int, format_: Format, lean: Real) -> Number:
    """An arith.truncf that does not round to the nearest even number."""
    name, least, greatest = _DIRECTIONS[mode]

    def narrowed(value: Real) -> Real:
        spacing = value.spacing(format_)
        result = (value / spacing).apply(name) * spacing
        bounded = result.at_least(least * format_.largest).at_most(greatest * format_.largest)
        return value.is_finite().choose(bounded, value)

    return _in_range(probed(narrowed, [number]), format_, lean)


def comparison(predicate: int, a: Number, b: Number, lean: Real) -> Truth:
    shift = Number(real(0.0), a.variance + b.variance).leaning(lean)
    if predicate in _EQUALITIES:
        return (abs(a.value - b.value) < shift).choose(b.value, a.value).compare(predicate, b.value)
    return _is_same(a, b).choose(a.value, a.value + shift).compare(predicate, b.value)


def from_integer(name: str, operand: ir.Value) -> Number:
    return Number(Real(make(name, [operand], f64())), real(0.0))


def _is_same(a: Number, b: Number) -> Truth:
    """Two that agree in both parts are most likely one number, which has one error."""
    return a.value.equals(b.value) & a.variance.equals(b.variance)


def either(condition: Truth, a: Number, b: Number) -> Number:
    return Number(condition.choose(a.value, b.value), condition.choose(a.variance, b.variance))


def _vanishes(number: Number, format_: Format) -> Truth:
    """For all that it may be. One that is near the edge may as well round to the least number."""
    size = abs(number.value) + number.variance.root() * DEVIATIONS
    return size < format_.least_normal if format_.flushes else size.rounded(format_).equals(0.0)


def _one_rounding(value: Real, format_: Format) -> Real:
    return (abs(value) * format_.roundoff).at_least(format_.underflow).squared() * UNIFORM


def _in_range(number: Number, format_: Format, lean: Real) -> Number:
    size = Number(abs(number.value), number.variance).leaning(lean)
    overflows = size.rounded(format_) > format_.largest
    value = overflows.choose(number.value * format_.overflow, number.value)
    return Number(value, value.is_finite().choose(number.variance, 0.0))
