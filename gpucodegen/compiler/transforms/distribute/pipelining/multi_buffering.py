"""An operand's tiles in shared memory: a slot for each stage."""

import math

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate_tiles


class Ring:
    def __init__(self, dispatch: Dispatch, tile: ir.VectorType) -> None:
        self.tile = tile
        self.buffer = allocate_tiles(dispatch, [dispatch.config.stages, *tile.shape], tile.element_type)
        self.tile_bytes: int = math.prod(tile.shape) * bytes_of(tile)
        self._last_two = ir.AffineMap.get_minor_identity(3, 2)

    def read(self, slot: Index) -> ir.Value:
        corner, padding = IndexWriter().all([slot, ZERO, ZERO]), constant(self.tile.element_type, 0)
        return vector.transfer_read(self.tile, self.buffer, corner, self._last_two, padding, [True, True])

    def write(self, slot: Index, tile: ir.Value, is_async: bool = False) -> None:
        corner = IndexWriter().all([slot, ZERO, ZERO])
        write = vector.TransferWriteOp(None, tile, self.buffer, corner, self._last_two, [True, True])
        if is_async:
            attributes.mark(write, attributes.ASYNC)
