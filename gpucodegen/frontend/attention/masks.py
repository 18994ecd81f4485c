"""Taking from a score the parts that need no work for each key: a mask by position, and a scale."""

import math
from dataclasses import dataclass

from gpucodegen.frontend.attention.constants import known_value
from gpucodegen.frontend.formulas import operands_of, unwidened
from gpucodegen.frontend.scalars import Apply, Data, Guarded, Loop, Scalar, Symbolic
from gpucodegen.ir.types import is_half
from gpucodegen.symbolic.conditions import less, negated
from gpucodegen.symbolic.index import ONE, ZERO, Index, Variable

_HOPELESS = -1e9  # A key with this score has no weight beside one with a real score.


@dataclass(frozen=True)
class Score:
    """`value` times `sharpness` where the key is visible, and minus infinity elsewhere."""

    value: Scalar
    visible: Index = ONE
    sharpness: float = 1.0


def taken_apart(whole: Scalar, keys: Loop) -> Score:
    """A finite mask hides a key only from a row that surely has a real score: nothing else may lower it."""
    score = _simplest(whole, _HOPELESS)
    if not score.value.free_loops and _shows_a_key_to_every_query(score.visible, keys):
        return score
    return _simplest(whole, -math.inf)


def _simplest(whole: Scalar, highest_filler: float) -> Score:
    score = Score(whole)
    while simpler := _unmasked(score, highest_filler) or _unscaled(score):
        score = simpler
    return score


def _unmasked(score: Score, highest_filler: float) -> Score | None:
    terms = operands_of(value := unwidened(score.value), "arith.addf")
    added = [
        (shown, term, filler)
        for term, mask in zip(terms, terms[::-1], strict=True)
        for shown, kept, filler in _choices(unwidened(mask))
        if known_value(kept) == 0
    ]
    for shown, kept, filler in (*_choices(value), *added):
        if known_value(filler) * score.sharpness <= highest_filler:
            return Score(kept, score.visible * shown, score.sharpness)
    return None


def _choices(scalar: Scalar) -> list[tuple[Index, Scalar, Scalar]]:
    """A choice by position, both ways round."""
    match scalar:
        case Apply("arith.select", (Symbolic(holds), a, b)) | Guarded(Symbolic(holds), a, b):
            if not any(isinstance(variable, Data) for variable in holds.variables):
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
        case Apply("arith.mulf", (a, b)):
            candidates = [(a, known_value(b)), (b, known_value(a))]
        case Apply("arith.divf", (a, b)) if known_value(b) > 0:
            candidates = [(a, 1 / known_value(b))]
        case _:
            return None
    scaled = (Score(value, score.visible, score.sharpness * factor) for value, factor in candidates)
    return next((each for each in scaled if 1e-9 < each.sharpness < 1e9), None)
