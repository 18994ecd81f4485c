"""The ops of a dispatch that is attention, as import writes them.

An *axis* is a loop of the whole dispatch: those of the root, then `keys`, then `head`.
"""

import math
from dataclasses import dataclass
from functools import cached_property

from mlir import ir

from gpucodegen.compiler.analysis.bodies import combination, inputs_behind, loop_of, loops_behind
from gpucodegen.compiler.analysis.contraction import Side, side_of, unwidened_factors
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.generic import Generic, Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.compiler.symbolic.index import ONE, Index, Variable
from gpucodegen.compiler.symbolic.shapes import Shape, estimate


@dataclass(frozen=True)
class Part:
    op: Generic
    axes: Loops  # For each of its loops.


@dataclass(frozen=True)
class Factor:
    """The queries, the keys or the values."""

    part: Part
    side: Side

    @property
    def axes(self) -> Loops:
        return tuple(self.part.axes[loop] for loop in self.side.loops)


class AttentionOps:
    def __init__(self, dispatch: Dispatch) -> None:
        self.read = IndexReader(dispatch.function)
        products, scores, greatest, weights, total, sums, result, self.root = (
            op for op in dispatch.ops if name_of(op.op) == "linalg.generic"
        )
        rows = tuple(range(self.root.rank))
        self.keys, self.head = len(rows), len(rows) + 1
        self.query_axes = min((operand.loops for operand in result.inputs), key=len)
        pairs = (*self.query_axes, self.keys)
        self.products = Part(products, (*pairs, self.head))
        self.scores, self.greatest = Part(scores, pairs), Part(greatest, pairs)
        self.weights, self.total = Part(weights, pairs), Part(total, pairs)
        self.sums, self.result = Part(sums, (*rows, self.keys)), Part(result, rows)
        self.extents: Shape = (*result.extents(self.read), *products.extents(self.read)[-2:])

    @property
    def parts(self) -> tuple[Part, ...]:
        return self.products, self.scores, self.greatest, self.weights, self.total, self.sums, self.result

    def has_both_products(self) -> bool:
        """An operand can fold to a constant after import has recognised it, and leave no matrix."""
        if not (factors_of(self.products) and factors_of(self.sums) and self._scores_read_products()):
            return False
        query, key = (_axes(self.products, each) for each in factors_of(self.products))
        value = _axes(self.sums, factors_of(self.sums)[1])
        meet = self.head in query & key and self.keys in key & value - query
        return meet and bool(query - key - value) and bool(value - set(self.scores.axes))

    def _scores_read_products(self) -> bool:
        op = self.scores.op
        return any(op.inputs[n].value == self.products.op.op.result for n in inputs_behind(op, op.yielded))


class Attention(AttentionOps):
    """With both of its products."""

    def __init__(self, dispatch: Dispatch) -> None:
        super().__init__(dispatch)
        _, value = unwidened_factors(factors_of(self.sums))
        query, key = (_narrowed(factor, value.type) for factor in factors_of(self.products))
        # The longest axis that only the queries have, and the longest that only the values have.
        self.m = self._longest(
            _axes(self.products, query) - _axes(self.products, key) - _axes(self.sums, value)
        )
        self.n = self._longest(_axes(self.sums, value) - set(self.scores.axes))
        self.query = self._factor(self.products, query, self.m, self.head)
        self.key = self._factor(self.products, key, self.keys, self.head)
        self.value = self._factor(self.sums, value, self.n, self.keys)

    @property
    def operand_type(self) -> ir.Type:
        return self.value.side.value.type

    @property
    def total_type(self) -> ir.Type:
        return self.sums.op.yielded[0].type

    @property
    def lowest_score(self) -> float:
        """Where the greatest score starts."""
        fill = self.greatest.op.outputs[0].value.owner
        return float(fill.inputs[0].owner.value.value)

    @property
    def score(self) -> ir.Value:
        """In the body of `scores`, before the mask by position."""
        return self._mask.true_value if self._mask else self.scores.op.yielded[0]

    @property
    def visible(self) -> Index:
        return self.read(self._mask.condition) if self._mask else ONE

    @property
    def hidden_score(self) -> ir.Value | None:
        """In the body of `scores`, of a key that is not visible. None if it is always minus infinity."""
        return self._mask.false_value if self._mask and self.needs_hidden_keys else None

    @property
    def needs_hidden_keys(self) -> ir.Value | None:
        """In that body too: the condition without which the hidden score is minus infinity all the same."""
        choice = producer(self._mask.false_value, "arith.select") if self._mask else None
        return choice.condition if choice else None

    def axis_of(self, variable: Variable) -> int | None:
        """Of a variable in `visible`."""
        loop = loop_of(variable)
        return None if loop is None else self.scores.axes[loop]

    @cached_property
    def _mask(self) -> ir.OpView | None:
        choice = producer(self.scores.op.yielded[0], "arith.select")
        if choice is None:
            return None
        inner = producer(choice.false_value, "arith.select")
        filler = producer((inner or choice).false_value, "arith.constant")
        if filler is None or filler.value.value != -math.inf:
            return None
        variables = self.read(choice.condition).variables
        return (
            choice if all(loop_of(v) is not None or v.index in self.read.sizes for v in variables) else None
        )

    def _longest(self, axes: set[int]) -> int:
        return max(axes, key=lambda axis: (estimate(self.extents[axis]), axis))

    def _factor(self, part: Part, value: ir.Value, axis: int, summed: int) -> Factor:
        return Factor(
            part, side_of(part.op, value, part.axes.index(axis), part.axes.index(summed), self.read)
        )


def factors_of(contraction: Part) -> list[ir.Value]:
    """What it multiplies; nothing if the multiplication has been folded away."""
    found = combination(contraction.op)
    multiply = producer(found[1], "arith.mulf") if found else None
    return list(multiply.operands) if multiply else []


def _narrowed(factor: ir.Value, operand_type: ir.Type) -> ir.Value:
    return factor if factor.type == operand_type else factor.owner.operands[0]


def _axes(part: Part, value: ir.Value) -> set[int]:
    return {part.axes[loop] for loop in loops_behind(part.op, value)}
