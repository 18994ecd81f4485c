"""Powers and roots."""

from math import inf, nan

from gpucodegen.compiler.mathlib.control import repeat_while, select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.functions import hardware
from gpucodegen.compiler.mathlib.functions.exponential import exp_of_pair
from gpucodegen.compiler.mathlib.functions.logarithm import log_as_pair
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.primitives import decompose, fma, is_infinite, power_of_two, sqrt, trunc
from gpucodegen.compiler.mathlib.values import Float, Int, float_type

# Each multiplication adds to the error, and beyond these it would exceed that of the general method.
SMALL_EXPONENTS = range(-2, 5)


def powf(x: Float, y: Float) -> Float:
    magnitude = _power_of_magnitude(x, y, log_as_pair(abs(x)) * y)
    is_whole = trunc(y).equals(y)
    is_odd = is_whole & ~trunc(y * 0.5).equals(y * 0.5)
    signed = select(is_odd, magnitude.with_sign_of(x), magnitude)
    return select((x < 0) & (x > -inf) & ~is_whole, nan, signed)


def fpowi(x: Float, n: Int) -> Float:
    low_bits = n & 0xFFF  # The exponent may have more bits than one float holds.
    y = Pair.sum((n - low_bits).to_float(x.format), low_bits.to_float(x.format))
    magnitude = _power_of_magnitude(x, y.high, log_as_pair(abs(x)) * y)
    return select(n.has_bit(0), magnitude.with_sign_of(x), magnitude)


def small_power(n: int, x: Float) -> Float:
    if n < 0:
        return small_power(-n, 1 / x)
    if n < 2:
        return x if n else x.constant(1)
    root = small_power(n // 2, x)
    return root * root * x if n % 2 else root * root


def ipowi(base: Int, n: Int) -> Int:
    """By squaring. A negative exponent gives 0 unless the base is 1 or -1."""

    def step(total: Int, square: Int, bits: Int) -> tuple[Int, Int, Int]:
        return select(bits.has_bit(0), total * square, total), square * square, bits.unsigned_shift_right(1)

    power, _, _ = repeat_while(lambda _, __, bits: bits.differs_from(0), step, (base.constant(1), base, n))
    return select((n < 0) & base.differs_from(1) & base.differs_from(-1), 0, power)


def rsqrt(x: Float) -> Float:
    if x.format != F32:
        return 1 / sqrt(x)
    is_denormal = x < F32.smallest_normal
    root = hardware.rsqrt(select(is_denormal, x * 2**24, x))
    return select(is_denormal, root * 2**12, root)


def cbrt(x: Float) -> Float:
    mantissa, exponent = decompose(abs(x))
    third = exponent.divide_toward_zero(3)
    cube = mantissa * power_of_two(exponent - third * 3, x.format)
    root = hardware.exp2(hardware.log2(cube.converted(float_type(F32))) * (1 / 3)).converted(x.type)
    for _ in range(1 if x.format == F32 else 2):  # Each of Newton's steps doubles the guess's 20 bits.
        square = Pair.product(root, root)
        excess = fma(square.low, root, fma(square.high, root, -cube))
        root = root - excess / (3 * square.high)
    is_ordinary = (abs(x) > 0) & (abs(x) < inf)
    return select(is_ordinary, (root * power_of_two(third, x.format)).with_sign_of(x), x)


def _power_of_magnitude(x: Float, y: Float, logarithm: Pair) -> Float:
    """|x|^y from y log|x|, with the special cases of C's pow."""
    result = exp_of_pair(logarithm)
    zero, infinity = x.constant(0), x.constant(inf)
    result = select(x.equals(0), select(y < 0, infinity, zero), result)
    result = select(is_infinite(x), select(y < 0, zero, infinity), result)
    result = select(x.is_unordered_with(y), nan, result)
    return select(abs(x).equals(1) | y.equals(0), 1, result)
