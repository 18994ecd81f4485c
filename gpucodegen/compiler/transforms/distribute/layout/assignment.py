"""Choosing layouts. Matrix instructions fix theirs, and pass it on; the rest are coalesced."""

import math
from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require, unsupported
from gpucodegen.compiler.ir.walk import body_of, name_of, producer, terminator
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Layout, blocked
from gpucodegen.compiler.transforms.distribute.layout.coalesced import spread
from gpucodegen.compiler.transforms.distribute.operands import instruction_of, interleaving
from gpucodegen.formats.lowering import LoweringConfig


class Layouts:
    def __init__(self, config: LoweringConfig) -> None:
        self._config = config
        self.threads = 1 if config.thread_tile else config.threads  # That take part in the ops at hand.
        self._anchored: dict[ir.Value, Layout | None] = {}

    def of(self, value: ir.Value) -> Layout:
        """The layout in which a tile is cheapest to have."""
        width, across = self._config.vector_width, self._config.threads_across
        anchored = self.anchor(value) if self.threads > 1 else None
        layout = anchored or spread(value.type.shape, self.threads, width, across)
        if not _covers(layout, value.type.shape, self.threads):
            need = f"has a {value.type} that {self.threads} threads cannot share evenly in runs of {width}"
            raise unsupported(producer(value) or value.owner.owner, need)
        return layout

    def fix(self, value: ir.Value, layout: Layout) -> None:
        self._anchored[value] = layout

    def anchor(self, value: ir.Value) -> Layout | None:
        """The layout that it gets from a tile in registers, if it is computed from one."""
        if value not in self._anchored:
            op = producer(value) if isinstance(value.type, ir.VectorType) else None
            self._anchored[value] = self._inherited(op, value) if op else None
        return self._anchored[value]

    def _inherited(self, op: ir.OpView, value: ir.Value) -> Layout | None:
        match name_of(op):
            case "vector.contract":
                assert self._config.warps
                interleaved = interleaving(op, self._config)
                return instruction_of(op, self._config).accumulator(
                    value.type.shape, self._config.warps, interleaved
                )
            case _ if attributes.OPERAND in op.attributes:
                assert self._config.instruction and self._config.warps
                return INSTRUCTIONS[self._config.instruction].left_operand(
                    value.type.shape, self._config.warps[0]
                )
            case "vector.transfer_read" if attributes.BLOCKS in op.attributes:
                is_square = value.type.rank == 2 and min(value.type.shape) >= self._config.vector_width
                require(is_square, op, "must read a matrix with sides of at least the vector_width")
                return blocked(value.type.shape, self.threads, self._config.vector_width)
            case "vector.multi_reduction":
                return self.of(op.source).keeping(kept_dims(op))
            case "vector.transpose":
                source = self.anchor(op.vector)
                return source and source.keeping(list(op.permutation))
            case "scf.for" | "scf.if":
                return self.of(terminator(body_of(op)).operands[ir.OpResult(value).result_number])
            case name if name.startswith(("arith.", "math.", "vector.gather")):
                return next(filter(None, map(self.anchor, op.operands)), None)
        return None


def _covers(layout: Layout, shape: Sequence[int], threads: int) -> bool:
    """Whether each element is held, and by a thread that the bits of its number tell."""
    digits = (*layout.registers, *layout.threads)
    sizes = [math.prod(digit.size for digit in digits if digit.dim == dim) for dim in range(len(shape))]
    return sizes == list(shape) and layout.thread_count == threads and threads.bit_count() == 1


def kept_dims(reduction: ir.OpView) -> list[int]:
    return [dim for dim in range(reduction.source.type.rank) if dim not in reduction.reduction_dims]
