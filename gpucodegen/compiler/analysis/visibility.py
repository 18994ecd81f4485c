"""Which keys a tile of queries can see, going by a mask on their positions."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import NamedTuple

from mlir import ir

from gpucodegen.compiler.analysis.attention import Attention, number_of
from gpucodegen.compiler.analysis.attention_ops import Part
from gpucodegen.compiler.analysis.bodies import loop_of
from gpucodegen.compiler.analysis.rescoring import Rescoring
from gpucodegen.compiler.ir.types import is_index
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.conditions import NonNegative, at_least, maximum, minimum
from gpucodegen.compiler.symbolic.division import ceildiv, floordiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable, product


class Mask:
    """The mask by position that the scores end in, if any. Its values are in their op's body.

    select(visible, shown_score, filler)
    select(visible, shown_score, select(needs_hidden_keys, anything, filler))

    Besides positions and sizes, `visible` may use `lengths`: data that is the same all over a tile.
    """

    def __init__(self, work: Attention | Rescoring, scores: Part, filler: float = -math.inf) -> None:
        self.work, self.scores, self.filler, read = work, scores, filler, work.read
        self.visible, self.shown_score = ONE, scores.op.yielded[0]
        self.hidden_score: ir.Value | None = None  # None if it is always the filler.
        self.needs_hidden_keys: ir.Value | None = None
        self.lengths: list[Variable] = []
        if (choice := producer(self.shown_score, "arith.select")) is None:
            return
        inner, visible = producer(choice.false_value, "arith.select"), read(choice.condition)
        data = [each for each in visible.variables if loop_of(each) is None and each.index not in read.sizes]
        if all(map(self._is_a_length, data)) and number_of((inner or choice).false_value) == filler:
            self.visible, self.shown_score, self.lengths = visible, choice.true_value, data
            if inner:
                self.hidden_score, self.needs_hidden_keys = choice.false_value, inner.condition

    def _is_a_length(self, variable: Variable) -> bool:
        work, value = self.work, variable.origin
        varies = self.scores.axes_behind(value) & {work.m, work.n, work.keys}
        return is_index(value.type) and not varies and not self.scores.behind(value)

    @property
    def limit_count(self) -> int:
        return max(map(len, self.visible.terms), default=0)

    def axis_of(self, variable: Variable) -> int | None:
        """Of a variable in `visible`."""
        loop = loop_of(variable)
        return None if loop is None else self.scores.axes[loop]


class _Limit(NamedTuple):
    """`rest + along_rows * row + along_keys * key >= 0`, with rows counted in the tile."""

    rest: Index
    along_rows: int
    along_keys: int


@dataclass(frozen=True)
class Visibility:
    """For the tile whose axes begin at `starts`, with `rows` queries."""

    mask: Mask
    starts: Mapping[int, Index]
    rows: int
    lengths: Mapping[Variable, Index] = field(default_factory=dict)  # The tile's, where they have been read.

    @property
    def _key_count(self) -> Index:
        return self.mask.work.extents[self.mask.work.keys]

    def steps(self, step: int) -> tuple[Index, Index]:
        """The first step of so many keys in which any is visible, and how many to take from there."""
        lows, highs = [ZERO], [self._key_count]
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
        conditions = [at_least(self._key_count, first_key + step)]
        for limit in self._limits():
            if limit is None:
                return ZERO
            rest, along_rows, along_keys = limit
            worst = min(along_rows, 0) * (self.rows - 1) + min(along_keys, 0) * (step - 1)
            conditions.append(at_least(rest + first_key * along_keys + worst, 0))
        return product(conditions)

    def _limits(self) -> list[_Limit | None]:
        """One for each condition of the mask; None if it is not linear."""
        work = self.mask.work
        row, key = Variable("row", (0, self.rows - 1)), Variable("key", (0, 2**48))

        def position(variable: Variable) -> Index | None:
            axis = self.mask.axis_of(variable)
            if axis is None or axis == work.keys:
                return self.lengths.get(variable) if axis is None else key.index
            return self.starts[axis] + (row.index if axis == work.m else 0)

        def linear(difference: Index) -> _Limit | None:
            a, b = (difference.terms.get((variable,), 0) for variable in (row, key))
            rest = difference - row.index * a - key.index * b
            return None if {row, key}.intersection(rest.variables) else _Limit(rest, a, b)

        atoms = next(iter(self.mask.visible.terms), None)
        if atoms is None:  # Nothing is visible.
            return [_Limit(Index.of(-1), 0, -1)]
        return [
            linear(atom.operands[0].substitute(position)) if isinstance(atom, NonNegative) else None
            for atom in atoms
        ]
