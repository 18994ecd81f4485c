"""Recognising a gradient of attention by its dataflow: sums that need no running maximum.

    products = one or two: sum over a head of resident * streamed
    weights  = any elementwise function of the products
    sums     = one or two: sum over the steps of weight * value, where the weight may be a sum of two;
               or one sum or maximum of the weights alone
    the rest = any elementwise function of the sums

A tile has rows of the resident factors, which are the queries' for dQ and the keys' for dK and dV. So here
`keys` is whichever axis the steps take.
"""

import math
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.analysis.attention import Factor, Misfit, factors_of, narrowed, need_that
from gpucodegen.compiler.analysis.attention_ops import Part, parts_of
from gpucodegen.compiler.analysis.bodies import combination, inputs_behind
from gpucodegen.compiler.analysis.contraction import side_of, unwidened_factors
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate

_IGNORED = {"arith.addf": 0.0, "arith.maximumf": -math.inf, "arith.maxnumf": -math.inf}


@dataclass(frozen=True)
class Product:
    part: Part
    resident: Factor
    streamed: Factor


@dataclass(frozen=True)
class Sum:
    part: Part
    terms: tuple[
        ir.Value, ...
    ]  # In its body: an element of `weights`, or two narrower ones that add up to it.
    weights: Part
    value: Factor | None
    ignored: float  # A weight that adds nothing.


class Rescoring:
    """Raises Misfit. `n` is the axis of the values' columns, and -1 if there are no values."""

    def __init__(self, dispatch: Dispatch) -> None:
        self.read, parts = IndexReader(dispatch.function), parts_of(dispatch)
        self.root, reductions = parts[-1], [each for each in parts if each.op.reduced]
        self.extents: dict[int, Index] = {}
        for part in reversed(parts):  # The root may be tiled already, so the others have the last word.
            self.extents.update(zip(part.axes, part.op.extents(self.read), strict=True))
        inner, outer = (
            [each for each in reductions if bool(each.behind()) == waits] for waits in (False, True)
        )
        need_that(
            0 < len(inner) <= 2 and 0 < len(outer) <= 2, self.root, "must read sums over one or two products"
        )
        self.keys, self.total_type = outer[0].axes[-1], inner[0].start.type
        need_that(self.keys not in self.root.axes, self.root, "must not read a value for each step")
        self.operand_type = unwidened_factors(factors_of(inner[0]))[0].type
        terms = [self._term(each, inner) for each in outer]
        values = [value for _, value in terms if value is not None]
        need_that(len(values) == len(outer) or len(outer) == 1, outer[-1], "must be a sum of products")

        sides = [self._sides(each) for each in inner]
        streamed = [(part, each) for part, (_, each) in zip(inner, sides, strict=True)]
        streamed += zip(outer, values, strict=False)
        rows = set(self.root.axes).intersection(
            *(p.axes_behind(a) for p, (a, _) in zip(inner, sides, strict=True))
        )
        rows = rows.difference(*(part.axes_behind(each) for part, each in streamed))
        columns = set(outer[0].kept).difference(inner[0].axes)
        are_alike = all({*p.kept} == {*inner[0].kept} for p in inner) and all(
            p.kept == outer[0].kept for p in outer
        )
        has_steps = all(
            self.keys in part.axes_behind(each) and each.type == self.operand_type for part, each in streamed
        )
        need = "must have matrices of one type, with rows for the tile and for the steps"
        need_that(rows and are_alike and has_steps and len(columns) == bool(values), inner[0], need)
        self.m = max(rows, key=lambda axis: (estimate(self.extents[axis]), axis))
        self.n = min(columns, default=-1)
        self.products = [
            Product(part, self._factor(part, a, self.m), self._factor(part, b, self.keys))
            for part, (a, b) in zip(inner, sides, strict=True)
        ]
        self.sums = [self._sum(part, *term) for part, term in zip(outer, terms, strict=True)]

    @property
    def widths(self) -> list[int]:
        """The axes that a tile must cover whole: the heads, and the columns."""
        return [*(each.part.axes[-1] for each in self.products), *([self.n] if self.n >= 0 else [])]

    @property
    def streams(self) -> dict[Factor, Factor]:
        """For each factor that a step loads, the first with the same elements: dQ takes K twice."""
        factors = [*(each.streamed for each in self.products), *(s.value for s in self.sums if s.value)]
        firsts: dict[object, Factor] = {}
        return {each: firsts.setdefault(self._identity(each), each) for each in factors}

    def _identity(self, factor: Factor) -> object:
        op = factor.part.op
        operand = dict(zip(op.body.arguments, op.inputs, strict=False)).get(factor.side.value)
        if operand is None:
            return factor
        axes = (factor.part.axes[loop] for loop in operand.loops)
        dimensions = tuple(self.extents[axis] if axis in self.widths else str(axis) for axis in axes)
        if part := producer(operand.value, "tensor.extract_slice"):
            return (
                dimensions,
                part.source,
                *map(str, (part.static_offsets, part.static_strides)),
                *part.offsets,
            )
        return dimensions, operand.value

    def _term(self, part: Part, products: list[Part]) -> tuple[ir.Value, ir.Value | None]:
        """The weight, and the value that it multiplies."""
        found = combination(part.op)
        is_plain = part.reduced == self.keys and all(
            each in products for each in part.behind() if each.op.reduced
        )
        if not (found and found[0].op in _IGNORED and is_plain and part.start.type == self.total_type):
            raise Misfit(part, "must be a sum or a maximum over the steps, which waits for no other")
        if part.source_of(found[1]):
            return found[1], None
        need_that(found[0].op == "arith.addf", part, "must be a sum of products")
        value, weight = sorted(factors_of(part), key=lambda each: bool(part.behind(each)))
        need_that(not part.behind(value), part, "must multiply a weight by a value from memory")
        return weight, narrowed(value, self.operand_type)

    def _sum(self, part: Part, weight: ir.Value, value: ir.Value | None) -> Sum:
        split = producer(weight, "arith.addf")
        terms = tuple(narrowed(each, self.operand_type) for each in (split.operands if split else [weight]))
        is_narrow = value is None or all(each.type == self.operand_type for each in terms)
        inputs, found = inputs_behind(part.op, [weight]), combination(part.op)
        weights = part.sources.get(inputs[0]) if len(inputs) == 1 and is_narrow else None
        if not (
            found and weights and not weights.op.reduced and {*weights.axes} == {*self.products[0].part.kept}
        ):
            raise Misfit(part, "must take a weight for each score from an elementwise op")
        factor = None if value is None else self._factor(part, value, self.n)
        return Sum(part, terms, weights, factor, _IGNORED[found[0].op])

    def _sides(self, part: Part) -> list[ir.Value]:
        factors = [narrowed(each, self.operand_type) for each in factors_of(part)]
        resident, streamed = sorted(factors, key=lambda each: self.keys in part.axes_behind(each))
        is_plain = resident.type == self.operand_type and self.keys not in part.axes_behind(resident)
        meet = all(part.axes[-1] in part.axes_behind(each) for each in factors)
        need_that(
            is_plain and meet and part.start.type == self.total_type,
            part,
            "must multiply two matrices of one type",
        )
        return [resident, streamed]

    def _factor(self, part: Part, value: ir.Value, axis: int) -> Factor:
        return Factor(part, side_of(part.op, value, part.axes.index(axis), part.op.rank - 1, self.read))
