"""Range reduction of an angle modulo pi/2: by Cody and Waite's method, or Payne and Hanek's if it is huge."""

from itertools import pairwise
from math import inf, nan

from gpucodegen.compiler.mathlib.constants import PI
from gpucodegen.compiler.mathlib.control import select, unless
from gpucodegen.compiler.mathlib.library import current_library
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.primitives import fma, nearest_integer
from gpucodegen.compiler.mathlib.values import Float, Int


def reduce_angle(x: Float) -> tuple[Float, Int]:
    """r and q with x = r + q * pi/2 and |r| up to about pi/4. Only the two low bits of q count."""
    quarter_turns, quadrant = nearest_integer(x, 2 / PI)
    angle = x
    for part in x.format.split(PI / 2, 3):
        angle = fma(quarter_turns, -part, angle)

    def reduce_out_of_line() -> tuple[Float, Int]:
        results = current_library().call_out_of_line("reduce_huge_angle", _reduce_huge_angle, [x.value])
        return Float(results[0]), Int(results[1])

    return unless(abs(x) > 2.0 ** (x.format.precision - 7), reduce_out_of_line, (angle, quadrant))


def _reduce_huge_angle(x: Float) -> tuple[Float, Int]:
    """Payne and Hanek's method: multiply in integers by just the bits of 2/pi that matter.

    With |x| = m * 2^e, the bits further up contribute whole turns, and those further down nothing.
    """
    format, word = x.format, x.width
    bits = abs(x).bits()
    implicit_one = 1 << format.fraction_bits
    mantissa = (bits & (implicit_one - 1)) | implicit_one
    high, middle, low = _window_of_two_over_pi(x, bits >> format.fraction_bits)

    # x * 2/pi modulo 4, in fixed point: two words, with the point after the first two bits.
    turns = (_widen(high) << word) + _widen(middle)
    turns = turns * _widen(mantissa) + (_widen(low) * _widen(mantissa)).unsigned_shift_right(word)
    quadrant = ((turns >> (2 * word - 3)).resized(32) + 1) >> 1  # To nearest, so the rest has a sign.
    angle = (_signed_fraction(turns << 2, x) * Pair.constant(PI / 2, x)).rounded()

    angle = select(abs(x).equals(inf), nan, angle)
    return select(x < 0, -angle, angle), select(x < 0, 0 - quadrant, quadrant)


def _window_of_two_over_pi(x: Float, exponent_field: Int) -> list[Int]:
    """The three words of 2/pi that start at the bit worth two quarter turns when x is multiplied in.

    The table is a tree of selects. An array indexed at run time would have to live in memory.
    """
    format, word = x.format, x.width
    position = exponent_field - (format.max_exponent - 1)  # Huge angles keep it positive.
    index_bits = ((format.max_exponent + 2) // word).bit_length()
    count = (format.max_exponent + 2) // word + 4
    table = int(2 / PI * 2 ** (count * word - format.fraction_bits - 3))
    words = [position.constant(table >> (word * place)) for place in reversed(range(count))]

    index, shift = position.divide_toward_zero(word), position & (word - 1)
    for bit in reversed(range(index_bits)):
        step, skips = 1 << bit, index.has_bit(bit)
        words = [
            select(skips, words[place + step], words[place]) if place + step < len(words) else words[place]
            for place in range(step + 3)
        ]
    # Two shifts to the right, because one by a whole word is undefined.
    return [
        (first << shift) | second.unsigned_shift_right(1).unsigned_shift_right(word - 1 - shift)
        for first, second in pairwise(words)
    ]


def _signed_fraction(bits: Int, like: Float) -> Pair:
    """A fixed-point number between -1/2 and 1/2, converted in four pieces that each fit a float."""
    size = bits.width // 4

    def piece(place: int) -> Float:
        digits = (bits >> (bits.width - place * size)).resized(size).resized(like.width, signed=place == 1)
        return digits.to_float(like.format) * 2.0 ** (-place * size)

    return Pair.sum(piece(1), piece(2)) + piece(3) + piece(4)


def _widen(word: Int) -> Int:
    return word.resized(2 * word.width, signed=False)
