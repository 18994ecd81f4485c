"""sin, cos and tan."""

from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.functions import coefficients
from gpucodegen.compiler.mathlib.functions.range_reduction import reduce_angle
from gpucodegen.compiler.mathlib.primitives import fma, odd_series, polynomial
from gpucodegen.compiler.mathlib.values import Float, Int


def sin(x: Float) -> Float:
    return select(x.equals(0), x, _sine(*reduce_angle(x)))  # The reduction drops the sign of zero.


def cos(x: Float) -> Float:
    angle, quadrant = reduce_angle(x)
    return _sine(angle, quadrant + 1)


def sincos(x: Float) -> tuple[Float, Float]:
    angle, quadrant = reduce_angle(x)
    return select(x.equals(0), x, _sine(angle, quadrant)), _sine(angle, quadrant + 1)


def tan(x: Float) -> Float:
    angle, quadrant = reduce_angle(x)
    tangent = odd_series(angle, coefficients.TAN)
    return select(x.equals(0), x, select(quadrant.has_bit(0), -1 / tangent, tangent))


def _sine(angle: Float, quadrant: Int) -> Float:
    """sin(angle + quadrant * pi/2)."""
    square = angle * angle
    cosine = fma(square, polynomial(square, coefficients.COS), 1)
    value = select(quadrant.has_bit(0), cosine, odd_series(angle, coefficients.SIN))
    return select(quadrant.has_bit(1), -value, value)
