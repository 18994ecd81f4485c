"""erf and erfc."""

from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.functions import coefficients, hardware
from gpucodegen.compiler.mathlib.functions.exponential import exp_parts
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.primitives import fma, polynomial, scale
from gpucodegen.compiler.mathlib.values import Float


def erf(x: Float) -> Float:
    a = abs(x)
    if x.format == F32:  # Beside 1, the tail needs only a small absolute error, which is far cheaper.
        tail = hardware.exp2(polynomial(a.at_most(4) - 1, coefficients.LOG2_ERFC))
    else:
        tail = _tail(a)
    return select(a >= 1, (1 - tail).with_sign_of(x), _erf_near_zero(x))


def erfc(x: Float) -> Float:
    tail = _tail(abs(x))
    return select(abs(x) >= 0.5, select(x < 0, 2 - tail, tail), 1 - _erf_near_zero(x))


def _erf_near_zero(x: Float) -> Float:
    return fma(x, polynomial(x * x, coefficients.ERF), x)


def _tail(a: Float) -> Float:
    """erfc(a) from 1/2 up: e^(-a^2) / (2a + 1) times a factor that stays between 1.1 and 1.3."""
    a = a.at_most(10.25 if a.format == F32 else 27.5)  # The result is zero from here on.
    factor = 1 + polynomial((a - 3) / (a + 3), coefficients.ERFC)
    square = Pair.product(-a, a)
    growth, exponent = exp_parts(square.high, square.low)
    ratio = Pair.quotient(factor, Pair.sum(2 * a, a.constant(1)))
    return scale(ratio.high + fma(ratio.high, growth, fma(ratio.low, growth, ratio.low)), exponent)
