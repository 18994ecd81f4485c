"""Mathematical constants, to far more digits than a float holds."""

from decimal import Context
from fractions import Fraction

PI_BITS = 1400  # Reducing the largest f64 angle reads about 1,200 bits of 2/pi.


def _arctangent_of_reciprocal(n: int) -> Fraction:
    total, power, index = 0, (1 << PI_BITS) // n, 0
    while power:
        total += (-1) ** index * (power // (2 * index + 1))
        power //= n * n
        index += 1
    return Fraction(total, 1 << PI_BITS)


PI = 16 * _arctangent_of_reciprocal(5) - 4 * _arctangent_of_reciprocal(239)  # Machin's formula.
LN2 = Fraction(Context(prec=60).ln(2))
LN10 = Fraction(Context(prec=60).ln(10))
