"""A stable sort in which each thread finds out which element belongs at its position.

Short runs are ordered by counting. Each later pass merges pairs of runs, with a binary search per element.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith, math

from gpucodegen.compiler.frontend.decompose.loop_nests import (
    STORED,
    Values,
    element,
    for_loop,
    generated,
    index_ir,
    position,
    shape_of,
    with_index,
)
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import compare, constant, index_constant
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.conditions import choose, less, maximum, minimum
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import ZERO, Index, total
from gpucodegen.compiler.symbolic.shapes import Point, Shape

# Whether the elements of one position, a value from each tensor, may stand before those of another.
Comparator = Callable[[Values, Values], ir.Value]

_ONE_RUN = 256  # A row this short is ordered by counting alone.
_RUN = 64
_MOST_UNROLLED = 3  # More passes than this share the kernels of one loop.
_MOST_TRIPS = 17  # Of two passes each, which is enough for 2^40 elements.


def sorted_along(axis: int, tensors: Values, comparator: Comparator) -> Values:
    rows = _Rows(shape_of(tensors[0]), axis, comparator)
    if rows.shape[axis].bounds[1] <= _ONE_RUN:
        return rows.in_runs(tensors, _ONE_RUN)
    return merged_along(axis, rows.in_runs(tensors, _RUN), comparator, _RUN)


def merged_along(axis: int, tensors: Values, comparator: Comparator, run: int) -> Values:
    """Their rows are sorted runs of that length."""
    rows = _Rows(shape_of(tensors[0]), axis, comparator)
    length = rows.shape[axis]
    if length.bounds[1] <= run << _MOST_UNROLLED:
        for done in range(((length.offset - 1) // run).bit_length()):
            tensors = rows.merged(tensors, Index.of(run << done))
        return tensors

    def there_and_back(trip: Index, *current: ir.Value) -> Values:
        """With two passes, neither reads the buffer that it writes."""
        width = position(arith.shli(index_constant(run), index_ir(trip * 2)))
        return rows.merged(rows.merged(current, width), width * 2)

    trips = total(choose(less(run * 4**trip, length), Index.of(1), ZERO) for trip in range(_MOST_TRIPS))
    return for_loop(ZERO, trips, tensors, there_and_back)


def first_that_fails(low: Index, high: Index, most: Index, holds: Callable[[Index], ir.Value]) -> ir.Value:
    """Of the positions from `low` up to `high`, of which there are at most `most`; or else `high`."""
    word = integer(64)
    bits = arith.subi(constant(word, 64), math.ctlz(arith.index_cast(word, index_ir(most))))

    def halved(_: Index, lower: ir.Value, upper: ir.Value) -> Values:
        middle = arith.shrui(arith.addi(lower, upper), index_constant(1))
        is_later = arith.andi(compare("slt", lower, upper), holds(position(middle)))
        return arith.select(is_later, index_ir(position(middle) + 1), lower), arith.select(
            is_later, upper, middle
        )

    return for_loop(
        ZERO, position(arith.index_cast(ir.IndexType.get(), bits)), index_ir.all((low, high)), halved
    )[0]


@dataclass(frozen=True)
class _Rows:
    shape: Shape
    axis: int
    comparator: Comparator

    def in_runs(self, tensors: Values, run: int) -> Values:
        def bounds(point: Point) -> tuple[Index, Index]:
            length, at = self.shape[self.axis], point[self.axis]
            start = ZERO if length.bounds[1] <= run else at - mod(at, run)
            return start, minimum(start + run, length)

        def rank(point: Point) -> Values:
            def counted(other: Index, count: ir.Value) -> Values:
                is_ahead = self._precedes(tensors, point, other, point[self.axis])
                return [arith.select(is_ahead, index_ir(position(count) + 1), count)]

            return for_loop(*bounds(point), [index_ir(bounds(point)[0])], counted)

        (ranks,) = generated(self.shape, [ir.IndexType.get()], rank)

        def origin(point: Point) -> ir.Value:
            def sought(other: Index, found: ir.Value) -> Values:
                is_it = compare("eq", self._at([ranks], point, other)[0], index_ir(point[self.axis]))
                return [arith.select(is_it, index_ir(other), found)]

            return for_loop(*bounds(point), [index_ir(point[self.axis])], sought)[0]

        return self._gathered(tensors, origin)

    def merged(self, tensors: Values, width: Index) -> Values:
        if earlier := producer(
            tensors[0], "linalg.generic"
        ):  # Or fusion would repeat its search in this pass.
            attributes.mark(earlier, STORED)

        def origin(point: Point) -> ir.Value:
            at, length = point[self.axis], self.shape[self.axis]
            start = position(arith.andi(index_ir(at), index_ir(width * -2)))
            middle, end = minimum(start + width, length), minimum(start + width * 2, length)

            def opposite(left: Index) -> Index:
                """Where the right run stands, once the left has given all before `left`."""
                return middle + at - left

            def is_given(left: Index) -> ir.Value:
                return self._precedes(tensors, point, left, opposite(left) - 1)

            lowest = maximum(start, middle + at - end)
            left = position(first_that_fails(lowest, minimum(at, middle), width, is_given))
            right = opposite(left)
            wins = arith.andi(
                index_ir.condition(less(left, middle)), self._precedes(tensors, point, left, right)
            )
            return arith.select(
                arith.ori(wins, index_ir.condition(less(end - 1, right))), *index_ir.all((left, right))
            )

        return self._gathered(tensors, origin)

    def _gathered(self, tensors: Values, origin: Callable[[Point], ir.Value]) -> Values:
        types = [each.type for each in tensors]
        return generated(self.shape, types, lambda point: self._at(tensors, point, position(origin(point))))

    def _at(self, tensors: Values, row: Point, index: Index) -> Values:
        return [element(each, with_index(row, self.axis, index)) for each in tensors]

    def _precedes(self, tensors: Values, row: Point, first: Index, second: Index) -> ir.Value:
        """Two that compare alike in both directions keep their order, whether the comparator is < or <=."""
        ours, theirs = self._at(tensors, row, first), self._at(tensors, row, second)
        forwards, backwards = self.comparator(ours, theirs), self.comparator(theirs, ours)
        return arith.select(
            arith.xori(forwards, backwards), forwards, index_ir.condition(less(first, second))
        )
