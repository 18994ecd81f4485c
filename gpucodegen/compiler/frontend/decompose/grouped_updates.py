"""A scatter whose updates may meet: those of each place are applied in their order, with no atomics.

To find them, the updates are sorted by where they go. Dimensions that no index moves along stay out of that.
With far more places than updates, the first of each group writes the group's result, and nothing else is
touched. Otherwise each element of the result gathers its own group:

    for u: y[at[u]] += x[u]      ->      for i: y[i] += sum(u where at[u] == i: x[u])
"""

from collections.abc import Callable
from functools import reduce

from mlir import ir
from mlir.dialects import arith, cf, linalg

from gpucodegen.compiler.analysis import combiners
from gpucodegen.compiler.frontend.decompose.keyed_sorts import sorted_by
from gpucodegen.compiler.frontend.decompose.loop_nests import (
    Values,
    carries_through,
    element,
    for_loop,
    generated,
    index_ir,
    position,
    shape_of,
)
from gpucodegen.compiler.frontend.decompose.merge_sort import first_that_fails, sorted_along
from gpucodegen.compiler.frontend.decompose.scatter_indexing import NO_WINDOW, Indexing, overwritten
from gpucodegen.compiler.ir.build import compare, constant, create
from gpucodegen.compiler.ir.generic import Operand, build_generic
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.types import bits_of, integer, is_index
from gpucodegen.compiler.symbolic.conditions import choose, less, within
from gpucodegen.compiler.symbolic.index import ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize
from gpucodegen.formats.options import Options

STRAY_INDEX = "tm_tensor.scatter has an index outside its tensor"
FEW = 32  # So few updates need no sort: each element may as well look at them all.

_FEW_PLACES, _FEW_PAIRS = 16, 1 << 22

Combiner = Callable[[Values, Values], Values]  # Of the values so far, and an update's.


def index_of(value: ir.Value, indexing: Indexing) -> Index:
    cast = arith.index_castui if indexing.is_unsigned else arith.index_cast
    return unknown(value if is_index(value.type) else cast(ir.IndexType.get(), value))


class GroupedUpdates:
    def __init__(
        self,
        op: ir.OpView,
        indexing: Indexing,
        targets: Values,
        indices: ir.Value,
        updates: Values,
        options: Options,
    ) -> None:
        self._indexing, self._targets, self._indices, self._updates = indexing, targets, indices, updates
        self._shape, self._sizes = shape_of(targets[0]), shape_of(updates[0])
        self._may_cast = carries_through(op)
        self._by_workgroups = options.workgroup_sorts and self._may_cast
        # For each dimension of the updates that no index moves along, the targets'.
        self._free = {
            source: dim
            for dim, source in enumerate(indexing.windows)
            if source != NO_WINDOW and dim not in indexing.moved
        }
        self._keyed = [dim for dim in range(len(self._shape)) if dim not in self._free.values()]
        self._listed = [dim for dim in range(len(self._sizes)) if dim not in self._free]
        self._count = product(self._sizes[dim] for dim in self._listed)
        self._places = product(self._shape[dim] for dim in self._keyed)
        self._word = integer(next(n for n in (16, 32, 64) if n == 64 or self._places.bounds[1] < 1 << n - 1))

    @property
    def has_few_places(self) -> bool:
        """Whether each may as well look at all the updates, where its own could be most of them."""
        is_whole = all(self._sizes[source] == self._shape[dim] for source, dim in self._free.items())
        pairs = product(self._shape).bounds[1] * self._count.bounds[1]
        is_few = self._places.bounds[1] <= _FEW_PLACES or pairs <= _FEW_PAIRS
        return is_few and is_whole and self._count.bounds[1] > FEW

    def reduced(self, combiner: combiners.Combiner) -> ir.Value:
        (target,), (updates,), rank = self._targets, self._updates, len(self._shape)

        def body(elements: Values) -> Values:
            *point, number = (position(linalg.IndexOp(loop).result) for loop in range(rank + 1))
            key, total = elements
            nothing = constant(total.type, combiner.neutral(bits_of(total.type)))
            is_ours = compare("eq", key, self._key(self._place_of(tuple(point))))
            term = arith.select(is_ours, element(updates, self._update_at(number, tuple(point))), nothing)
            return [create(combiner.op, [total, term], total.type)]

        outputs = [Operand(target, tuple(range(rank)))]
        return build_generic(rank + 1, [Operand(self._keys(), (rank,))], outputs, body).result

    def applied(self, combine: Combiner) -> Values:
        keys, order = self._keys(), None
        if self._count.bounds[1] > FEW:
            word = integer(32 if self._count.bounds[1] < 1 << 31 else 64)
            both = [
                keys,
                *generated((self._count,), [word], lambda n: [arith.index_cast(word, index_ir(n[0]))]),
            ]
            keys, order = (
                sorted_by(0, keys, both)
                if self._by_workgroups
                else sorted_along(0, both, lambda left, right: compare("slt", left[0], right[0]))
            )
        is_dense = self._places.bounds[1] <= 2 * self._count.bounds[0] or not (self._keyed and self._may_cast)
        return (self._by_places if is_dense else self._by_groups)(keys, order, combine)

    def _keys(self) -> ir.Value:
        """The place of each update. It is past all the places, if any of its window lies outside."""
        indexing, shape = self._indexing, self._shape

        def destination(number: Point) -> Values:
            source = self._update_at(number[0], (ZERO,) * len(shape))
            starts = indexing.starts(source, shape, lambda at: index_of(element(self._indices, at), indexing))
            fits = product(map(within, starts, indexing.limits(shape, self._sizes)))
            if indexing.is_pytorch:
                cf.assert_(index_ir.condition(fits), STRAY_INDEX)
            return [self._key(choose(fits, self._place_of(indexing.place(source, starts)), self._places))]

        return generated((self._count,), [self._word], destination)[0]

    def _by_places(self, keys: ir.Value, order: ir.Value | None, combine: Combiner) -> Values:
        def first_for(place: Point) -> Values:
            return [self._first_from(keys, place[0])]

        ends = generated((self._places + 1,), [ir.IndexType.get()], first_for) if order else []

        def result(point: Point) -> Values:
            start, stop = (
                (position(element(ends[0], [self._place_of(point) + n])) for n in (0, 1))
                if ends
                else (ZERO, self._count)
            )
            is_covered = product(less(point[dim], self._sizes[source]) for source, dim in self._free.items())
            return self._folded(point, start, choose(is_covered, stop, ZERO), keys, order, combine)

        return generated(self._shape, [each.type for each in self._targets], result)

    def _by_groups(self, keys: ir.Value, order: ir.Value | None, combine: Combiner) -> Values:
        extents, sources = [self._shape[dim] for dim in self._keyed], sorted(self._free)

        def place_at(slot: Index) -> Index:
            return position(arith.index_cast(ir.IndexType.get(), element(keys, [slot])))

        def is_written(slot: Index) -> Index:
            def is_new(earlier: Index, *so_far: ir.Value) -> Values:
                differs = compare("ne", *(element(keys, [each]) for each in (earlier, slot)))
                return [reduce(arith.andi, so_far, differs)]

            if order:
                is_first = arith.ori(index_ir.condition(less(slot, 1)), *is_new(slot - 1))
            else:
                (is_first,) = for_loop(ZERO, slot, [constant(integer(1), 1)], is_new)
            return less(place_at(slot), self._places) * unknown(is_first)

        def end(slot: Point) -> Values:
            stop = position(self._first_from(keys, place_at(slot[0]) + 1))
            return [index_ir(choose(is_written(slot[0]), stop, slot[0]))]

        def coordinate(point: Point) -> Values:
            parts = enumerate(delinearize(place_at(point[0]), extents))
            part = reduce(lambda so_far, each: choose(less(point[1], each[0]), so_far, each[1]), parts, ZERO)
            return [index_ir(choose(is_written(point[0]), part, Index.of(-1)))]

        ends = generated((self._count,), [ir.IndexType.get()], end) if order else []

        def result(point: Point) -> Values:
            slot, *columns = point
            where = dict(zip(self._keyed, delinearize(place_at(slot), extents), strict=True))
            where |= dict(zip(map(self._free.__getitem__, sources), columns, strict=True))
            start, stop = (slot, position(element(ends[0], [slot]))) if ends else (ZERO, self._count)
            return self._folded(tuple(where[dim] for dim in sorted(where)), start, stop, keys, order, combine)

        shape = (self._count, *(self._sizes[source] for source in sources))
        results = generated(shape, [each.type for each in self._targets], result)
        (places,) = generated((self._count, Index.of(len(extents))), [ir.IndexType.get()], coordinate)
        columns = {self._free[source]: 1 + number for number, source in enumerate(sources)}
        windows = [columns.get(dim, NO_WINDOW) for dim in range(len(self._shape))]
        indexing = Indexing(windows, self._keyed, [], [], 1, 2, is_unique=True)
        return [
            overwritten(indexing, old, places, new) for old, new in zip(self._targets, results, strict=True)
        ]

    def _folded(
        self,
        point: Point,
        start: Index,
        stop: Index,
        keys: ir.Value,
        order: ir.Value | None,
        combine: Combiner,
    ) -> Values:
        """The targets' elements, after those updates of the range that are theirs."""

        def updated(slot: Index, *old: ir.Value) -> Values:
            number = position(arith.index_cast(ir.IndexType.get(), element(order, [slot]))) if order else slot
            new = combine(old, [element(each, self._update_at(number, point)) for each in self._updates])
            if order:
                return new
            is_ours = compare("eq", element(keys, [slot]), self._key(self._place_of(point)))
            return [arith.select(is_ours, *pair) for pair in zip(new, old, strict=True)]

        return for_loop(start, stop, [element(each, point) for each in self._targets], updated)

    def _first_from(self, keys: ir.Value, place: Index) -> ir.Value:
        def is_earlier(slot: Index) -> ir.Value:
            return compare("slt", element(keys, [slot]), self._key(place))

        return first_that_fails(ZERO, self._count, self._count, is_earlier)

    def _key(self, place: Index) -> ir.Value:
        return arith.index_cast(self._word, index_ir(place))

    def _update_at(self, number: Index, point: Point) -> Point:
        extents = [self._sizes[dim] for dim in self._listed]
        where = dict(zip(self._listed, delinearize(number, extents), strict=True))
        return tuple(
            where[dim] if dim in where else point[self._free[dim]] for dim in range(len(self._sizes))
        )

    def _place_of(self, point: Point) -> Index:
        return linearize([point[dim] for dim in self._keyed], [self._shape[dim] for dim in self._keyed])
