"""log, log2, log10 and log1p. They use a polynomial in f32 too: see `hardware.log2`."""

from fractions import Fraction
from math import inf, nan

from gpucodegen.compiler.mathlib.constants import LN2, LN10
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.functions import coefficients
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.primitives import decompose, fma, polynomial
from gpucodegen.compiler.mathlib.values import Float


def log(x: Float) -> Float:
    exponent, offset, slope = _log_parts(x)
    return _with_special_cases(x, fma(exponent, LN2, fma(offset, slope, offset)))


def log2(x: Float) -> Float:
    return _log_in_base(x, LN2)


def log10(x: Float) -> Float:
    return _log_in_base(x, LN10)


def log1p(x: Float) -> Float:
    total = 1 + x
    lost = (x - (total - 1)) / total  # What rounding the sum took from its logarithm.
    exponent, offset, slope = _log_parts(total)
    result = fma(exponent, LN2, offset + fma(offset, slope, lost))
    return select(x.equals(0), x, _with_special_cases(total, result))


def log_as_pair(x: Float) -> Pair:
    """log(x) with about ten extra bits, for finite positive x: 2 atanh(s) for s = (m - 1) / (m + 1)."""
    mantissa, exponent = decompose(x)
    s = Pair.quotient(mantissa - 1, Pair.sum(mantissa, x.constant(1)))
    square = s * s
    rounded_square = square.rounded()
    series = Pair.constant(Fraction(2, 3), x) + rounded_square * polynomial(
        rounded_square, coefficients.ATANH
    )
    return Pair.constant(LN2, x) * exponent.to_float(x.format) + (
        Pair(2 * s.high, 2 * s.low) + s * square * series
    )


def _log_parts(x: Float) -> tuple[Float, Float, Float]:
    """e, f and s with log(x) = e log(2) + f + f s."""
    mantissa, exponent = decompose(x)
    offset = mantissa - 1
    return exponent.to_float(x.format), offset, offset * polynomial(offset, coefficients.LOG)


def _log_in_base(x: Float, log_of_base: Fraction) -> Float:
    """The constants are split so that a power of the base gives a whole number."""
    exponent, offset, slope = _log_parts(x)
    unit_high, unit_low = x.format.split(1 / log_of_base, 2)
    octave_high, octave_low = x.format.split(LN2 / log_of_base, 2)
    small_terms = fma(offset, fma(slope, unit_high, unit_low), exponent * octave_low)
    return _with_special_cases(x, fma(exponent, octave_high, fma(offset, unit_high, small_terms)))


def _with_special_cases(x: Float, logarithm: Float) -> Float:
    not_positive = select(x.equals(0), -inf, x.constant(nan))
    return select(x > 0, select(x.equals(inf), x, logarithm), not_positive)
