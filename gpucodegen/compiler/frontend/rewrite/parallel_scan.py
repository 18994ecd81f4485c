"""Parallel scan, or prefix sum, by reduce-then-scan.

    y = scan(x)      ->      carries = scan(the total of each block of x)
                             y[i] = carries[the block before] + the terms of its own block up to i

Needs a known associative op. With any other, or in a short row, each element combines all those before it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from gpucodegen.compiler.frontend.decompose.loop_nests import with_index
from gpucodegen.compiler.frontend.graph.formulas import applied, guarded
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import canonical, combined, neutral
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Loop, Node, Reduce, Scalar
from gpucodegen.compiler.symbolic.conditions import at_least, less
from gpucodegen.compiler.symbolic.division import divide, floordiv
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point

_BLOCK = 16
_SHORT = 64  # In a row this short, each element adds up all those before it.
_DYNAMIC_LEVELS = 3  # They leave a 4096th of the row.


@dataclass(frozen=True)
class Scan:
    axis: int
    source: str | None

    def parallel(self, terms: Node, op: str, level: int = 0) -> Node:
        """`op` is one of the known associative ones."""
        length = terms.shape[self.axis]
        if length.bounds[1] <= _SHORT or (length.constant is None and level == _DYNAMIC_LEVELS):
            return self.sequential(terms, partial(applied, op))

        def block_total(point: Point) -> Scalar:
            def term(step: Point) -> Scalar:
                return self._at(terms, point, point[self.axis] * _BLOCK + step[0])

            return canonical(combined(op, (Index.of(_BLOCK),), term, self.source))

        totals = Computed.of(
            with_index(terms.shape, self.axis, floordiv(length, _BLOCK)), block_total, self.source, "totals"
        )
        carries = self.parallel(totals, op, level + 1)

        def running(point: Point) -> Scalar:
            (block, step), nothing = divide(point[self.axis], Index.of(_BLOCK)), neutral(op, terms.type)
            total = guarded(less(ZERO, block), self._at(carries, point, block - 1), nothing)
            for number in range(_BLOCK):
                term = guarded(
                    at_least(step, number), self._at(terms, point, block * _BLOCK + number), nothing
                )
                total = applied(op, total, term)
            return total

        return self._named(terms, running)

    def sequential(self, terms: Node, combine: Callable[[Scalar, Scalar], Scalar]) -> Node:
        def running(point: Point) -> Scalar:
            step, total = Loop(terms.shape[self.axis]), Accumulator(object(), terms.type)
            counts = less(ZERO, step.position) * at_least(point[self.axis], step.position)
            update = guarded(counts, combine(total, self._at(terms, point, step.position)), total)
            return canonical(
                Reduce((step,), (total,), (self._at(terms, point, ZERO),), (update,), self.source)
            )

        return terms if terms.shape[self.axis].bounds[1] <= 1 else self._named(terms, running)

    def _at(self, node: Node, row: Point, index: Index) -> Scalar:
        return node.load(with_index(row, self.axis, index))

    def _named(self, terms: Node, formula: Callable[[Point], Scalar]) -> Node:
        return Computed.of(terms.shape, formula, self.source, "scan")
