"""asin, acos, atan and atan2."""

from fractions import Fraction
from math import nan

from gpucodegen.compiler.mathlib.constants import PI
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.functions import coefficients
from gpucodegen.compiler.mathlib.primitives import fma, has_sign_bit, odd_series, sqrt
from gpucodegen.compiler.mathlib.values import Float


def asin(x: Float) -> Float:
    angle = _asin_or_half_acos(abs(x))
    return select(abs(x) > 0.5, _subtract_from(PI / 2, 2 * angle), angle).with_sign_of(x)


def acos(x: Float) -> Float:
    angle = _asin_or_half_acos(abs(x))
    near_an_end = select(x < 0, _subtract_from(PI, 2 * angle), 2 * angle)
    return select(abs(x) > 0.5, near_an_end, _subtract_from(PI / 2, angle.with_sign_of(x)))


def atan(x: Float) -> Float:
    a = abs(x)
    angle = odd_series(select(a > 1, 1 / a, a), coefficients.ATAN)
    return select(a > 1, _subtract_from(PI / 2, angle), angle).with_sign_of(x)


def atan2(y: Float, x: Float) -> Float:
    rise, run = abs(y), abs(x)
    slope = rise.at_most(run) / rise.at_least(run)
    slope = select(rise.equals(0), 0, select(rise.equals(run), 1, slope))  # For 0/0 and inf/inf.
    angle = odd_series(slope, coefficients.ATAN)
    angle = select(rise > run, _subtract_from(PI / 2, angle), angle)
    angle = select(has_sign_bit(x), _subtract_from(PI, angle), angle)
    return select(x.is_unordered_with(y), nan, angle.with_sign_of(y))


def _asin_or_half_acos(a: Float) -> Float:
    """asin(a) up to 1/2, and beyond that acos(a) / 2, which is asin(sqrt((1 - a) / 2))."""
    return odd_series(select(a > 0.5, sqrt(fma(a, -0.5, 0.5)), a), coefficients.ASIN)


def _subtract_from(constant: Fraction, x: Float) -> Float:
    high, low = x.format.split(constant, 2)
    return (high - x) + low
