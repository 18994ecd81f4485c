"""Flash attention for a CPU: the scores of one step of keys wait in scratch, between two packed products.

    s = f(q . k)                     scf.forall over tiles of queries
    m = max(s)                         for each step of keys:
    l = sum(exp(s - m))       ->         s = q @ k[step]
    o = sum(exp(s - m) * v)              for each query: s = f(s); new = max(m, s); s = exp(s - new)
    root(o / l)                                          l = l * exp(m - new) + sum(s); o *= exp(m - new)
                                         o += s @ v[step]
                                       root(o / l)

online_softmax.py says why that holds. Needs the algebra of analysis/attention.py, and of
analysis/blocked_attention.py.
"""

from collections.abc import Callable, Mapping
from functools import partial

from mlir import ir
from mlir.dialects import arith, tensor

from gpucodegen.compiler.analysis.attention import Attention, Factor, Misfit
from gpucodegen.compiler.analysis.attention_ops import Part
from gpucodegen.compiler.analysis.blocked_attention import misfit, order_of
from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.factors import Order, widened
from gpucodegen.compiler.analysis.visibility import Mask, Visibility
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require, required, unsupported
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.tile import packed_panels
from gpucodegen.compiler.transforms.tile.nests import Tensors, for_nest, part_of
from gpucodegen.compiler.transforms.tile.packed_panels import PanelProduct
from gpucodegen.compiler.transforms.tile.pointwise import evaluated, replace_by_workgroups
from gpucodegen.compiler.transforms.tile.promote import shared_tensor
from gpucodegen.compiler.transforms.tile.register_blocks import accumulated, loaded, row_filled, row_mapped

Position = Mapping[int, Index]  # Along each axis.

_LONG_ROW = 8  # Vectors. Such a row takes two at a time, so that their exponentials overlap.


def to_blocked_attention(dispatch: Dispatch) -> None:
    try:
        attention = Attention(dispatch)
    except Misfit as error:
        raise unsupported(
            error.op, f"{error.need}, for the online softmax; edit 0-import.mlir instead"
        ) from None
    require(
        misfit(attention) is None, dispatch.function, f"cannot go through cpu_attention: {misfit(attention)}"
    )
    config, spanned = dispatch.config, (attention.m, attention.n)
    tile, block = config.workgroup_tile, config.thread_tile or ()
    fits = len(tile) == len(block) == len(dispatch.rows) and all(
        part > 1 if axis in spanned else size == part == 1
        for axis, (size, part) in enumerate(zip(tile, block, strict=True))
    )
    dispatch.require_config(
        fits and block[attention.n].bit_count() == 1, "tiles of queries and columns alone"
    )
    dispatch.require_config(list(map(len, config.serial_tiles)) == [2], "serial_tiles of two sizes")
    # A weight too small to be normal may be zero.
    attention.sums[0].weight.value.owner.attributes["fastmath"] = ir.Attribute.parse("#arith.fastmath<afn>")
    block_size, (steps,) = (block[attention.m], block[attention.n]), config.serial_tiles

    def workgroup(origin: Point, sizes: Point, results: Tensors) -> Tensors:
        return _Workgroup(attention, origin, sizes, block_size, *steps).finished(results)

    replace_by_workgroups(dispatch, workgroup)


class _Workgroup:
    def __init__(
        self, attention: Attention, origin: Point, sizes: Point, block: tuple[int, int], keys: int, head: int
    ) -> None:
        self._attention, self._origin, self._block = attention, dict(enumerate(origin)), block
        self._rows, self._columns = sizes[attention.m], sizes[attention.n]
        self._key_step, self._head_step, self._type = keys, head, attention.total_type
        self._weight = attention.sums[0].weight.part
        # With one result for each query.
        totals = [each.part for each in attention.sums if each.part is not attention.weights.part]
        self._statistics = [attention.maximum, *totals]

    def finished(self, results: Tensors) -> Tensors:
        attention, root, (first, count) = self._attention, self._attention.root, self._steps()

        def step(at: Point, state: Tensors) -> Tensors:
            return self._step((first + at[0]) * self._key_step, *state)

        def finish(at: Point, results: Tensors) -> Tensors:
            def elements(column: Index) -> Tensors:
                known = {
                    part: loaded(statistics, Index.of(n), at[0]) for n, part in enumerate(self._statistics)
                }
                known[attention.weights.part] = loaded(sums, at[0], column)
                return self._evaluated(root, self._at(at[0], {attention.n: column}), known)

            place = [at[0] if axis == attention.m else ZERO for axis in root.axes]
            return row_filled(results, place, attention.n, self._columns, self._block[1], elements)

        sums, statistics = for_nest([count], self._started(), step)
        return for_nest([self._rows], results, finish)

    def _steps(self) -> tuple[Index, Index]:
        """The first and how many: those with a visible key, unless the hidden ones may count."""
        attention, mask = self._attention, Mask(self._attention, self._attention.scores)
        if mask.needs_hidden_keys is not None:
            return ZERO, ceildiv(attention.extents[attention.keys], self._key_step)
        return Visibility(mask, self._origin, self._rows.bounds[1]).steps(self._key_step)

    def _started(self) -> Tensors:
        def start(at: Point, statistics: Tensors) -> Tensors:
            for number, part in enumerate(self._statistics):
                statistics = [_stored(part.start, statistics[0], Index.of(number), at[0])]
            return statistics

        product, rows = self._second_product(ZERO, Index.of(self._key_step), None), self._rows.bounds[1]
        sums = product.cleared(product.room_for_sums(rows), self._attention.weights.part.start)
        return [
            sums,
            *for_nest([self._rows], [shared_tensor([len(self._statistics), rows], self._type)], start),
        ]

    def _step(self, start: Index, sums: ir.Value, statistics: ir.Value) -> Tensors:
        attention, head = self._attention, self._attention.head
        keys = part_of(attention.extents[attention.keys], start, self._key_step)
        queries = self._factor(attention.query, attention.m, head, self._rows, {})
        others = self._factor(attention.key, attention.keys, head, keys, {attention.keys: start})
        first = PanelProduct(
            queries, others, attention.extents[head], self._head_step, self._block, self._type
        )

        def softmax(at: Point, state: Tensors) -> Tensors:
            return self._softmax(at[0], start, keys, *state)

        products = first.written_to(first.room_for_sums(self._rows.bounds[1]))
        weights, sums, statistics = for_nest([self._rows], [products, sums, statistics], softmax)
        return [self._second_product(start, keys, weights).added_to(sums), statistics]

    def _softmax(
        self, row: Index, start: Index, keys: Index, products: ir.Value, sums: ir.Value, statistics: ir.Value
    ) -> Tensors:
        """Puts one query's weights in place of its products, and brings its sums to the new maximum."""
        attention, width, room = self._attention, self._block[1], products.type.shape[1]
        lanes = 2 * width if room % (2 * width) == 0 and room >= _LONG_ROW * width else width

        def of_key(part: Part, key: Index, known: Mapping[Part, ir.Value], *values: ir.Value) -> Tensors:
            return self._evaluated(part, self._at(row, {attention.keys: start + key}), known, *values)

        def score(key: Index) -> Tensors:
            return of_key(attention.scores, key, {attention.products: loaded(products, row, key)})

        def weight(score: ir.Value, key: Index) -> Tensors:
            return of_key(self._weight, key, {attention.scores: score, attention.maximum: new})

        def reduced(
            totals: ir.Value, number: int, source: Part, element: Callable[[Index], ir.Value]
        ) -> ir.Value:
            part, place = self._statistics[number], (Index.of(number), row)
            combiner, term = required(combination(part.op), part.op.op, "must be a maximum or a sum")

            def terms(point: Point) -> ir.Value:
                return of_key(part, point[2], {source: element(point[2])}, term)[0]

            return accumulated(totals, place, [1, 1, lanes], 2, keys, combiner, terms)

        old = loaded(statistics, ZERO, row)
        (scores,) = row_filled([shared_tensor([room], self._type)], (ZERO,), 0, keys, lanes, score)
        statistics = reduced(statistics, 0, attention.scores, partial(loaded, scores))
        new = loaded(statistics, ZERO, row)
        (weights,) = row_filled(
            [products], (row, ZERO), 1, keys, lanes, lambda n: weight(loaded(scores, n), n)
        )
        (correction,) = weight(old, ZERO)
        for number in range(1, len(self._statistics)):
            place = Index.of(number), row
            statistics = _stored(arith.mulf(loaded(statistics, *place), correction), statistics, *place)
            statistics = reduced(statistics, number, self._weight, partial(loaded, weights, row))
        sums = row_mapped(sums, row, self._columns, width, lambda total: arith.mulf(total, correction))
        return [weights, sums, statistics]

    def _second_product(self, start: Index, keys: Index, weights: ir.Value | None) -> PanelProduct:
        attention, (part, weight) = self._attention, self._attention.weights

        def element(row: Index, key: Index) -> ir.Value:
            at = self._at(row, {attention.keys: start + key})
            return self._evaluated(part, at, {self._weight: loaded(weights, row, key)}, factor)[0]

        factor = widened(part.op, weight)
        order = Order.PLAIN if part.source_of(factor) is self._weight else Order.ALONG_K
        values = self._factor(
            attention.value, attention.n, attention.keys, self._columns, {attention.keys: start}
        )
        left = packed_panels.Factor(element, self._rows, order)
        return PanelProduct(left, values, keys, self._key_step, self._block, self._type)

    def _factor(
        self, factor: Factor, axis: int, summed: int, rows: Index, starts: Position
    ) -> packed_panels.Factor:
        part, value = factor.part, widened(factor.part.op, factor.side.value)

        def element(row: Index, k: Index) -> ir.Value:
            offsets = {each: starts.get(each, ZERO) + offset for each, offset in ((axis, row), (summed, k))}
            return self._evaluated(part, self._at(ZERO, offsets), {}, value)[0]

        return packed_panels.Factor(element, rows, order_of(factor, axis, self._attention))

    def _at(self, row: Index, offsets: Position) -> Position:
        offsets = {self._attention.m: row, **offsets}
        return self._origin | {axis: self._origin.get(axis, ZERO) + each for axis, each in offsets.items()}

    def _evaluated(
        self, part: Part, at: Position, known: Mapping[Part, ir.Value], *values: ir.Value
    ) -> Tensors:
        results = {each.op.op.result: value for each, value in known.items()}
        return evaluated(part.op, [at.get(axis, ZERO) for axis in part.axes], results, values or None)


def _stored(value: ir.Value, whole: ir.Value, *point: Index) -> ir.Value:
    return tensor.insert(value, whole, IndexWriter().all(point))
