"""exp, exp2 and expm1."""

from gpucodegen.compiler.mathlib.constants import LN2
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32, Format
from gpucodegen.compiler.mathlib.functions import coefficients, hardware
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.primitives import (
    clamp,
    fma,
    nearest_integer,
    polynomial,
    power_of_two,
    scale,
)
from gpucodegen.compiler.mathlib.values import Float, Int, Number


def exp(x: Float) -> Float:
    return _exp_in_hardware(x) if x.format == F32 and hardware.has_exp2() else scaled_exp(x, 0)


def exp2(x: Float) -> Float:
    if x.format == F32 and hardware.has_exp2():
        underflows = x < F32.min_exponent
        power = hardware.exp2(select(underflows, x + 64, x))
        return select(underflows, power * 2.0**-64, power)
    x = clamp(x, -_saturating_exponent(x.format), _saturating_exponent(x.format))
    whole, exponent = nearest_integer(x, 1)
    return scale(1 + _expm1_near_zero(Pair.constant(LN2, x) * (x - whole)), exponent)


def expm1(x: Float) -> Float:
    format = x.format
    bounded = clamp(x, -format.precision, float(LN2) * (format.max_exponent + 1.25))
    growth, exponent = exp_parts(bounded)
    half = power_of_two(exponent - 1, format)  # 2^exponent itself may overflow where the result does not.
    return select(abs(x) < 2.0**-format.precision, x, 2 * fma(growth, half, half - 0.5))


def scaled_exp(x: Float, doublings: int) -> Float:
    """e^x * 2^doublings, by polynomial. The factor is applied before the result can overflow."""
    limit = _saturating_exponent(x.format) * float(LN2)
    growth, exponent = exp_parts(clamp(x, -limit, limit))
    return scale(1 + growth, exponent + doublings)


def exp_of_pair(x: Pair) -> Float:
    limit = _saturating_exponent(x.high.format) * float(LN2)
    low = select(abs(x.high) > limit, 0, x.low)
    growth, exponent = exp_parts(clamp(x.high, -limit, limit), low)
    return scale(1 + growth, exponent)


def exp_parts(x: Float, low: Float | Number = 0) -> tuple[Float, Int]:
    """g and k with e^(x + low) = (1 + g) * 2^k."""
    whole, exponent = nearest_integer(x, 1 / LN2)
    ln2_high, ln2_low = x.format.split(LN2, 2)
    return _expm1_near_zero(Pair(fma(whole, -ln2_high, x), fma(whole, -ln2_low, low))), exponent


def _expm1_near_zero(x: Pair) -> Float:
    curvature = x.high * x.high * polynomial(x.high, coefficients.EXP)
    return x.high + fma(x.low, 1 + (x.high + curvature), curvature)


def _saturating_exponent(format: Format) -> int:
    """2 to this power overflows, and its reciprocal rounds to zero, each with room to spare."""
    return format.max_exponent + format.precision + 2


def _exp_in_hardware(x: Float) -> Float:
    """2^n * 2^(x log2(e) - n). With n taken out first, rounding the product loses nothing.

    Only n is clamped. What it leaves over makes the result overflow, underflow or NaN as it should.
    """
    log2e_high, log2e_low = F32.split(1 / LN2, 2)  # Both are positive, so infinity survives.
    shifter = 1.5 * 2**F32.fraction_bits + F32.max_exponent  # Leaves n's exponent field in the low bits.
    shifted = fma(x, log2e_high, shifter)
    shifted = shifted.at_least(shifter + F32.min_exponent).at_most(shifter + F32.max_exponent)
    rest = fma(x, log2e_low, fma(x, log2e_high, shifter - shifted))
    return hardware.exp2(rest) * (shifted.bits() << F32.fraction_bits).bits_as_float()
