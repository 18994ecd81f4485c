"""Online softmax, as in flash attention: a maximum, and the sums that wait for it, in one loop over the keys.

    s = f(q . k)                           for each step of keys, carrying m and every sum:
    m = max(s)                               s = f(q . k[step])
    l = sum(exp(s - m))             ->       new = max(m, s)
    o = sum(exp(s - m) * v)                  l = l * exp(m - new) + sum(exp(s - new))
    root(o / l)                              o = o * exp(m - new) + sum(exp(s - new) * v[step])
                                             m = new
                                           root(o / l)

It holds because exp(s - m) * exp(m - new) = exp(s - new). Each body is cloned from the op that it stands for,
and exp(m - new) from that sum's own exponential. Steps that a mask by position hides whole are skipped.

Needs the algebra of analysis/attention.py, and a root that root_to_workgroups has tiled.
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.attention import Attention, Factor, Misfit, WeightedSum
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.visibility import Mask
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.generic import Loops, Operand
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.tile.masking import Masking, padded
from gpucodegen.compiler.transforms.tile.nests import Tensors, for_nest
from gpucodegen.compiler.transforms.tile.tile_builder import Known, TileBuilder
from gpucodegen.formats.lowering import LoweringConfig


def to_online_softmax(dispatch: Dispatch) -> None:
    """Flash attention: take the keys in steps, with a running maximum that rescales the sums."""
    require(dispatch.is_attention, dispatch.function, f"must have {attributes.ATTENTION} for its pipeline")
    try:
        attention = Attention(dispatch)
    except Misfit as misfit:
        need = f"{misfit.need}, for the online softmax; edit 0-import.mlir instead"
        raise unsupported(misfit.op, need) from None
    config, root = dispatch.config, attention.root
    dispatch.require_config(list(map(len, config.serial_tiles)) == [2], "serial_tiles of two sizes")
    for each in attention.sums:  # A weight too small to be normal may be zero.
        each.weight.value.owner.attributes["fastmath"] = ir.Attribute.parse("#arith.fastmath<afn>")

    with ir.InsertionPoint(root.op.op), attention.weights.part.op.op.location:
        builder = TileBuilder.of_root(root, attention.read, config.workgroup_tile)
        builder.feed(root, _KeyLoop(attention, builder, config).results())
    erase_unused(dispatch.function)
    fold(dispatch.function)


class _KeyLoop:
    def __init__(self, attention: Attention, workgroup: TileBuilder, config: LoweringConfig) -> None:
        self._attention, self._workgroup, self._config = attention, workgroup, config
        ((self._key_step, self._head_step),) = config.serial_tiles
        self._masking = Masking(Mask(attention, attention.scores), workgroup, self._key_step)
        self._carried = [attention.maximum, *(each.part for each in attention.sums)]
        self._pairs = self._in_order(attention.scores.axes)
        covers_the_head = attention.extents[attention.head].bounds[1] <= self._head_step
        self._queries = self._query_tile(self._along_head(workgroup, ZERO)) if covers_the_head else None

    def results(self) -> Known:
        """The maximum and the sums, after the last step."""
        attention, carried = self._attention, self._carried
        starts = [self._workgroup.full(self._in_order(each.kept), each.start) for each in carried]
        first, count = self._masking.steps() if attention.ignores_hidden_keys else self._masking.every_step

        def as_tiles(tensors: Tensors) -> Known:
            return {part: Operand(tensors[n], starts[n].loops) for n, part in enumerate(carried)}

        def step(at: Point, tensors: Tensors) -> Tensors:
            extent = attention.extents[attention.keys]
            builder = self._workgroup.along(attention.keys, first + at[0], self._key_step, extent)
            known = self._step(builder, as_tiles(tensors))
            return [known[part].value for part in carried]

        return as_tiles(for_nest([count], [each.value for each in starts], step))

    def _step(self, builder: TileBuilder, old: Known) -> Known:
        attention, maximum = self._attention, self._attention.maximum
        known = {attention.products: self._products(builder)}
        with attention.scores.op.op.location:
            known[attention.scores] = scores = self._masking.scores(builder, self._pairs, known)
        known[maximum] = builder.reduced(maximum, {attention.maximum_term: scores}, old[maximum])
        for each in attention.sums:
            terms = self._terms(builder, each, known)
            as_a_score = {attention.scores: old[maximum], maximum: known[maximum]}
            correction = builder.computed(*each.weight, old[maximum].loops, as_a_score)
            with each.part.op.op.location:
                rescaled = builder.generic(
                    [old[each.part], correction],
                    builder.empty(old[each.part].loops, attention.total_type),
                    lambda elements: arith.mulf(*elements[:2], fastmath=contraction_flag()),
                )
            known[each.part] = builder.reduced(each.part, terms, rescaled)
        return known

    def _terms(self, builder: TileBuilder, each: WeightedSum, known: Known) -> dict[ir.Value, Operand]:
        """The tile of a sum's term, or those of the two matrices that it multiplies."""
        weights, value = self._attention.weights, self._attention.value
        if source := each.part.source_of(each.term):
            return {each.term: builder.result(source, self._pairs, known)}
        if each.part is not weights.part:
            return {each.term: builder.computed(each.part, each.term, self._pairs, known)}
        is_shared = not INSTRUCTIONS[self._config.instruction or ""].chains
        left = builder.computed(*weights, self._pairs, known, is_shared)
        return {weights.value: left, value.side.value: _promoted(builder, value)}

    def _products(self, builder: TileBuilder) -> Operand:
        attention, products = self._attention, self._attention.products

        def step(at: Point, total: Tensors) -> Tensors:
            inner = self._along_head(builder, at[0])
            tiles = self._queries or self._query_tile(inner), _promoted(inner, attention.key)
            factors = dict(zip((attention.query.side.value, attention.key.side.value), tiles, strict=True))
            return [inner.reduced(products, factors, Operand(total[0], self._pairs)).value]

        count = ONE if self._queries else ceildiv(attention.extents[attention.head], self._head_step)
        with products.op.op.location:
            start = builder.full(self._pairs, products.start)
            return Operand(for_nest([count], [start.value], step)[0], self._pairs)

    def _query_tile(self, builder: TileBuilder) -> Operand:
        """With a row for each query, however memory has them."""
        attention, is_held = self._attention, self._config.holds_queries
        query, spanned = attention.query, (attention.m, attention.head)
        tile = builder.computed(query.part, query.side.value, (*query.axes[:-2], *spanned), {}, not is_held)
        return padded(tile, 0) if is_held else tile

    def _along_head(self, builder: TileBuilder, number: Index) -> TileBuilder:
        head = self._attention.head
        return builder.along(head, number, self._head_step, self._attention.extents[head])

    def _in_order(self, axes: Loops) -> Loops:
        """A matrix's rows and then its columns come last."""
        attention = self._attention
        places = {attention.m: 1, attention.n: 2, attention.keys: 2}
        return tuple(sorted(axes, key=lambda axis: (places.get(axis, 0), axis)))


def _promoted(builder: TileBuilder, factor: Factor) -> Operand:
    return builder.computed(factor.part, factor.side.value, factor.axes, {}, is_shared=True)
