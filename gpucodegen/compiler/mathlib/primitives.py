"""The small steps that the functions share: polynomials, and taking floats apart."""

from collections.abc import Mapping, Sequence
from math import inf

from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import Format
from gpucodegen.compiler.mathlib.values import Bool, Float, Int, Number


def fma(a: Float, b: Float | Number, c: Float | Number) -> Float:
    """a * b + c, rounded once."""
    return a.apply("math.fma", b, c)


def sqrt(x: Float) -> Float:
    return x.apply("math.sqrt")


def trunc(x: Float) -> Float:
    return x.apply("math.trunc")


def is_infinite(x: Float) -> Bool:
    return abs(x).equals(inf)


def has_sign_bit(x: Float) -> Bool:
    return x.bits() < 0


def clamp(x: Float, low: float, high: float) -> Float:
    """NaN stays NaN."""
    return select(x < low, low, select(x > high, high, x))


def polynomial(x: Float, coefficients: Mapping[int, Sequence[float]]) -> Float:
    """By Horner's rule. `coefficients` has a list for each width of float, with the constant term first."""
    *lower, highest = coefficients[x.width]
    total = x.constant(highest)
    for coefficient in reversed(lower):
        total = fma(total, x, coefficient)
    return total


def odd_series(x: Float, coefficients: Mapping[int, Sequence[float]]) -> Float:
    """x + x^3 P(x^2). The leading term is exact, so the others' rounding errors count for little."""
    square = x * x
    return fma(x, square * polynomial(square, coefficients), x)


def nearest_integer(x: Float, factor: Number) -> tuple[Float, Int]:
    """The integer nearest to x * factor, as a float and as its low 32 bits.

    Adding a large constant pushes the fraction out and leaves the integer in the lowest bits.
    Unlike a conversion, this runs at full rate and is defined for NaN.
    """
    shifter = x.constant(1.5 * 2**x.format.fraction_bits)
    shifted = fma(x, factor, shifter)
    return shifted - shifter, (shifted.bits() - shifter.bits()).resized(32)


def power_of_two(exponent: Int, format: Format) -> Float:
    """The exponent must be that of a normal number."""
    return ((exponent + format.max_exponent).resized(format.width) << format.fraction_bits).bits_as_float()


def scale(x: Float, exponent: Int) -> Float:
    """x * 2^exponent for x near 1. Two steps reach both overflow and the denormals, and round once."""
    half = exponent >> 1
    return x * power_of_two(half, x.format) * power_of_two(exponent - half, x.format)


def decompose(x: Float) -> tuple[Float, Int]:
    """m and e with x = m * 2^e and m between sqrt(1/2) and sqrt(2), for finite positive x."""
    format = x.format
    is_denormal = x < format.smallest_normal
    bits = select(is_denormal, x * 2**format.precision, x).bits()
    exponent = (bits - x.constant(0.5**0.5).bits()) >> format.fraction_bits
    mantissa = (bits - (exponent << format.fraction_bits)).bits_as_float()
    exponent = exponent.resized(32)
    return mantissa, select(is_denormal, exponent - format.precision, exponent)
