"""The two floating-point formats that the functions compute in."""

import struct
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Format:
    width: int
    fraction_bits: int

    @property
    def precision(self) -> int:
        return self.fraction_bits + 1

    @property
    def max_exponent(self) -> int:
        """Also the bias of the exponent field."""
        return (1 << (self.width - self.precision - 1)) - 1

    @property
    def min_exponent(self) -> int:
        return 1 - self.max_exponent

    @property
    def smallest_normal(self) -> float:
        return 2.0**self.min_exponent

    def nearest(self, number: float | Fraction) -> float:
        code = "f" if self == F32 else "d"
        return float(struct.unpack(code, struct.pack(code, float(number)))[0])

    def split(self, number: Fraction, count: int) -> list[float]:
        """`count` floats, largest first, whose sum is `number` to `count` times the precision."""
        parts: list[float] = []
        for _ in range(count):
            parts.append(self.nearest(number))
            number -= Fraction(parts[-1])
        return parts


F32 = Format(width=32, fraction_bits=23)
F64 = Format(width=64, fraction_bits=52)
