"""The hyperbolic functions and their inverses."""

from math import nan

from gpucodegen.compiler.mathlib.constants import LN2
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.functions import coefficients, hardware, software
from gpucodegen.compiler.mathlib.functions.exponential import exp, scaled_exp
from gpucodegen.compiler.mathlib.functions.logarithm import log1p
from gpucodegen.compiler.mathlib.primitives import fma, odd_series, sqrt
from gpucodegen.compiler.mathlib.values import Float


def sinh(x: Float) -> Float:
    half = scaled_exp(abs(x), -1)
    return select(abs(x) < 1, odd_series(x, coefficients.SINH), (half - 0.25 / half).with_sign_of(x))


def cosh(x: Float) -> Float:
    half = scaled_exp(abs(x), -1)
    return half + 0.25 / half


def tanh(x: Float) -> Float:
    """1 - 2 / (e^2x + 1), and a series where that would cancel."""
    a = abs(x)
    if x.format == F32 and not hardware.has_exp2():
        return software.tanh(a).with_sign_of(x)
    if x.format == F32:
        fraction = hardware.reciprocal(hardware.exp2(a * (2 / LN2)) + 1)
    else:
        fraction = 1 / (exp(2 * a) + 1)
    return select(a < 0.625, odd_series(a, coefficients.TANH), fma(fraction, -2, 1)).with_sign_of(x)


def asinh(x: Float) -> Float:
    a = abs(x)
    return _log1p_or_asymptote(a, fma(a, a / (1 + sqrt(fma(a, a, 1))), a)).with_sign_of(x)


def acosh(x: Float) -> Float:
    t = x - 1
    return select(x < 1, nan, _log1p_or_asymptote(t, t + sqrt(fma(t, t, 2 * t))))


def atanh(x: Float) -> Float:
    a = abs(x)
    # Both are 2a / (1 - a). In the first, the rounding of 1 - a touches only the smaller term.
    ratio = 2 * a / (1 - a)
    return (0.5 * log1p(select(a < 0.5, fma(ratio, a, 2 * a), ratio))).with_sign_of(x)


def _log1p_or_asymptote(x: Float, argument: Float) -> Float:
    """log1p(argument), for an argument that tends to 2x but overflows long before x does."""
    is_large = x > 2.0**x.format.precision
    logarithm = log1p(select(is_large, x, argument))
    return select(is_large, logarithm + LN2, logarithm)
