"""What stands in on a CPU for the approximations that a GPU has in hardware."""

from math import comb, log, sqrt

from gpucodegen.compiler.mathlib import primitives
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.functions import coefficients, logarithm
from gpucodegen.compiler.mathlib.values import Float

# Adding it rounds to an integer, and leaves that power of two's exponent field in the low bits.
_SHIFTER = 1.5 * 2**F32.fraction_bits + F32.max_exponent
_TANH_IS_ONE = 10.0
# (e^2r - 1) / 2 = r + r^2 P(r)
_HALF_EXPM1 = [each * 2 ** (power + 1) for power, each in enumerate(coefficients.EXP[32])]
# 2^r for r from 0 to 1 is sqrt(2) e^t for t = (r - 1/2) log(2), multiplied out.
_AROUND_A_HALF = [sqrt(2) * log(2) ** n * each for n, each in enumerate((1, 1, *coefficients.EXP[32]))]
_EXP2 = [
    sum(each * comb(n, power) * (-0.5) ** (n - power) for n, each in enumerate(_AROUND_A_HALF) if n >= power)
    for power in range(len(_AROUND_A_HALF))
]


def approximate(function: str, x: Float) -> Float:
    match function:
        case "exp2":
            return _exp2(x)
        case "log2":
            return logarithm.log2(x)
        case "sqrt":
            return primitives.sqrt(x)
    return 1 / (primitives.sqrt(x) if function == "rsqrt" else x)


def tanh(a: Float) -> Float:
    """Of a positive f32: h / (h + 1) for h = (e^2a - 1) / 2, which needs no second formula near 0."""
    a = select(a > _TANH_IS_ONE, _TANH_IS_ONE, a)
    shifted = primitives.fma(a, 2 / log(2), _SHIFTER)
    rest, power = primitives.fma(shifted - _SHIFTER, -log(2) / 2, a), _power_of_two(shifted)
    h_of_rest = primitives.fma(rest * rest, primitives.polynomial(rest, {32: _HALF_EXPM1}), rest)
    h = primitives.fma(power, h_of_rest, primitives.fma(power, 0.5, -0.5))
    return h / (h + 1)


def _power_of_two(shifted: Float) -> Float:
    return (shifted.bits() << F32.fraction_bits).bits_as_float()


def _exp2(x: Float) -> Float:
    """At either limit the exponent field is that of zero or of infinity."""
    x = primitives.clamp(x, F32.min_exponent - 0.5, F32.max_exponent + 1.5)
    shifted: Float = x - 0.5 + _SHIFTER
    fraction = primitives.polynomial(x - (shifted - _SHIFTER), {32: _EXP2})
    return fraction * _power_of_two(shifted)
