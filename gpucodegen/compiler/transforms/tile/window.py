"""Building linalg ops on one tile of a dispatch's axes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.attention import Part
from gpucodegen.compiler.analysis.bodies import inputs_behind, loops_behind
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.generic import Loops, Operand, build_generic, copy_body
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.reshape import empty, sliced
from gpucodegen.compiler.symbolic.conditions import minimum
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.tile.promote import shared_tile

Body = Callable[[Sequence[ir.Value]], ir.Value]


@dataclass(frozen=True)
class Window:
    """Operands here name the axis along each dimension, and not a loop of one op."""

    starts: Mapping[int, Index]
    sizes: Mapping[int, Index]  # Less than the tile at an edge.
    tile: Mapping[int, int]

    def along(self, axis: int, start: Index, step: int, extent: Index) -> "Window":
        size = Index.of(step) if extent.content % step == 0 else minimum(extent - start, Index.of(step))
        return replace(
            self,
            starts={**self.starts, axis: start},
            sizes={**self.sizes, axis: size},
            tile={**self.tile, axis: step},
        )

    def empty(self, axes: Loops, element: ir.Type, is_shared: bool = False) -> Operand:
        sizes = tuple(self.sizes[axis] for axis in axes)
        if is_shared:
            return Operand(shared_tile([self.tile[axis] for axis in axes], sizes, element), axes)
        return Operand(empty(sizes, element), axes)

    def full(self, axes: Loops, element: ir.Type, number: float) -> Operand:
        filled = linalg.fill(constant(element, number), outs=[self.empty(axes, element).value])
        attributes.put(filled.owner, attributes.TILE, [self.tile[axis] for axis in axes])
        return Operand(filled, axes)

    def generic(self, inputs: Sequence[Operand], output: Operand, body: Body) -> Operand:
        """It reduces along any axis that the output lacks."""
        axes = tuple(dict.fromkeys(axis for operand in (output, *inputs) for axis in operand.loops))
        *ins, out = (Operand(each.value, tuple(map(axes.index, each.loops))) for each in (*inputs, output))
        op = build_generic(len(axes), ins, [out], lambda elements: [body(elements)])
        attributes.put(op, attributes.TILE, [self.tile[axis] for axis in axes])
        return Operand(op.result, output.loops)

    def positions(self, axes: Loops) -> dict[int, ir.Value]:
        """In the body of an op whose output has these axes: where its element is in the whole dispatch."""
        own = (
            unknown(linalg.IndexOp(loop).result, (0, self.tile[axis] - 1)) for loop, axis in enumerate(axes)
        )
        return {axis: IndexWriter()(self.starts[axis] + index) for axis, index in zip(axes, own, strict=True)}

    def computed(
        self, part: Part, value: ir.Value, output: Operand, given: Mapping[Part, Operand] | None = None
    ) -> Operand:
        """The tile of a value in an untiled op's body. `given` has the tiles of other ops that it reads."""
        known = {each.op.op.result: tile for each, tile in (given or {}).items()}
        used = inputs_behind(part.op, [value])
        inputs = [known.get(part.op.inputs[n].value) or self._sliced(part, part.op.inputs[n]) for n in used]

        def body(elements: Sequence[ir.Value]) -> ir.Value:
            at = self.positions(output.loops)
            positions = {loop: at[axis] for loop, axis in enumerate(part.axes) if axis in at}
            return copy_body(part.op, dict(zip(used, elements, strict=False)), positions, [value])[0]

        return self.generic(inputs, output, body)

    def uniform(self, part: Part, value: ir.Value) -> ir.Value | None:
        """A value in an untiled op's body as a scalar, if it is the same all over the tile."""
        if any(self.tile.get(part.axes[loop]) != 1 for loop in loops_behind(part.op, value)):
            return None
        at = {
            loop: IndexWriter()(self.starts[axis])
            for loop, axis in enumerate(part.axes)
            if axis in self.starts
        }
        inputs = {n: part.op.inputs[n] for n in inputs_behind(part.op, [value])}
        elements = {
            n: tensor.extract(each.value, [at[loop] for loop in each.loops]) for n, each in inputs.items()
        }
        return copy_body(part.op, elements, at, [value])[0]

    def _sliced(self, part: Part, operand: Operand) -> Operand:
        axes = tuple(part.axes[loop] for loop in operand.loops)
        starts, sizes = ([values[axis] for axis in axes] for values in (self.starts, self.sizes))
        return Operand(sliced(operand.value, starts, sizes), axes)
