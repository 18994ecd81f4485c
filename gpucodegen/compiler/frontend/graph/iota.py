"""Iota recognition: the formula behind a constant table of indices, as torch-mlir writes for a strided view.

    x[[0, 2, 4, 10, 12, 14][i]]      ->      x[i % 3 * 2 + i // 3 * 10]

Needs 64-bit integers that step evenly along each dimension of some shape.
"""

from typing import NamedTuple

import numpy as np

from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import Index, total

_LONGEST = 1 << 22
_LARGEST = 1 << 31


class Iota(NamedTuple):
    """The entry at a position is `start`, plus a multiple of each of the position's digits."""

    start: int
    digits: tuple[tuple[int, int, int], ...]  # The unit, the base and the factor of each.

    def at(self, position: Index) -> Index:
        steps = (mod(floordiv(position, unit), base) * factor for unit, base, factor in self.digits)
        return total(steps) + self.start


def iota_of(data: bytes) -> Iota | None:
    """Of 64-bit integers."""
    table = np.frombuffer(data, "<i8")
    if not 0 < len(table) <= _LONGEST or not -_LARGEST < table.min() <= table.max() < _LARGEST:
        return None
    digits, unit, rest = [], 1, table - table[0]
    while len(rest) > 1:
        straight = rest == rest[1] * np.arange(len(rest))
        base = len(rest) if straight.all() else int(straight.argmin())
        if len(rest) % base or (rest.reshape(-1, base) != rest[::base, None] + rest[:base]).any():
            return None
        digits.append((unit, base, int(rest[1])))
        unit, rest = unit * base, rest[::base]
    return Iota(int(table[0]), tuple(digits))
