"""What stands in on a CPU for the approximations that a GPU has in hardware."""

from math import comb, log, sqrt

from gpucodegen.mathlib import coefficients, logarithm, primitives
from gpucodegen.mathlib.formats import F32
from gpucodegen.mathlib.values import Float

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


def _exp2(x: Float) -> Float:
    """At either limit the exponent field is that of zero or of infinity."""
    x = primitives.clamp(x, F32.min_exponent - 0.5, F32.max_exponent + 1.5)
    shifter = 1.5 * 2**F32.fraction_bits + F32.max_exponent  # Leaves the exponent field in the low bits.
    shifted: Float = x - 0.5 + shifter
    fraction = primitives.polynomial(x - (shifted - shifter), {32: _EXP2})
    return fraction * (shifted.bits() << F32.fraction_bits).bits_as_float()
