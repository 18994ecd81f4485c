"""Ops whose results need no rounding, but which the back ends lack or get wrong."""

from math import inf, nan

from gpucodegen.compiler.mathlib.control import repeat_while, select
from gpucodegen.compiler.mathlib.primitives import decompose, fma, scale, trunc
from gpucodegen.compiler.mathlib.values import Bool, Float

SMALLEST_NORMAL = {"f16": 2.0**-14, "bf16": 2.0**-126, "f32": 2.0**-126, "f64": 2.0**-1022}


def remf(x: Float, y: Float) -> Float:
    """C's fmod, by long division with digits of almost a whole mantissa."""
    divisor = abs(y)
    mantissa, _ = decompose(divisor)

    def step(rest: Float) -> tuple[Float]:
        _, exponent = decompose(rest)
        multiple = scale(mantissa, exponent - (x.format.precision - 3)).at_least(divisor)
        rest = fma(-trunc(rest / multiple), multiple, rest)
        return (select(rest < 0, rest + multiple, rest),)  # The quotient may have been rounded up.

    start = select((abs(x) < inf) & (divisor > 0), abs(x), x.constant(nan))
    (remainder,) = repeat_while(lambda rest: rest >= divisor, step, (start,))
    return remainder.with_sign_of(x)


def isnormal(x: Float) -> Bool:
    """Takes narrow types as they are: a denormal f16 is a normal f32."""
    return (abs(x) >= SMALLEST_NORMAL[str(x.type)]) & (abs(x) < inf)


def clampf(x: Float, low: Float, high: Float) -> Float:
    return x.apply("arith.minimumf", high).apply("arith.maximumf", low)
