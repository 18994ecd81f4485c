"""Recognising a softmax, in a formula that has its reductions written out."""

import itertools
import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from gpucodegen.compiler.frontend.attention.constants import known_value
from gpucodegen.compiler.frontend.graph.attention import SoftmaxSources
from gpucodegen.compiler.frontend.graph.comparison_cases import predicate_of
from gpucodegen.compiler.frontend.graph.formulas import is_literal, operands_of, source_of, unwidened
from gpucodegen.compiler.frontend.graph.nodes import reductions_in
from gpucodegen.compiler.frontend.graph.reductions import combined_value, combiner_name
from gpucodegen.compiler.frontend.graph.scalars import Apply, Loop, Reduce, Scalar, Symbolic, rewrite
from gpucodegen.compiler.ir.types import is_float8
from gpucodegen.compiler.symbolic.index import ZERO, Index

_MAXIMA = ("arith.maximumf", "arith.maxnumf")
_CASTS = ("arith.extf", "arith.truncf", "arith.extui", "arith.trunci")
_LOWEST_HALF = -65504


@dataclass(frozen=True)
class Softmax:
    score: Scalar
    zeroes_masked_rows: bool
    sink: Scalar | None  # One more score, which has no value.
    sources: SoftmaxSources


class _Span(NamedTuple):
    """What the softmax's reductions run over, and a place in that."""

    keys: Loop
    extent: Index
    position: Index


def softmax_along(keys: Loop, weight: Scalar) -> Softmax | None:
    """If `weight` is exp(score - the greatest score), over the sum of those."""
    weight, is_masked = _uncast(weight), None
    match operands_of(weight, "arith.select"):
        case (condition, zero, otherwise) if known_value(zero) == 0 and keys not in condition.free_loops:
            weight, is_masked = _uncast(otherwise), condition
    for (power, total), (span, sink_span) in itertools.product(_quotients(weight), _spans(keys)):
        power, total = _uncast(power), _uncast(total)
        if (score := _score_of(power, span)) and _summed(total, span) is power and _starts_at(total) == 0:
            sources = _sources(weight, power, total)
            if sink_span:
                other = _summed(total, sink_span)
                sink = _score_of(other, sink_span) if other and _gap(other)[1:] == _gap(power)[1:] else None
                return Softmax(score, False, sink, sources) if sink and is_masked is None else None
            is_understood = is_masked is None or _says_all_are_masked(is_masked, score, span)
            return Softmax(score, is_masked is not None, None, sources) if is_understood else None
    return None


def _sources(weight: Scalar, power: Scalar, total: Scalar) -> SoftmaxSources:
    difference = _uncast(operands_of(power, "math.exp")[0])
    *_, maximum = reductions_in(_gap(power)[1])
    return SoftmaxSources(*map(source_of, (maximum, difference, power, total, weight)))


def _spans(keys: Loop) -> list[tuple[_Span, _Span | None]]:
    """The key's and the sink's: with no sink, with one after the keys, and with one before them."""
    span, longer = partial(_Span, keys), keys.extent + 1
    return [
        (span(keys.extent, keys.position), None),
        (span(longer, keys.position), span(longer, keys.extent)),
        (span(longer, keys.position + 1), span(longer, ZERO)),
    ]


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


def _gap(power: Scalar) -> tuple[Scalar, ...]:
    """The two sides of the difference that it is the exponential of."""
    exponent = operands_of(power, "math.exp")
    return operands_of(_uncast(exponent[0]), "arith.subf") if exponent else ()


def _summed(total: Scalar, span: _Span) -> Scalar | None:
    term = _term(total, span, "arith.addf")
    return term and _uncast(term)


def _score_of(power: Scalar, span: _Span) -> Scalar | None:
    if not (difference := _gap(power)):
        return None
    score, greatest = unwidened(difference[0]), _uncast(difference[1])
    if bounded := [side for side in operands_of(greatest, *_MAXIMA) if known_value(side) != -math.inf]:
        greatest = _uncast(bounded[0]) if len(bounded) == 1 else greatest
    term = _term(greatest, span, *_MAXIMA)
    # maxnumf starts from NaN, and TOSA from the lowest finite number.
    return score if term and unwidened(term) is score and not _starts_at(greatest) > _LOWEST_HALF else None


def _term(reduce: Scalar, span: _Span, *combiners: str) -> Scalar | None:
    """What a reduction over all the keys takes from the one at hand."""
    if not isinstance(reduce, Reduce) or span.keys in reduce.free_loops or not is_literal(reduce.starts[0]):
        return None
    term = combined_value(reduce)
    if term is None or combiner_name(reduce) not in combiners:
        return None
    is_whole = [loop.extent for loop in reduce.loops] == [span.extent]
    return rewrite(term, {reduce.loops[0]: span.position}) if is_whole else None


def _starts_at(scalar: Scalar) -> float:
    reduce = _uncast(scalar)
    assert isinstance(reduce, Reduce)
    (start,) = reduce.starts
    return start.index.offset if isinstance(start, Symbolic) else known_value(start)


def _starts_at_minus_infinity(scalar: Scalar) -> bool:
    return isinstance(scalar, Reduce) and known_value(scalar.starts[0]) == -math.inf


def _says_all_are_masked(condition: Scalar, score: Scalar, span: _Span, when: bool = True) -> bool:
    """Whether the condition is `when` exactly if every score is minus infinity."""
    match _uncast(condition):
        case Apply("arith.xori", (inner, Symbolic(index))) if index == 1:
            return _says_all_are_masked(inner, score, span, not when)
        case Apply("arith.cmpf", (left, right)) as test if predicate_of(test) == ("oeq" if when else "une"):
            is_of_all = (
                when and _starts_at_minus_infinity(left) and _term(left, span, "arith.maximumf") is score
            )
            return (unwidened(left) is score or is_of_all) and known_value(right) == -math.inf
        case Reduce() as reduce if term := _term(reduce, span, "arith.andi" if when else "arith.ori"):
            return bool(_starts_at(reduce)) == when and _says_all_are_masked(term, score, span, when)
    return False
