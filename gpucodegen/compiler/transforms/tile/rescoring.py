"""Flash attention's backward pass: one loop over steps, each of which computes its scores and adds them up.

    s  = k . q                             for each step of queries, carrying dv and dk:
    dp = v . do                              s = k . q[step]; dp = v . do[step]
    dv = sum(f(s) * do)             ->       dv += f(s) * do[step]
    dk = sum(g(s, dp) * q)                   dk += g(s, dp) * q[step]

A step loads each matrix once, however many products take it. Steps that a mask by position hides are skipped.
Needs the form of analysis/rescoring.py, a root that root_to_workgroups has tiled, and tiles of whole heads.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.attention import Factor, Misfit
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.rescoring import Rescoring, Sum
from gpucodegen.compiler.analysis.visibility import Mask
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.generic import Loops, Operand
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.conditions import maximum, minimum
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.tile.masking import Masking, padded
from gpucodegen.compiler.transforms.tile.nests import Tensors, for_nest
from gpucodegen.compiler.transforms.tile.tile_builder import Known, TileBuilder
from gpucodegen.formats.lowering import LoweringConfig


def to_rescoring_loop(dispatch: Dispatch) -> None:
    """Take a gradient of attention in steps, each of which computes its own scores."""
    require(dispatch.is_rescored, dispatch.function, f"must have {attributes.RESCORED} for its pipeline")
    try:
        work = Rescoring(dispatch)
    except Misfit as misfit:
        raise unsupported(misfit.op, f"{misfit.need}, for its pipeline; edit 0-import.mlir instead") from None
    config = dispatch.config
    dispatch.require_config(list(map(len, config.serial_tiles)) == [2], "serial_tiles of two sizes")
    width = config.serial_tiles[0][1]
    covers = all(work.extents[axis].bounds[1] <= width for axis in work.widths)
    is_square = work.n < 0 or config.workgroup_tile[work.n : work.n + 1] == (width,)
    dispatch.require_config(
        covers and is_square, "one size for the heads and the columns, which covers them,"
    )
    for op in (op for each in work.sums for op in ops_in(each.weights.op.op, "math.exp2")):
        op.attributes["fastmath"] = ir.Attribute.parse("#arith.fastmath<afn>")  # As in the online softmax.
    with ir.InsertionPoint(work.root.op.op), work.sums[0].part.op.op.location:
        workgroup = TileBuilder.of_root(work.root, work.read, config.workgroup_tile)
        workgroup.feed(work.root, _StepLoop(work, workgroup, config).results())
    erase_unused(dispatch.function)
    fold(dispatch.function)


class _StepLoop:
    def __init__(self, work: Rescoring, workgroup: TileBuilder, config: LoweringConfig) -> None:
        ((self._step, width),) = config.serial_tiles
        for head in (each.part.axes[-1] for each in work.products):
            workgroup = workgroup.along(head, ZERO, width, work.extents[head])
        self._work, self._workgroup, self._config = work, workgroup, config
        self._masks = [Masking(Mask(work, s.weights, s.ignored), workgroup, self._step) for s in work.sums]
        self._pairs = self._in_order(work.products[0].part.kept)
        self._residents = [self._resident(each.resident) for each in work.products]

    def results(self) -> Known:
        work, (first, count) = self._work, self._steps()
        starts = [self._workgroup.full(self._in_order(each.part.kept), each.part.start) for each in work.sums]

        def step(at: Point, tensors: Tensors) -> Tensors:
            builder = self._workgroup.along(work.keys, first + at[0], self._step, work.extents[work.keys])
            return self._added(builder, [Operand(each, starts[0].loops) for each in tensors])

        totals = for_nest([count], [each.value for each in starts], step)
        return {each.part: Operand(t, starts[0].loops) for each, t in zip(work.sums, totals, strict=True)}

    def _steps(self) -> tuple[Index, Index]:
        """The first and how many, of those that any sum needs."""
        (first, count), *others = dict.fromkeys(mask.steps() for mask in self._masks)
        for other, more in others:
            first, count = minimum(first, other), maximum(first + count, other + more) - minimum(first, other)
        return first, count

    def _added(self, builder: TileBuilder, totals: list[Operand]) -> Tensors:
        work, streams = self._work, self._work.streams
        tiles = {
            each: builder.computed(each.part, each.side.value, each.axes, {}, is_shared=True)
            for each in dict.fromkeys(streams.values())
        }

        def loaded(factor: Factor) -> Operand:
            return Operand(tiles[streams[factor]].value, factor.axes)

        known: Known = {}
        for product, resident in zip(work.products, self._residents, strict=True):
            part, streamed = product.part, product.streamed
            factors = {product.resident.side.value: resident, streamed.side.value: loaded(streamed)}
            known[part] = builder.reduced(part, factors, builder.full(self._pairs, part.start))
        for each, mask in zip(work.sums, self._masks, strict=True):
            known[each.weights] = mask.scores(builder, self._pairs, known)
        terms = [[self._term(builder, each, term, known) for term in each.terms] for each in work.sums]
        for number, each in enumerate(work.sums):
            for tile in terms[number]:
                totals[number] = (
                    builder.generic([tile, loaded(each.value)], totals[number], _multiply_add)
                    if each.value
                    else builder.reduced(each.part, {each.terms[0]: tile}, totals[number])
                )
        return [each.value for each in totals]

    def _term(self, builder: TileBuilder, owner: Sum, term: ir.Value, known: Known) -> Operand:
        """Some instructions take no operand from the accumulators of another."""
        is_shared = owner.value is not None and not INSTRUCTIONS[self._config.instruction or ""].chains
        if owner.part.source_of(term) and not is_shared:
            return known[owner.weights]
        return builder.computed(owner.part, term, self._pairs, known, is_shared)

    def _resident(self, factor: Factor) -> Operand:
        is_held, axes = self._config.holds_queries, (*factor.axes[:-2], self._work.m, factor.part.axes[-1])
        tile = self._workgroup.computed(factor.part, factor.side.value, axes, {}, not is_held)
        return padded(tile, 0) if is_held else tile

    def _in_order(self, axes: Loops) -> Loops:
        """A matrix's rows and then its columns come last."""
        places = {self._work.m: 1, self._work.n: 2, self._work.keys: 2}
        return tuple(sorted(axes, key=lambda axis: (places.get(axis, 0), axis)))


def _multiply_add(elements: Sequence[ir.Value]) -> ir.Value:
    *sides, total = elements
    wide = (each if each.type == total.type else arith.extf(total.type, each) for each in sides)
    return arith.addf(total, arith.mulf(*wide, fastmath=contraction_flag()))
