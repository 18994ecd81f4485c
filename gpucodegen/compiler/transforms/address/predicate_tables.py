"""Predicate tables: test a loop's condition for every case before the loop, and keep the answers as bits.

    for tap in 0..9:                        rows, columns = a bit for each tap that is inside along that axis
      if 0 <= y + tap / 3 < height    ->    inside = rows & columns
        and 0 <= x + tap % 3 < width        for tap in 0..9:
                                              if inside & (1 << tap)

Needs two or more comparisons that each change through one term, and at most 31 cases.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from gpucodegen.compiler.symbolic.conditions import NonNegative, at_least, choose
from gpucodegen.compiler.symbolic.index import ZERO, Atom, Index, product, total

_BITS = 31


@dataclass(frozen=True)
class Table:
    """The condition holds if every word has that bit set. The words do not change in the loop."""

    words: list[Index]
    bit: Index


def tabulated(condition: Index, changes: Callable[[Index], bool]) -> Table | None:
    """If each of its limits changes only through one term with few values."""
    (limits,) = condition.terms
    by_term: dict[Atom | None, list[Atom]] = defaultdict(list)
    for limit in limits:
        terms = limit.operands[0].terms if isinstance(limit, NonNegative) else {(limit,): 1}
        match [atoms for atoms in terms if changes(Index({atoms: 1}))]:
            case []:
                by_term[None].append(limit)
            case [(term,)] if term is not limit and term.bounds[0] == 0:
                by_term[term].append(limit)
            case _:
                return None
    fixed = product(limit.index for limit in by_term.pop(None, []))
    counts = {term: term.bounds[1] + 1 for term in by_term if term}
    if sum(map(len, by_term.values())) < 2 or math.prod(counts.values()) > _BITS:
        return None
    cases = list(itertools.product(*map(range, counts.values())))

    def word(place: int, term: Atom) -> Index:
        return total(
            choose(
                fixed * product(_with_value(limit, term, value) for limit in by_term[term]),
                Index.of(sum(1 << bit for bit, case in enumerate(cases) if case[place] == value)),
                ZERO,
            )
            for value in range(counts[term])
        )

    bit = ZERO
    for term, count in counts.items():
        bit = bit * count + term.index
    return Table(list(itertools.starmap(word, enumerate(counts))), bit)


def _with_value(limit: Atom, term: Atom, value: int) -> Index:
    (difference,) = limit.operands
    return at_least(difference + (value - term.index) * difference.terms[term,], 0)
