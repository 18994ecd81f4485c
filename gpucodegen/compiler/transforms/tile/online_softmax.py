"""Attention a step of keys at a time.

Each row keeps its greatest score so far, and its sums are scaled down whenever that rises.
"""

import math
from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith, scf

from gpucodegen.compiler.analysis.attention import Attention, AttentionOps, Factor, Part
from gpucodegen.compiler.analysis.attention_form import softmax_misfits
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.visibility import Visibility
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import branch, constant, multiplied_and_added
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.generic import Loops, Operand
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace, users
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.conditions import choose
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable
from gpucodegen.compiler.transforms.tile.window import Window

Tiles = Sequence[Operand]


def to_online_softmax(dispatch: Dispatch) -> None:
    """Replace the slice of the result that a workgroup's root reads."""
    require(dispatch.is_attention, dispatch.function, f"must have {attributes.ATTENTION} for its pipeline")
    for op, need in softmax_misfits(AttentionOps(dispatch)):
        raise unsupported(op, f"{need}, for the online softmax; edit 0-import.mlir instead")
    dispatch.require_config(list(map(len, dispatch.config.serial_tiles)) == [2], "serial_tiles of two sizes")
    attention = Attention(dispatch)
    tile, *others = users(attention.result.op.op.result) or [dispatch.function]
    is_read_once = name_of(tile) == "tensor.extract_slice" and not others
    require(is_read_once, attention.result.op.op, "must be read once, by the last op")
    read = attention.read
    starts, sizes = read.mixed(tile.static_offsets, tile.offsets), read.mixed(tile.static_sizes, tile.sizes)
    window = Window(
        dict(enumerate(starts)), dict(enumerate(sizes)), dict(enumerate(dispatch.config.workgroup_tile))
    )
    with ir.InsertionPoint(tile), attention.result.op.op.location:
        result = _OnlineSoftmax(dispatch, attention, window).result()
    replace(tile, result.value)
    for power in ops_in(dispatch.function, "math.exp2"):
        if power.operation.parent.parent.name == "scf.for":  # A weight too small to be normal may be zero.
            power.fastmath = ir.Attribute.parse("#arith.fastmath<afn>")
    erase_unused(dispatch.function)
    fold(dispatch.function)


class _OnlineSoftmax:
    def __init__(self, dispatch: Dispatch, attention: Attention, window: Window) -> None:
        self._config, self._attention, self._window = dispatch.config, attention, window
        ((self._key_step, self._head_step),) = self._config.serial_tiles
        self._visibility = Visibility(attention, window.starts, window.tile[attention.m])
        self._type, m = attention.total_type, attention.m
        self._rows = (*(axis for axis in attention.query_axes if axis != m), m)
        self._pairs = (*self._rows, attention.keys)
        self._results = (
            *(axis for axis in range(attention.keys) if axis not in (m, attention.n)),
            m,
            attention.n,
        )
        self._queries: Operand | None = None

    def result(self) -> Operand:
        attention, window = self._attention, self._window
        if attention.extents[attention.head].bounds[1] <= self._head_step:
            self._queries = self._query_tile(self._along_head(window, ZERO))
        starts = [(self._rows, attention.lowest_score), (self._rows, 0), (self._results, 0)]
        first, count = self._steps()
        _, total, sums = self._loop(
            count,
            [window.full(axes, self._type, number) for axes, number in starts],
            lambda step, state: self._step((first + step) * self._key_step, state),
        )
        whole = window.empty(attention.result.axes, self._type)
        given = {attention.total: total, attention.sums: sums}
        return window.computed(attention.result, attention.result.op.yielded[0], whole, given)

    def _steps(self) -> tuple[Index, Index]:
        """The first and how many: those with a visible key, unless the data make the hidden ones count."""
        attention, (first, count) = self._attention, self._visibility.steps(self._key_step)
        every, condition = (
            ceildiv(attention.extents[attention.keys], self._key_step),
            attention.needs_hidden_keys,
        )
        if condition is None or count == every:
            return first, count
        if (is_needed := self._window.uniform(attention.scores, condition)) is None:
            return ZERO, every
        return choose(attention.read(is_needed), ZERO, first), choose(attention.read(is_needed), every, count)

    def _step(self, first_key: Index, state: Tiles) -> Tiles:
        attention, (old_greatest, total, sums) = self._attention, state
        window = self._window.along(
            attention.keys, first_key, self._key_step, attention.extents[attention.keys]
        )
        products = self._products(window)
        scores = self._computed(
            window, attention.scores, attention.score, self._pairs, {attention.products: products}
        )
        scores = self._masked(window, products, scores)
        greatest = window.generic([scores], old_greatest, lambda each: arith.maxnumf(*each))

        def weight_of(score: Operand) -> Operand:
            given = {attention.scores: score, attention.greatest: greatest}
            return self._computed(
                window, attention.weights, attention.weights.op.yielded[0], score.loops, given
            )

        def scaled_down(tile: Operand) -> Operand:
            return window.generic(
                [tile, decay],
                window.empty(tile.loops, self._type),
                lambda e: arith.mulf(*e[:2], fastmath=contraction_flag()),
            )

        weights, decay = weight_of(scores), weight_of(old_greatest)
        total = window.generic([weights], scaled_down(total), lambda each: arith.addf(*each))
        operands = [self._rounded(window, weights), self._staged(window, attention.value)]
        return greatest, total, window.generic(operands, scaled_down(sums), _multiply_add)

    def _products(self, window: Window) -> Operand:
        def added(step: Index, total: Tiles) -> Tiles:
            part = self._along_head(window, step * self._head_step)
            operands = [self._queries or self._query_tile(part), self._staged(part, self._attention.key)]
            return [part.generic(operands, total[0], _multiply_add)]

        zeros = [window.full(self._pairs, self._type, 0)]
        count = ceildiv(self._attention.extents[self._attention.head], self._head_step)
        return (added(ZERO, zeros) if self._queries else self._loop(count, zeros, added))[0]

    def _masked(self, window: Window, products: Operand, scores: Operand) -> Operand:
        """Only the steps that cross the mask's border, or the end of the keys, pay for it."""
        attention = self._attention

        def hidden(elements: Sequence[ir.Value]) -> ir.Value:
            positions = window.positions(self._pairs)

            def value_of(variable: Variable) -> ir.Value:
                axis = attention.axis_of(variable)
                return variable.origin if axis is None else positions[axis]

            visible = IndexWriter(value_of).condition(attention.visible)
            filler = elements[1] if attention.hidden_score else constant(self._type, -math.inf)
            return arith.select(visible, elements[0], filler)

        def masked() -> ir.Value:
            sides, given = [scores], {attention.products: products}
            if value := attention.hidden_score:
                sides.append(self._computed(window, attention.scores, value, self._pairs, given))
            return _padded(
                window.generic(sides, window.empty(self._pairs, self._type), hidden), -math.inf
            ).value

        if attention.visible == 1 and window.sizes[attention.keys] == self._key_step:
            return scores
        is_clear = self._visibility.shows_all(window.starts[attention.keys], self._key_step)
        if is_clear == 0:
            return Operand(masked(), self._pairs)
        chosen = branch(IndexWriter().condition(is_clear), lambda: scores.value, masked, scores.value.type)
        return Operand(chosen, self._pairs)

    def _rounded(self, window: Window, weights: Operand) -> Operand:
        narrow, chains = self._attention.operand_type, INSTRUCTIONS[self._config.instruction or ""].chains
        output = window.empty(self._pairs, narrow, is_shared=not chains)
        return window.generic(
            [weights], output, lambda e: e[0] if narrow == self._type else arith.truncf(narrow, e[0])
        )

    def _query_tile(self, window: Window) -> Operand:
        """With a row for each query, however memory has them."""
        attention, is_held = self._attention, self._config.holds_queries
        query, spanned = attention.query, (attention.m, attention.head)
        output = window.empty((*query.axes[:-2], *spanned), attention.operand_type, is_shared=not is_held)
        tile = window.computed(query.part, query.side.value, output)
        return _padded(tile, 0) if is_held else tile

    def _staged(self, window: Window, factor: Factor) -> Operand:
        output = window.empty(factor.axes, self._attention.operand_type, is_shared=True)
        return window.computed(factor.part, factor.side.value, output)

    def _along_head(self, window: Window, start: Index) -> Window:
        head = self._attention.head
        return window.along(head, start, self._head_step, self._attention.extents[head])

    def _computed(
        self, window: Window, part: Part, value: ir.Value, axes: Loops, given: dict[Part, Operand]
    ) -> Operand:
        return window.computed(part, value, window.empty(axes, self._type), given)

    def _loop(self, count: Index, starts: Tiles, body: Callable[[Index, Tiles], Tiles]) -> Tiles:
        def as_tiles(values: Sequence[ir.Value]) -> Tiles:
            return [Operand(value, start.loops) for value, start in zip(values, starts, strict=True)]

        loop = scf.ForOp(*IndexWriter().all([ZERO, count, ONE]), [start.value for start in starts])
        with ir.InsertionPoint(loop.body):
            tiles = body(self._attention.read(loop.induction_variable), as_tiles(loop.inner_iter_args))
            scf.yield_([tile.value for tile in tiles])
        return as_tiles(loop.results)


def _multiply_add(elements: Sequence[ir.Value]) -> ir.Value:
    return multiplied_and_added(elements[:2], elements[2])


def _padded(tile: Operand, filler: float) -> Operand:
    tile.value.owner.attributes[attributes.PADDING] = ir.FloatAttr.get_f32(filler)
    return tile
