"""Proving an inequality from others, by case splits and Fourier-Motzkin elimination.

    min(max(i, 0), n - 4) + j < n      given j < 4
    8 * i + j < 64                     given i < 8 and j < 8

A fact is an Index that is known not to be negative. The search is bounded, so False means only "not shown".
"""

from collections.abc import Iterator

from gpucodegen.compiler.symbolic.conditions import Choice, Maximum, Minimum, NonNegative, negated
from gpucodegen.compiler.symbolic.division import Quotient
from gpucodegen.compiler.symbolic.index import ZERO, Atom, Index, Variable, is_nonnegative

Facts = tuple[Index, ...]

_MOST_STEPS = 200


def facts_in(condition: Index) -> Facts:
    """What follows from a condition that holds."""
    return tuple(
        atom.operands[0] for atoms in condition.terms for atom in atoms if isinstance(atom, NonNegative)
    )


def follows(claim: Index, facts: Facts) -> bool:
    """Whether the claim is certain not to be negative."""
    steps = iter(range(_MOST_STEPS))

    def holds(claim: Index, facts: Facts) -> bool:
        if is_nonnegative(claim) or any(is_nonnegative(claim - fact) for fact in facts):
            return True
        if next(steps, None) is None:
            return False
        return any(all(holds(*case) for case in cases) for cases in _sufficient(claim, facts))

    return holds(claim, facts)


def _sufficient(claim: Index, facts: Facts) -> Iterator[list[tuple[Index, Facts]]]:
    """Lists of simpler claims. Any one list, if all of it holds, proves this claim."""
    for atoms, factor in claim.sorted_terms:
        rest = claim - Index({atoms: factor})
        match atoms:
            case (Choice(operands=(condition, then, otherwise)),):
                sides = (then, condition), (otherwise, negated(condition))
                yield [(rest + side * factor, facts + facts_in(taken)) for side, taken in sides]
            case (Minimum() | Maximum() as atom,):
                first, second = atom.operands
                if isinstance(atom, Maximum) == (factor > 0):
                    yield from ([(rest + side * factor, facts)] for side in (first, second))
                lead = first - second if isinstance(atom, Maximum) else second - first
                yield [(rest + first * factor, (*facts, lead)), (rest + second * factor, (*facts, -lead))]
            case (Quotient(dividend=dividend, divisor=Index(constant=int(divisor))),) if divisor > 0:
                multiple = dividend - (divisor - 1) if factor > 0 else dividend
                yield [(rest * divisor + multiple * factor + divisor - 1, facts)]
            case (Atom(below=Index() as limit),) if factor < 0:
                yield [(rest + (limit - 1) * factor, facts)]
        for fact in facts if atoms else ():
            if (other := fact.terms.get(atoms, 0)) * factor > 0:
                others = tuple(each for each in facts if each is not fact)
                yield [(claim * abs(other) - fact * abs(factor) + abs(other) - 1, others)]


def lowest_corner(index: Index, positions: dict[Variable, Index]) -> dict[Variable, Index] | None:
    """Where the index is least, if it is monotonic in each variable. Each runs from 0 to its position."""
    slopes = {variable: _slope(index, variable) for variable in positions}
    if None in slopes.values():
        return None
    return {variable: positions[variable] if slope == -1 else ZERO for variable, slope in slopes.items()}


def _slope(index: Index, variable: Variable) -> int | None:
    """1 if it never falls as the variable rises, -1 if it never rises, and 0 if it stays."""
    slopes: set[int | None] = set()
    for atoms, factor in index.terms.items():
        for atom in (atom for atom in atoms if variable in atom.index.variables):
            keeps_its_sign = all(is_nonnegative(other.index) for other in atoms if other is not atom)
            slope = _slope_of_atom(atom, variable) if keeps_its_sign else None
            slopes.add(slope and slope * (1 if factor > 0 else -1))
    return _common(slopes)


def _slope_of_atom(atom: Atom, variable: Variable) -> int | None:
    match atom:
        case Variable():
            return 1
        case Quotient() if variable not in atom.divisor.variables:
            return _slope(atom.dividend, variable)
        case Minimum() | Maximum():
            return _common({_slope(side, variable) for side in atom.operands})
    return None


def _common(slopes: set[int | None]) -> int | None:
    changing = slopes - {0}
    return None if len(changing) > 1 else next(iter(changing), 0)
