"""Building linalg ops on one tile of a dispatch's axes, with bodies cloned from its untiled ops."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.attention_ops import Part
from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.generic import Loops, Operand, build_generic, copy_body
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import required
from gpucodegen.compiler.ir.reshape import empty, sliced
from gpucodegen.compiler.ir.walk import producer, recomputed
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.tile.nests import part_of
from gpucodegen.compiler.transforms.tile.promote import shared_tile

Body = Callable[[Sequence[ir.Value]], ir.Value]
Known = dict[Part, Operand]  # The tiles of the ops that have been built.


@dataclass(frozen=True)
class TileBuilder:
    """Operands here name the axis along each dimension, and not a loop of one op."""

    starts: Mapping[int, Index]
    sizes: Mapping[int, Index]  # Less than the tile at an edge.
    tile: Mapping[int, int]

    @staticmethod
    def of_root(root: Part, read: IndexReader, tile: Sequence[int]) -> "TileBuilder":
        """For the tile that the root reads."""
        starts, sizes = dict[int, Index](), dict[int, Index]()
        need = "must read slices of the other ops, as root_to_workgroups leaves it"
        for number, source in root.sources.items():
            op = required(producer(root.op.inputs[number].value, "tensor.extract_slice"), root.op.op, need)
            starts.update(zip(source.kept, read.mixed(op.static_offsets, op.offsets), strict=True))
            sizes.update(zip(source.kept, read.mixed(op.static_sizes, op.sizes), strict=True))
        return TileBuilder(starts, sizes, dict(enumerate(tile)))

    def feed(self, root: Part, known: Known) -> None:
        """Have the root read tiles in place of those slices."""
        for number, source in root.sources.items():
            tile = self.result(source, source.kept, known)
            if tile.loops != source.kept:
                output = self.empty(source.kept, tile.value.type.element_type)
                tile = self.generic([tile], output, lambda elements: elements[0])
            root.op.op.operands[number] = tile.value

    def along(self, axis: int, number: Index, step: int, extent: Index) -> "TileBuilder":
        """For the step of that number along one more axis."""
        start = number * step
        sizes = {**self.sizes, axis: part_of(extent, start, step)}
        return TileBuilder({**self.starts, axis: start}, sizes, {**self.tile, axis: step})

    def empty(self, axes: Loops, element: ir.Type, is_shared: bool = False) -> Operand:
        sizes = tuple(self.sizes[axis] for axis in axes)
        if is_shared:
            return Operand(shared_tile([self.tile[axis] for axis in axes], sizes, element), axes)
        return Operand(empty(sizes, element), axes)

    def full(self, axes: Loops, scalar: ir.Value) -> Operand:
        filled = linalg.fill(scalar, outs=[self.empty(axes, scalar.type).value])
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
        self, part: Part, value: ir.Value, axes: Loops, known: Known, is_shared: bool = False
    ) -> Operand:
        """The tile of a value in an op's body. The ops that it needs are built first, and become known."""
        used = inputs_behind(part.op, [value])
        inputs = [self._input(part, number, axes, known) for number in used]

        def body(elements: Sequence[ir.Value]) -> ir.Value:
            at = self.positions(axes)
            positions = {loop: at[axis] for loop, axis in enumerate(part.axes) if axis in at}
            return copy_body(part.op, dict(zip(used, elements, strict=False)), positions, [value])[0]

        with part.op.op.location:
            return self.generic(inputs, self.empty(axes, value.type, is_shared), body)

    def result(self, part: Part, order: Loops, known: Known) -> Operand:
        """The tile of an op's result. One that has yet to be built has its axes in that order."""
        if part not in known:
            axes = tuple(axis for axis in order if axis in part.axes)
            known[part] = self.computed(part, part.op.yielded[0], axes, known)
        return known[part]

    def reduced(self, part: Part, tiles: Mapping[ir.Value, Operand], start: Operand) -> Operand:
        """A step of a reduction, from the tiles of the values in its body that it combines or multiplies."""
        given = (*tiles, part.op.body.arguments[len(part.op.inputs)])

        def body(elements: Sequence[ir.Value]) -> ir.Value:
            return recomputed(part.op.yielded[0], dict(zip(given, elements, strict=True)))

        with part.op.op.location:
            return self.generic(list(tiles.values()), start, body)

    def uniform(self, part: Part, value: ir.Value) -> ir.Value | None:
        """A value in an op's body as a scalar, if it comes from memory and is the same all over the tile."""
        if part.behind(value) or any(self.tile.get(axis) != 1 for axis in part.axes_behind(value)):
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

    def _input(self, part: Part, number: int, order: Loops, known: Known) -> Operand:
        if number in part.sources:
            return self.result(part.sources[number], order, known)
        operand = part.op.inputs[number]
        axes = tuple(part.axes[loop] for loop in operand.loops)
        starts, sizes = ([values[axis] for axis in axes] for values in (self.starts, self.sizes))
        return Operand(sliced(operand.value, starts, sizes), axes)
