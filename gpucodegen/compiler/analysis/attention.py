"""Recognising flash attention by its dataflow: the reductions that an online softmax can take in one pass.

    products = sum over the head of query * key
    scores   = any elementwise function of the products
    maximum  = max over the keys of the scores, from a finite constant
    sums     = any number of: sum over the keys of exp(c * (score - maximum)) * anything without the maximum
    the rest = any elementwise function of the maximum and the sums

One of the sums is the product with the values. The ops may come in any order, and the elementwise work may be
spread over any number of them. Only the scores must be the result of an op.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from mlir import ir

from gpucodegen.compiler.analysis.attention_ops import Part, parts_of
from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.contraction import Side, side_of, unwidened_factors
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate

_EXPONENTIALS = ("math.exp", "math.exp2")
# For each op, the operands that its result is proportional to.
_LINEAR_IN = {
    "arith.mulf": (0, 1),
    "arith.divf": (0,),
    "arith.negf": (0,),
    "arith.extf": (0,),
    "arith.truncf": (0,),
}


class Misfit(Exception):
    """An op without that algebra. `need` ends a sentence that begins with the op."""

    def __init__(self, part: Part, need: str) -> None:
        self.op, self.need = part.op.op, need


class BodyValue(NamedTuple):
    part: Part
    value: ir.Value


@dataclass(frozen=True)
class WeightedSum:
    part: Part
    term: ir.Value
    weight: BodyValue  # The exponential that the term is proportional to.
    other_factors: int  # How many the term has besides.


@dataclass(frozen=True)
class Factor:
    """The queries, the keys or the values."""

    part: Part
    side: Side

    @property
    def axes(self) -> Loops:
        return tuple(self.part.axes[loop] for loop in self.side.loops)


class Attention:
    """Raises Misfit. `m` and `n` are the longest axes that only the queries, and only the values, have."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.read, parts = IndexReader(dispatch.function), parts_of(dispatch)
        self.root, reductions = parts[-1], [each for each in parts if each.op.reduced]
        self.extents: dict[int, Index] = {}
        for part in reversed(parts):  # The root may be tiled already, so the others have the last word.
            self.extents.update(zip(part.axes, part.op.extents(self.read), strict=True))

        self.maximum, self.maximum_term, self.scores = _maximum_and_scores(reductions, self.root)
        self.keys = self.maximum.axes[-1]
        need_that(self.keys not in self.root.axes, self.root, "must not read a value for each key")
        inner = [each for each in reductions if each in self.scores.behind()]
        need_that(len(inner) == 1, self.scores, "must depend on one product of queries and keys")
        self.products, self.head = inner[0], inner[0].axes[-1]
        self.sums = [self._weighted_sum(each) for each in reductions if each not in (*inner, self.maximum)]

        wide = [each.part for each in self.sums if set(each.part.axes) != set(self.scores.axes)]
        need_that(len(wide) == 1, (wide or reductions)[-1], "must be the only product of weights and values")
        self.weights, value = self._weights_and_value(wide[0])
        self.operand_type, self.total_type = value.type, self.scores.op.yielded[0].type
        query, key = self._query_and_key()

        of_query, of_key = map(self.products.axes_behind, (query, key))
        of_value = wide[0].axes_behind(value)
        single = {axis for axis in self.scores.axes if self.extents[axis] == 1} - of_key - of_value
        rows, columns = of_query - of_key - of_value or single, of_value - set(self.scores.axes)
        meet = self.head in of_query & of_key and self.keys in of_key & of_value - of_query
        need_that(meet and rows and columns, self.products, "must have matrices of queries, keys and values")
        self.m, self.n = self._longest(rows), self._longest(columns)
        self.query = self._factor(self.products, query, self.m)
        self.key = self._factor(self.products, key, self.keys)
        self.value = self._factor(wide[0], value, self.n)

    @property
    def ignores_hidden_keys(self) -> bool:
        """A hidden key's weight is zero, and its value does not count. Any other factor may be infinite."""
        return all(each.other_factors == int(each.part is self.value.part) for each in self.sums)

    def _weighted_sum(self, part: Part) -> WeightedSum:
        term = _summed(part)
        is_weighted = part.reduced == self.keys and self.maximum in part.behind(term)
        need_that(is_weighted, part, "must be a sum over the keys, weighted by exp(score - maximum)")
        need_that(term.type == self.scores.op.yielded[0].type, part, "must add in the type of the scores")
        path = self._path_to_weight(part, term)
        return WeightedSum(part, term, path[-1], _products_on(path))

    def _path_to_weight(self, part: Part, value: ir.Value) -> list[BodyValue]:
        """Follows the one factor that depends on the maximum, from op to op, down to the exponential."""
        if (source := part.source_of(value)) and not source.op.reduced:
            return self._path_to_weight(source, source.op.yielded[0])
        if (op := producer(value, *_EXPONENTIALS)) and self._is_scaled_gap(part, op.operand):
            return [BodyValue(part, value)]
        op = producer(value, *_LINEAR_IN)
        varying = [n for n, each in enumerate(op.operands if op else ()) if self._has_maximum(part, each)]
        if op is None or len(varying) != 1 or varying[0] not in _LINEAR_IN[name_of(op)]:
            need = "math.exp2 of (score - maximum) * a positive constant, and no other use of the maximum"
            raise Misfit(part, f"must have as a factor {need}")
        rest = self._path_to_weight(part, op.operands[varying[0]])
        if name_of(op) == "arith.truncf":  # A product could overflow before the maximum has risen.
            is_safe = "roundingmode" not in op.attributes and not _products_on(rest)
            need_that(is_safe, part, "may round only the weight itself, and to the nearest")
        return [BodyValue(part, value), *rest]

    def _has_maximum(self, part: Part, value: ir.Value) -> bool:
        return self.maximum in part.behind(value)

    def _is_scaled_gap(self, part: Part, value: ir.Value) -> bool:
        if scaling := producer(value, "arith.mulf"):
            orders = (scaling.lhs, scaling.rhs), (scaling.rhs, scaling.lhs)
            return any(0 < number_of(by) < math.inf and self._is_scaled_gap(part, gap) for gap, by in orders)
        gap = producer(value, "arith.subf")
        return gap is not None and list(map(part.source_of, gap.operands)) == [self.scores, self.maximum]

    def _weights_and_value(self, part: Part) -> tuple[BodyValue, ir.Value]:
        factors = unwidened_factors(factors_of(part))
        value, weight = sorted(factors, key=lambda each: self._has_maximum(part, each))
        is_plain = not part.behind(value) and part.axes_behind(weight) == set(self.scores.axes)
        need_that(is_plain, part, "must multiply a weight for each score by a value from memory")
        return BodyValue(part, weight), value

    def _query_and_key(self) -> tuple[ir.Value, ir.Value]:
        part = self.products
        factors = [narrowed(each, self.operand_type) for each in factors_of(part)]
        are_alike = all(each.type == self.operand_type for each in factors)
        is_plain = are_alike and part.start.type == self.total_type and not part.behind()
        need_that(is_plain, part, "must add up query * key, both from memory and in the type of the values")
        query, key = sorted(factors, key=lambda each: self.keys in part.axes_behind(each))
        return query, key

    def _longest(self, axes: set[int]) -> int:
        return max(axes, key=lambda axis: (estimate(self.extents[axis]), axis))

    def _factor(self, part: Part, value: ir.Value, axis: int) -> Factor:
        return Factor(part, side_of(part.op, value, part.axes.index(axis), part.op.rank - 1, self.read))


def number_of(value: ir.Value) -> float:
    """NaN, unless it is a constant."""
    op = producer(value, "arith.constant")
    return float(op.value.value) if op else math.nan


def _maximum_and_scores(reductions: list[Part], root: Part) -> tuple[Part, ir.Value, Part]:
    """The first reduction that another along its axis waits for, its term, and the op that computes that."""
    awaited = {each for later in reductions for each in later.behind() if each.reduced == later.reduced}
    if (maximum := next(filter(awaited.__contains__, reductions), None)) is None:
        raise Misfit((reductions or [root])[-1], "must depend on a maximum over the keys")
    term = _term(maximum, "arith.maxnumf", "arith.maximumf")
    scores = None if term is None else maximum.source_of(term)
    if scores is None or scores.op.reduced or set(scores.axes) != set(maximum.axes):
        raise Misfit(maximum, "must be the arith.maxnumf of the scores, which an elementwise op computes")
    # Or else a first step whose keys are all hidden would take minus infinity from itself.
    need_that(math.isfinite(number_of(maximum.start)), maximum, "must start from a finite constant")
    return maximum, term, scores


def _products_on(path: list[BodyValue]) -> int:
    return sum(bool(producer(value, "arith.mulf", "arith.divf")) for _, value in path)


def _term(part: Part, *combiners: str) -> ir.Value | None:
    found = combination(part.op)
    return found[1] if found and found[0].op in combiners else None


def _summed(part: Part) -> ir.Value:
    if (term := _term(part, "arith.addf")) is None or number_of(part.start) != 0:
        raise Misfit(part, "must be a sum that starts from zero")
    return term


def factors_of(part: Part) -> list[ir.Value]:
    if (multiply := producer(_summed(part), "arith.mulf")) is None:
        raise Misfit(part, "must be a sum of products")
    return list(multiply.operands)


def narrowed(factor: ir.Value, type_: ir.Type) -> ir.Value:
    widening = producer(factor, "arith.extf")
    return widening.operands[0] if widening and factor.type != type_ else factor


def need_that(holds: object, part: Part, need: str) -> None:
    if not holds:
        raise Misfit(part, need)
