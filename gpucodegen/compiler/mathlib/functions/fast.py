"""f32 under `fast_math`: little more than the hardware's approximations, which flush denormals."""

from gpucodegen.compiler.mathlib.constants import LN2, LN10
from gpucodegen.compiler.mathlib.functions import hardware
from gpucodegen.compiler.mathlib.library import Formula
from gpucodegen.compiler.mathlib.primitives import fma
from gpucodegen.compiler.mathlib.values import Float


def exp(x: Float) -> Float:
    return hardware.exp2(x * (1 / LN2))


def log(x: Float) -> Float:
    return hardware.log2(x) * LN2


def log10(x: Float) -> Float:
    return hardware.log2(x) * (LN2 / LN10)


def tanh(x: Float) -> Float:
    return fma(hardware.reciprocal(hardware.exp2(abs(x) * (2 / LN2)) + 1), -2, 1).with_sign_of(x)


def divide(x: Float, y: Float) -> Float:
    return x * hardware.reciprocal(y)


FORMULAS: dict[str, Formula] = {
    "math.exp": exp,
    "math.exp2": hardware.exp2,
    "math.log": log,
    "math.log2": hardware.log2,
    "math.log10": log10,
    "math.tanh": tanh,
    "math.sqrt": hardware.sqrt,
    "math.rsqrt": hardware.rsqrt,
    "arith.divf": divide,
}
