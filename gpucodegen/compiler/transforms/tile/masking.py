"""A mask by position, in a loop over steps of keys: which steps a tile takes, and which of those it masks."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.visibility import Mask, Visibility
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import branch, constant
from gpucodegen.compiler.ir.generic import Loops, Operand
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.symbolic.conditions import choose
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ZERO, Index, Variable
from gpucodegen.compiler.transforms.tile.tile_builder import Known, TileBuilder


class Masking:
    def __init__(self, mask: Mask, workgroup: TileBuilder, step: int) -> None:
        self._mask, self._work, self._workgroup, self._step = mask, mask.work, workgroup, step
        self._lengths = {each: workgroup.uniform(mask.scores, each.origin) for each in mask.lengths}
        lengths = {variable: unknown(value) for variable, value in self._lengths.items()}
        self._visibility = Visibility(mask, workgroup.starts, workgroup.tile[mask.work.m], lengths)
        self.every_step = ZERO, ceildiv(mask.work.extents[mask.work.keys], step)

    def steps(self) -> tuple[Index, Index]:
        """The first and how many: those with a visible key, unless the hidden ones may count."""
        (first, count), (_, every) = self._visibility.steps(self._step), self.every_step
        if (condition := self._mask.needs_hidden_keys) is None or count == every:
            return first, count
        if (is_needed := self._workgroup.uniform(self._mask.scores, condition)) is None:
            return self.every_step
        needed = self._work.read(is_needed)
        return choose(needed, ZERO, first), choose(needed, every, count)

    def scores(self, builder: TileBuilder, pairs: Loops, known: Known) -> Operand:
        """Only the steps that cross the mask's border, or the end of the keys, pay for masking."""
        mask, keys = self._mask, self._work.keys
        scores, type_ = builder.computed(mask.scores, mask.shown_score, pairs, known), mask.shown_score.type

        def chosen(elements: Sequence[ir.Value]) -> ir.Value:
            positions = builder.positions(pairs)

            def value_of(variable: Variable) -> ir.Value:
                axis = mask.axis_of(variable)
                return self._lengths.get(variable, variable.origin) if axis is None else positions[axis]

            visible = IndexWriter(value_of).condition(mask.visible)
            filler = elements[1] if mask.hidden_score else constant(type_, mask.filler)
            return arith.select(visible, elements[0], filler)

        def masked() -> ir.Value:
            sides = [scores]
            if hidden := mask.hidden_score:
                sides.append(builder.computed(mask.scores, hidden, pairs, known.copy()))
            return padded(builder.generic(sides, builder.empty(pairs, type_), chosen), mask.filler).value

        if mask.visible == 1 and builder.sizes[keys] == self._step:
            return scores
        is_clear = self._visibility.shows_all(builder.starts[keys], self._step)
        if is_clear == 0:
            return Operand(masked(), pairs)
        condition = IndexWriter().condition(is_clear)
        return Operand(branch(condition, lambda: scores.value, masked, scores.value.type), pairs)


def padded(tile: Operand, filler: float) -> Operand:
    tile.value.owner.attributes[attributes.PADDING] = ir.FloatAttr.get_f32(filler)
    return tile
