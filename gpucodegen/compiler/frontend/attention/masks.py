"""Taking from a score the parts that need no work for each key: a mask by position, and a scale."""

import math
from collections.abc import Set
from dataclasses import dataclass, replace

from gpucodegen.compiler.frontend.attention.constants import known_value
from gpucodegen.compiler.frontend.attention.operands import Scaling
from gpucodegen.compiler.frontend.graph.formulas import (
    applied,
    cast,
    operands_of,
    source_of,
    truth,
    unwidened,
)
from gpucodegen.compiler.frontend.graph.scalars import Apply, Data, Guarded, Loop, Scalar, Symbolic, number
from gpucodegen.compiler.ir.types import is_half
from gpucodegen.compiler.symbolic.conditions import NonNegative, choose, less, negated
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable

_HIGHEST_FILLER = -1e4  # Of a finite mask. Half of it still makes a weight underflow to zero, even in f64.


@dataclass(frozen=True)
class Score:
    """`value` times `sharpness` where the key is visible. A mask adds or gives `filler` at most."""

    value: Scalar
    visible: Index = ONE
    filler: float = -math.inf
    scalings: tuple[Scaling, ...] = ()  # The source's ops behind `sharpness`, innermost first.
    mask_source: str | None = None

    @property
    def sharpness(self) -> float:
        return math.prod(known_value(by) ** (1 if op == "arith.mulf" else -1) for op, by, _ in self.scalings)


def without_infinite_masks(whole: Scalar, varying: Set[Loop]) -> Score:
    """The scale stays on a score with a bias: under a huge one, its rounding decides the weights."""
    score = _simplest(whole, -math.inf, varying)
    are_powers = all(math.frexp(known_value(each.by))[0] == 0.5 for each in score.scalings)
    is_exact = are_powers and score.sharpness <= 1
    if is_exact or not score.value.free_loops:
        return score
    value = score.value
    for op, by, source in score.scalings:
        value = applied(op, cast(value, by.type), by, source=source)
    return replace(score, value=value, scalings=())


def without_finite_masks(whole: Scalar, keys: Loop, varying: Set[Loop]) -> Score | None:
    """If there are any, they leave each row a key, and nothing but the product decides that key's score."""
    score = _simplest(whole, _HIGHEST_FILLER, varying)
    is_plain = not score.value.free_loops and _shows_a_key_to_every_query(score.visible, keys)
    return score if is_plain and score.filler > -math.inf else None


def ended_at_length(whole: Scalar, keys: Loop, varying: Set[Loop]) -> Scalar:
    """Minus infinity beyond a length that a finite mask has. A sequence with no keys still averages all."""
    score = _simplest(whole, _HIGHEST_FILLER, varying)
    if score.filler == -math.inf or not isinstance(limit := score.visible.atom, NonNegative):
        return whole
    length = limit.operands[0] + keys.index + 1
    if not varying.isdisjoint(length.variables):
        return whole
    is_shown = less(keys.position, choose(less(ZERO, length), length, keys.extent))
    return applied("arith.select", truth(is_shown), whole, number(-math.inf, whole.type))


def _simplest(whole: Scalar, highest_filler: float, varying: Set[Loop]) -> Score:
    score = Score(whole)
    while simpler := _unmasked(score, highest_filler, varying) or _unscaled(score):
        score = simpler
    return score


def _unmasked(score: Score, highest_filler: float, varying: Set[Loop]) -> Score | None:
    terms = operands_of(value := unwidened(score.value), "arith.addf")
    added = [
        (shown, term, filler)
        for term, mask in zip(terms, terms[::-1], strict=True)
        for shown, kept, filler in _choices(unwidened(mask), varying)
        if known_value(kept) == 0
    ]
    for shown, kept, filler in (*_choices(value, varying), *added):
        if (scaled := known_value(filler) * score.sharpness) <= highest_filler:
            source = source_of(value) or score.mask_source
            return Score(kept, score.visible * shown, max(score.filler, scaled), score.scalings, source)
    return None


def _choices(scalar: Scalar, varying: Set[Loop]) -> list[tuple[Index, Scalar, Scalar]]:
    """A choice by position, both ways round. Data in it must be the same along the `varying` loops."""
    match scalar:
        case Apply("arith.select", (Symbolic(holds), a, b)) | Guarded(Symbolic(holds), a, b):
            data = (each.origin.free_loops for each in holds.variables if isinstance(each, Data))
            if not any(loops & varying for loops in data):
                return [(holds, a, b), (negated(holds), b, a)]
    return []


def _shows_a_key_to_every_query(visible: Index, keys: Loop) -> bool:
    """The first key, or the one on the diagonal."""
    diagonals = (
        v.index for v in visible.variables if isinstance(v, Loop) and less(v.index, keys.extent) == 1
    )
    at: list[dict[Variable, Index]] = [{keys: key} for key in (ZERO, *diagonals)]
    return any(visible.substitute(key.get) == 1 for key in at)


def _unscaled(score: Score) -> Score | None:
    """Not in 16 bits, where the rounding of a score is large enough to matter."""
    match score.value:
        case value if is_half(value.type):
            return None
        case Apply("arith.mulf" as op, (a, b)):
            candidates = [(a, b), (b, a)]
        case Apply("arith.divf" as op, (a, b)):
            candidates = [(a, b)]
        case _:
            return None
    scaled = (
        replace(score, value=value, scalings=(Scaling(op, by, source_of(score.value)), *score.scalings))
        for value, by in candidates
        if known_value(by) > 0
    )
    return next((each for each in scaled if 1e-9 < each.sharpness < 1e9), None)
