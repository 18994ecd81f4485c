"""A scan in blocks that a workgroup takes whole, by reduce-then-scan: two launches, or one for a short row.

    y = scan(x)    ->    totals[b] = sum(k < 4096: x[4096 b + k])
                         y[i] = sum(b < i // 4096: totals[b]) + sum(k <= i % 4096: x[i - i % 4096 + k])

That is right in any pipeline, and the scan pipeline does the last sum by shuffles, with no work repeated.
Needs a known associative op.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.frontend.decompose.loop_nests import with_index
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, guarded, truth
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined, neutral
from gpucodegen.compiler.frontend.graph.scalars import Node, Scalar
from gpucodegen.compiler.ir.types import is_half
from gpucodegen.compiler.symbolic.conditions import at_least, less
from gpucodegen.compiler.symbolic.division import divide, floordiv
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, estimate

_TILE = 4096
_TILE_OF_UNKNOWN = 1024  # A dynamic row may well be short.
_MOST_ABREAST = 16  # Of the rows in a tile, where memory runs across them.
_FEW_BLOCKS = 4  # Each of so few reads all the terms before it again, which saves a launch.


@dataclass(frozen=True)
class BlockScan:
    axis: int
    op: str
    source: str | None

    def of(self, terms: Node) -> Node:
        if terms.shape[self.axis].bounds[1] <= 1:
            return terms
        if not (is_half(terms.type) and self.op == "arith.addf"):
            return self._scanned(terms)
        sums = self._scanned(self._cast(terms, ir.F32Type.get()))
        return self._cast(sums, terms.type)

    def _scanned(self, terms: Node, is_of_totals: bool = False) -> Node:
        length = terms.shape[self.axis]
        abreast = min(estimate(product(terms.shape[self.axis + 1 :])), _MOST_ABREAST)
        size = (_TILE if length.constant else _TILE_OF_UNKNOWN) >> (abreast - 1).bit_length()
        is_short = length.bounds[1] <= size
        carry = None if is_short else self._carries(terms, size, is_of_totals)

        def running(point: Point) -> Scalar:
            at = point[self.axis]
            block, step = (ZERO, at) if is_short else divide(at, Index.of(size))

            def term(k: Point) -> Scalar:
                value = self._before(length, terms, point, block * size + k[0])
                return applied("arith.select", truth(at_least(step, k[0])), value, self._nothing(terms))

            own = combined(self.op, (length if is_short else Index.of(size),), term, self.source)
            return applied(self.op, carry(point, block), own) if carry else own

        return Computed.of(terms.shape, running, self.source, labels.SCAN)

    def _carries(self, terms: Node, size: int, is_of_totals: bool) -> Callable[[Point, Index], Scalar]:
        """What comes before a block of a row."""
        length = terms.shape[self.axis]
        count = floordiv(length - 1, size) if length.constant else floordiv(length, size)
        if count.bounds[1] < _FEW_BLOCKS or (is_of_totals and not length.constant):
            return lambda row, block: self._total(terms, row, count * size, block * size)

        def total(point: Point) -> Scalar:
            def term(k: Point) -> Scalar:
                return terms.load(with_index(point, self.axis, point[self.axis] * size + k[0]))

            return combined(self.op, (Index.of(size),), term, self.source)

        totals = Computed.of(with_index(terms.shape, self.axis, count), total, self.source, "totals")
        if count.bounds[1] <= size:
            return lambda row, block: self._total(totals, row, count, block)
        running = self._scanned(totals, is_of_totals=True)
        return lambda row, block: guarded(
            less(ZERO, block), running.load(with_index(row, self.axis, block - 1)), self._nothing(terms)
        )

    def _total(self, terms: Node, row: Point, most: Index, end: Index) -> Scalar:
        return combined(self.op, (most,), lambda k: self._before(end, terms, row, k[0]), self.source)

    def _before(self, end: Index, terms: Node, row: Point, index: Index) -> Scalar:
        return guarded(less(index, end), terms.load(with_index(row, self.axis, index)), self._nothing(terms))

    def _nothing(self, terms: Node) -> Scalar:
        return neutral(self.op, terms.type)

    def _cast(self, node: Node, type_: ir.Type) -> Node:
        return Computed.of(node.shape, lambda point: cast(node.load(point), type_), self.source)
