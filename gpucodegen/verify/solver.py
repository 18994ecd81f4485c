"""Moves dynamic sizes until a function's checks on them pass, by local search.

checks: m == n - 2        start: n = 4096, m = 4096        result: n = 4096, m = 4094
"""

from collections.abc import Collection, Iterator
from itertools import product

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import Function, Size
from gpucodegen.runtime.sizes import evaluate, leaves_of

Sizes = dict[str, int]

_SPARE_MOVES = 20  # Beyond one for each check, since a move may break a check that passed.
_REACH = 1024


def solve(function: Function, start: Sizes, fixed: Collection[str] = ()) -> Sizes:
    """Gives the last sizes tried if it finds none, so that running the checks says what is wrong."""
    conditions = [step["condition"] for step in function["steps"] if step["kind"] == "check"]
    sizes, movable = dict(start), [name for name in reversed(start) if name not in fixed]
    for _ in range(len(conditions) + _SPARE_MOVES):
        failing = next((each for each in conditions if not _holds(each, sizes)), None)
        if failing is None or (move := next(_moves(failing, sizes, movable), None)) is None:
            break
        name, value = move
        sizes[name] = value
        # The later name gives way, and one that has moved does so last: then a chain of equal sizes settles.
        movable.remove(name)
        movable.append(name)
    return sizes


def _moves(condition: Size, sizes: Sizes, movable: list[str]) -> Iterator[tuple[str, int]]:
    """Each change of one size that makes the condition hold."""
    leaves = leaves_of(condition)
    terms = {1, *(sizes.get(leaf, 1) if isinstance(leaf, str) else abs(leaf) for leaf in leaves)} - {0}
    for name in (name for name in movable if name in leaves):
        for value in _values(sizes[name], terms):
            if value > 0 and _holds(condition, sizes | {name: value}):
                yield name, value


def _values(current: int, terms: set[int]) -> Iterator[int]:
    """The terms' sums, differences and multiples, nearest first. Then all that lie near a term."""
    likely = {a + sign * b for a, b, sign in product(terms, terms, (-1, 0, 1))}
    likely |= {current // term * term for term in terms}
    yield from sorted(likely, key=lambda value: (abs(value - current), value))
    for offset, term in product(sorted(range(-_REACH, _REACH), key=abs), sorted(terms, reverse=True)):
        yield term + offset


def _holds(condition: Size, sizes: Sizes) -> bool:
    try:
        return bool(evaluate(condition, sizes))
    except UserError:  # It divides by zero.
        return False
