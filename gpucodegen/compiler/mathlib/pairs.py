"""Double-word ("double-double") arithmetic, for the few steps whose errors would be magnified."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction

from gpucodegen.compiler.mathlib.primitives import fma
from gpucodegen.compiler.mathlib.values import Float


@dataclass(frozen=True)
class Pair:
    """The unevaluated sum of a float and a correction of the order of its last bit."""

    high: Float
    low: Float

    @staticmethod
    def sum(a: Float, b: Float) -> Pair:
        """a + b, exactly."""
        high = a + b
        from_b = high - a
        return Pair(high, (a - (high - from_b)) + (b - from_b))

    @staticmethod
    def product(a: Float, b: Float) -> Pair:
        """a * b, exactly."""
        high = a * b
        return Pair(high, fma(a, b, -high))

    @staticmethod
    def quotient(a: Float, b: Pair) -> Pair:
        reciprocal = 1 / b.high
        high = a * reciprocal
        return Pair(high, fma(-high, b.low, fma(-high, b.high, a)) * reciprocal)

    @staticmethod
    def constant(number: Fraction, like: Float) -> Pair:
        return Pair(*map(like.constant, like.format.split(number, 2)))

    def __neg__(self) -> Pair:
        return Pair(-self.high, -self.low)

    def __add__(self, other: Pair | Float) -> Pair:
        if isinstance(other, Float):
            total = Pair.sum(self.high, other)
            return Pair(total.high, total.low + self.low)
        return Pair(self.high, self.low + other.low) + other.high

    def __mul__(self, other: Pair | Float) -> Pair:
        if isinstance(other, Float):
            product = Pair.product(self.high, other)
            return Pair(product.high, fma(self.low, other, product.low))
        product = self * other.high
        return Pair(product.high, fma(self.high, other.low, product.low))

    def rounded(self) -> Float:
        return self.high + self.low
