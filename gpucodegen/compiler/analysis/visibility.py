"""Which keys a tile of queries can see, going by a mask on their positions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from gpucodegen.compiler.analysis.attention import Attention
from gpucodegen.compiler.symbolic.conditions import NonNegative, at_least, maximum, minimum
from gpucodegen.compiler.symbolic.division import ceildiv, floordiv
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable, product


class _Limit(NamedTuple):
    """`rest + along_rows * row + along_keys * key >= 0`, with rows counted in the tile."""

    rest: Index
    along_rows: int
    along_keys: int


@dataclass(frozen=True)
class Visibility:
    """For the tile whose axes begin at `starts`, with `rows` queries."""

    attention: Attention
    starts: Mapping[int, Index]
    rows: int

    def steps(self, step: int) -> tuple[Index, Index]:
        """The first step of so many keys in which any is visible, and how many to take from there."""
        lows, highs = [ZERO], [self.attention.extents[self.attention.keys]]
        for rest, along_rows, along_keys in filter(None, self._limits()):
            best = rest + max(along_rows, 0) * (self.rows - 1)
            if along_keys > 0:
                lows.append(ceildiv(-best, along_keys))
            elif along_keys < 0:
                highs.append(floordiv(best, -along_keys) + 1)
        first = reduce(maximum, (floordiv(low, step) for low in lows))
        return first, maximum(reduce(minimum, (ceildiv(high, step) for high in highs)) - first, ZERO)

    def shows_all(self, first_key: Index, step: int) -> Index:
        """Whether a whole step of keys exists, and is visible to every query."""
        conditions = [at_least(self.attention.extents[self.attention.keys], first_key + step)]
        for limit in self._limits():
            if limit is None:
                return ZERO
            rest, along_rows, along_keys = limit
            worst = min(along_rows, 0) * (self.rows - 1) + min(along_keys, 0) * (step - 1)
            conditions.append(at_least(rest + first_key * along_keys + worst, 0))
        return product(conditions)

    def _limits(self) -> list[_Limit | None]:
        """One for each condition of the mask; None if it is not linear."""
        attention, row, key = self.attention, Variable("row", (0, self.rows - 1)), Variable("key", (0, 2**48))

        def position(variable: Variable) -> Index | None:
            axis = attention.axis_of(variable)
            if axis is None or axis == attention.keys:
                return None if axis is None else key.index
            return self.starts[axis] + (row.index if axis == attention.m else 0)

        def linear(difference: Index) -> _Limit | None:
            a, b = (difference.terms.get((variable,), 0) for variable in (row, key))
            rest = difference - row.index * a - key.index * b
            return None if {row, key}.intersection(rest.variables) else _Limit(rest, a, b)

        atoms = next(iter(attention.visible.terms), None)
        if atoms is None:  # Nothing is visible.
            return [_Limit(Index.of(-1), 0, -1)]
        return [
            linear(atom.operands[0].substitute(position)) if isinstance(atom, NonNegative) else None
            for atom in atoms
        ]
