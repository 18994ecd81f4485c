"""A workgroup's bitonic sort, and with it a count of the keys that are less than each query.

    multi_reduction <add>, extui(keys[k] < queries[i]), [k]      ->      lower_bound(sort(keys), queries[i])

Each thread holds a run of a row's keys, and sorts it by a fixed network. Each merge then doubles the sorted
length: it compares across warps through shared memory, across lanes by shuffles, and last within a thread.
Runs that must descend hold the complements of their keys, so every comparison ascends. The merges and their
steps are loops, which keeps the code short.
"""

import math
from collections.abc import Callable, Iterator, Sequence

from mlir import ir
from mlir.dialects import arith, scf
from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.ir.build import compare, constant, index_constant
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, is_index
from gpucodegen.compiler.ir.walk import is_zero, name_of, producer
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment
from gpucodegen.compiler.transforms.distribute.per_thread.lanes import shuffled
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles
from gpucodegen.compiler.transforms.distribute.vector_ops import MOVES, source_points

Values = Sequence[ir.Value]

_NEED = "must add up extui(cmpi slt, keys, queries) along the one dimension that the queries lack"


def count_by_sorting(op: ir.OpView, layout: Layout, tiles: Tiles) -> list[Fragment]:
    """The runs of the result."""
    (k, *others), shape, term = op.reduction_dims, op.source.type.shape, op.source
    edge = producer(term, "arith.select")
    widening = producer(edge.true_value if edge and is_zero(edge.false_value) else term, "arith.extui")
    less = required(widening and producer(widening.operands[0], "arith.cmpi"), op, _NEED)
    is_sum = combiner_of(op).op == "arith.addi" and not others and not is_index(less.lhs.type)
    require(is_sum and less.predicate.value == CmpIPredicate.slt and k not in _dims_of(less.rhs), op, _NEED)
    rows = sorted((_dims_of(less.lhs) | (_dims_of(edge.condition) if edge else set())) - {k})
    extents = [Index.of(shape[dim]) for dim in rows]
    sort = _Sort(math.prod(shape[dim] for dim in rows), shape[k], element_of(less.lhs.type), op, tiles)

    keys = []
    row = dict(zip(rows, delinearize(sort.row, extents), strict=True))
    for run in sort.runs():
        points = tuple(tuple((row | {k: at}).get(dim, ZERO) for dim in range(len(shape))) for at in run)
        values = [each.scalar() for each in tiles.fragment(less.lhs, points)]
        masks = [each.scalar() for each in tiles.fragment(edge.condition, points)] if edge else None
        keys += (
            [arith.select(*pair, sort.greatest) for pair in zip(masks, values, strict=True)]
            if masks
            else values
        )
    sort.store(sort.sorted(keys))

    runs = layout.runs(tiles.thread)
    wanted = [tuple((*point[:k], ZERO, *point[k:]) for point in run) for run in runs]
    queries = [each.scalar() for run in wanted for each in tiles.fragment(less.rhs, run)]
    of_rows = [linearize([point[dim] for dim in rows], extents) for run in wanted for point in run]
    counts, type_ = iter(sort.lower_bounds(of_rows, queries)), element_of(op.result.type)
    return [
        tuple(
            Element(arith.addi(start.scalar(), arith.index_cast(type_, next(counts))))
            for start in tiles.fragment(op.acc, run)
        )
        for run in runs
    ]


def _dims_of(tile: ir.Value) -> set[int]:
    """Those that it is not broadcast along."""
    dims = [Variable("dim", (0, size - 1)) for size in tile.type.shape]
    point: Point = tuple(each.index for each in dims)
    while (op := producer(tile)) and name_of(op) in MOVES:
        (point,), tile = source_points(op, [point]), op.operands[0]
    return {dim for dim, variable in enumerate(dims) if any(variable in each.variables for each in point)}


class _Sort:
    """Of `rows` rows at once. Neighbouring threads share one."""

    def __init__(self, rows: int, length: int, type_: ir.Type, op: ir.OpView, tiles: Tiles) -> None:
        threads = tiles.dispatch.config.threads
        is_even = rows <= threads <= rows * length and (rows * length * threads).bit_count() == 1
        require(is_even, op, f"must have keys that {threads} threads can share evenly, in powers of two")
        self._tiles, self._sharing, self._own = tiles, threads // rows, rows * length // threads
        self.row, self._member = divide(tiles.thread, Index.of(self._sharing))
        self.greatest = constant(type_, (1 << bits_of(type_) - 1) - 1)
        self._shared = tiles.scratch([self._own, threads], type_)  # So that lanes use different banks.

    def runs(self) -> Iterator[list[Index]]:
        """The keys that a thread starts with, which are those that it loads best."""
        width = min(self._tiles.dispatch.config.vector_width, self._own)
        for first in range(0, self._own * self._sharing, width * self._sharing):
            yield [self._member * width + first + step for step in range(width)]

    def sorted(self, keys: Values) -> Values:
        """Those of this thread, if the row lay across the threads in order."""
        member, one = IndexWriter()(self._member), index_constant(1)
        within_a_warp = index_constant(self._tiles.target.warp_size.bit_length() - 1)

        def merged(level: ir.Value, *keys: ir.Value) -> Values:
            """Joins runs of 2^level threads."""

            def step(
                exchanged: Callable[[Values, ir.Value], Values], last: ir.Value
            ) -> Callable[..., Values]:
                def compared(number: ir.Value, *keys: ir.Value) -> Values:
                    bit = arith.shli(one, arith.subi(last, number))
                    is_second = compare("ne", arith.andi(member, bit), index_constant(0))
                    return [
                        arith.select(arith.xori(compare("slt", other, own), is_second), other, own)
                        for own, other in zip(keys, exchanged(keys, bit), strict=True)
                    ]

                return compared

            lanes = arith.minsi(arith.addi(level, one), within_a_warp)
            current = _complemented(
                keys, arith.xori(_bit(member, level), _bit(member, arith.addi(level, one)))
            )
            if self._sharing > self._tiles.target.warp_size:
                count = arith.subi(arith.addi(level, one), lanes)
                current = _repeated(count, current, step(self._from_warp, level))
            current = _repeated(lanes, current, step(self._from_lane, arith.subi(lanes, one)))
            return _through(_merging_network(self._own), current)

        keys = _through(_sorting_network(self._own), _complemented(keys, _bit(member, index_constant(0))))
        return _repeated(index_constant(self._sharing.bit_length() - 1), keys, merged)

    def store(self, keys: Values) -> None:
        self._shared.store(self._places(self._tiles.thread), [ONE] * self._own, tuple(map(Element, keys)))

    def lower_bounds(self, rows: Sequence[Index], queries: Values) -> Values:
        """For each query, how many of its row's stored keys are less."""
        length = self._own * self._sharing

        def advanced(row: Index, query: ir.Value, count: ir.Value, stride: ir.Value) -> ir.Value:
            further = arith.addi(count, stride)
            thread, own = divide(unknown(further, (1, length)) - 1, Index.of(self._own))
            (key,) = self._shared.load([(own, row * self._sharing + thread)], [ONE])
            return arith.select(compare("slt", key.scalar(), query), further, count)

        def halved(number: ir.Value, *counts: ir.Value) -> Values:
            """The last stride is 1 again, for a query that is above all the keys."""
            stride = arith.maxsi(arith.shrui(index_constant(length // 2), number), index_constant(1))
            return [advanced(*each, stride) for each in zip(rows, queries, counts, strict=True)]

        return _repeated(index_constant(length.bit_length()), [index_constant(0)] * len(queries), halved)

    def _places(self, thread: Index) -> list[Point]:
        return [(Index.of(number), thread) for number in range(self._own)]

    def _from_lane(self, keys: Values, bit: ir.Value) -> Values:
        return [shuffled(key, arith.index_cast(integer(32), bit), self._tiles.target) for key in keys]

    def _from_warp(self, keys: Values, bit: ir.Value) -> Values:
        self.store(keys)
        other = unknown(arith.xori(IndexWriter()(self._tiles.thread), bit), self._tiles.thread.bounds)
        return [each.scalar() for each in self._shared.load(self._places(other), [ONE] * self._own)]


def _repeated(count: ir.Value, firsts: Values, step: Callable[..., Values]) -> Values:
    loop = scf.ForOp(index_constant(0), count, index_constant(1), list(firsts))
    with ir.InsertionPoint(loop.body):
        scf.yield_(list(step(loop.induction_variable, *loop.inner_iter_args)))
    return list(loop.results)


def _bit(number: ir.Value, place: ir.Value) -> ir.Value:
    return arith.andi(arith.shrui(number, place), index_constant(1))


def _complemented(keys: Values, bit: ir.Value) -> Values:
    """If the bit is 1."""
    mask = arith.subi(constant(keys[0].type, 0), arith.index_cast(keys[0].type, bit))
    return [arith.xori(key, mask) for key in keys]


def _through(network: Sequence[tuple[int, int]], keys: Values) -> Values:
    keys = list(keys)
    for first, second in network:
        a, b = keys[first], keys[second]
        is_swapped = compare("slt", b, a)
        keys[first], keys[second] = arith.select(is_swapped, b, a), arith.select(is_swapped, a, b)
    return keys


def _merging_network(count: int) -> list[tuple[int, int]]:
    """Sorts a bitonic sequence."""
    distances = (count >> shift for shift in range(1, count.bit_length()))
    return [(n, n + distance) for distance in distances for n in range(count) if not n & distance]


def _sorting_network(count: int) -> list[tuple[int, int]]:
    """Each half is sorted, compared with the other's mirror image, and then merged."""
    if count == 1:
        return []
    half = count // 2

    def in_both_halves(network: list[tuple[int, int]]) -> list[tuple[int, int]]:
        return [*network, *((first + half, second + half) for first, second in network)]

    mirrored = [(n, count - 1 - n) for n in range(half)]
    return [*in_both_halves(_sorting_network(half)), *mirrored, *in_both_halves(_merging_network(half))]
