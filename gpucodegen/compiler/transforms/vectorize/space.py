"""A tile's iteration space, and vectors over parts of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import create, index_constant
from gpucodegen.compiler.ir.generic import Generic, Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import element_of, integer, vector_of
from gpucodegen.compiler.symbolic.shapes import Shape


@dataclass(frozen=True)
class LoopVector:
    """A vector with a dimension for each of `loops`; a scalar if there is none."""

    value: ir.Value
    loops: Loops


@dataclass(frozen=True)
class Space:
    tile: Sequence[int]
    extents: Shape  # Less than the tile at an edge.
    order: Loops  # The loops that a tile takes more than one step of, with the contiguous one last.

    @classmethod
    def of(cls, op: Generic, read: IndexReader, order: Sequence[int]) -> "Space":
        """`order` has all the loops that the op's vectors may span."""
        tile, extents = tile_of(op), op.extents(read)
        for loop, (size, extent) in enumerate(zip(tile, extents, strict=True)):
            fits = extent.bounds[1] <= size and (size > 1 or extent.bounds[1] == 1)
            require(
                fits, op.op, f"must have a loop {loop} that is known to fit its {attributes.TILE} of {size}"
            )
        return cls(tile, extents, tuple(loop for loop in order if tile[loop] > 1))

    def wide(self, loops: Loops) -> Loops:
        return tuple(loop for loop in loops if loop in self.order)

    def shape(self, loops: Loops) -> list[int]:
        return [self.tile[loop] for loop in loops]

    def position(self, loop: int) -> LoopVector:
        if loop not in self.order:
            return LoopVector(index_constant(0), ())
        return LoopVector(vector.step(vector_of([self.tile[loop]], ir.IndexType.get())), (loop,))

    def mask(self, loops: Loops) -> LoopVector | None:
        """Which elements are inside the tensor, unless all always are."""
        if all(self.extents[loop] == self.tile[loop] for loop in loops):
            return None
        sizes = IndexWriter().all([self.extents[loop] for loop in loops])
        return LoopVector(vector.create_mask(vector_of(self.shape(loops), integer(1)), sizes), loops)

    def spanned(self, operands: Sequence[LoopVector]) -> Loops:
        return tuple(loop for loop in self.order if any(loop in operand.loops for operand in operands))

    def together(self, operands: Sequence[LoopVector]) -> tuple[Loops, list[ir.Value]]:
        """The operands, all broadcast over the loops that any of them is."""
        loops = self.spanned(operands)
        return loops, [self.along(operand, loops) for operand in operands]

    def apply(self, name: str, *operands: LoopVector) -> LoopVector:
        """An elementwise op whose result has the type of its last operand."""
        loops, values = self.together(operands)
        return LoopVector(create(name, values, values[-1].type), loops)

    def along(self, source: LoopVector, loops: Loops) -> ir.Value:
        value, element = source.value, element_of(source.value.type)
        present = (*(loop for loop in loops if loop not in source.loops), *source.loops)
        if present != source.loops:
            value = vector.broadcast(vector_of(self.shape(present), element), value)
        if present != loops:
            value = vector.transpose(
                vector_of(self.shape(loops), element), value, list(map(present.index, loops))
            )
        return value


def tile_of(op: Generic) -> list[int]:
    tile = attributes.get(op.op, attributes.TILE) if attributes.TILE in op.op.attributes else None
    is_whole = isinstance(tile, list) and len(tile) == op.rank and all(size > 0 for size in tile)
    require(is_whole, op.op, f"must have a {attributes.TILE} with a positive size for each loop")
    return list(tile or ())
