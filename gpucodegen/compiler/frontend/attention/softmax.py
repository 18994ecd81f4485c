"""Recognising a softmax, in a formula that has its reductions written out."""

import math
from dataclasses import dataclass

from gpucodegen.compiler.frontend.attention.constants import known_value
from gpucodegen.compiler.frontend.graph.comparison_cases import predicate_of
from gpucodegen.compiler.frontend.graph.formulas import is_literal, operands_of, unwidened
from gpucodegen.compiler.frontend.graph.reductions import combined_value, combiner_name
from gpucodegen.compiler.frontend.graph.scalars import Apply, Loop, Reduce, Scalar, Symbolic, rewrite
from gpucodegen.compiler.ir.types import is_float8

_MAXIMA = ("arith.maximumf", "arith.maxnumf")
_CASTS = ("arith.extf", "arith.truncf", "arith.extui", "arith.trunci")
_LOWEST_HALF = -65504


@dataclass(frozen=True)
class Softmax:
    score: Scalar
    zeroes_masked_rows: bool


def softmax_along(keys: Loop, weight: Scalar) -> Softmax | None:
    """If `weight` is exp(score - the greatest score), over the sum of those."""
    weight, is_masked = _uncast(weight), None
    match operands_of(weight, "arith.select"):
        case (condition, zero, otherwise) if known_value(zero) == 0 and keys not in condition.free_loops:
            weight, is_masked = _uncast(otherwise), condition
    for power, total in _quotients(weight):
        score = _score_of(_uncast(power), keys)
        term = _term(_uncast(total), keys, "arith.addf")
        if score and term and _uncast(term) is _uncast(power) and _starts_at(total) == 0:
            is_understood = is_masked is None or _says_all_are_masked(is_masked, score, keys)
            return Softmax(score, is_masked is not None) if is_understood else None
    return None


def _uncast(scalar: Scalar) -> Scalar:
    """An 8-bit float is too coarse to pass for a rounding."""
    while (inner := operands_of(scalar, *_CASTS)) and not is_float8(scalar.type):
        (scalar,) = inner
    return scalar


def _quotients(weight: Scalar) -> list[tuple[Scalar, ...]]:
    if parts := operands_of(weight, "arith.divf"):
        return [parts]
    factors = operands_of(weight, "arith.mulf")
    reciprocals = (operands_of(_uncast(factor), "arith.divf") for factor in factors[::-1])
    return [
        (power, reciprocal[1])
        for power, reciprocal in zip(factors, reciprocals, strict=True)
        if reciprocal and known_value(reciprocal[0]) == 1
    ]


def _score_of(power: Scalar, keys: Loop) -> Scalar | None:
    exponent = operands_of(power, "math.exp")
    difference = operands_of(_uncast(exponent[0]), "arith.subf") if exponent else ()
    if not difference:
        return None
    score, greatest = unwidened(difference[0]), _uncast(difference[1])
    if bounded := [side for side in operands_of(greatest, *_MAXIMA) if known_value(side) != -math.inf]:
        greatest = _uncast(bounded[0]) if len(bounded) == 1 else greatest
    term = _term(greatest, keys, *_MAXIMA)
    # maxnumf starts from NaN, and TOSA from the lowest finite number.
    return score if term and unwidened(term) is score and not _starts_at(greatest) > _LOWEST_HALF else None


def _term(reduce: Scalar, keys: Loop, *combiners: str) -> Scalar | None:
    """What a reduction over all the keys takes from the one at hand."""
    if not isinstance(reduce, Reduce) or keys in reduce.free_loops or not is_literal(reduce.starts[0]):
        return None
    term = combined_value(reduce)
    if term is None or combiner_name(reduce) not in combiners:
        return None
    is_whole = [loop.extent for loop in reduce.loops] == [keys.extent]
    return rewrite(term, {reduce.loops[0]: keys.position}) if is_whole else None


def _starts_at(scalar: Scalar) -> float:
    reduce = _uncast(scalar)
    assert isinstance(reduce, Reduce)
    (start,) = reduce.starts
    return start.index.offset if isinstance(start, Symbolic) else known_value(start)


def _says_all_are_masked(condition: Scalar, score: Scalar, keys: Loop, when: bool = True) -> bool:
    """Whether the condition is `when` exactly if every score is minus infinity."""
    match _uncast(condition):
        case Apply("arith.xori", (inner, Symbolic(index))) if index == 1:
            return _says_all_are_masked(inner, score, keys, not when)
        case Apply("arith.cmpf", (left, right)) as test if predicate_of(test) == ("oeq" if when else "une"):
            return unwidened(left) is score and known_value(right) == -math.inf
        case Reduce() as reduce if term := _term(reduce, keys, "arith.andi" if when else "arith.ori"):
            return bool(_starts_at(reduce)) == when and _says_all_are_masked(term, score, keys, when)
    return False
