"""Choosing layouts. Matrix instructions fix theirs, and pass it on; the rest are coalesced."""

from mlir import ir

from gpucodegen.ir import attributes
from gpucodegen.ir.walk import body_of, name_of, producer, terminator
from gpucodegen.layouts.instructions import INSTRUCTIONS
from gpucodegen.layouts.layout import Layout, blocked
from gpucodegen.model.lowering import LoweringConfig
from gpucodegen.transforms.distribute.operands import instruction_of, interleaving
from gpucodegen.transforms.distribute.spreading import spread


class Layouts:
    def __init__(self, config: LoweringConfig) -> None:
        self._config = config
        self.threads = 1 if config.thread_tile else config.threads  # That take part in the ops at hand.
        self._anchored: dict[ir.Value, Layout | None] = {}

    def of(self, value: ir.Value) -> Layout:
        """The layout in which a tile is cheapest to have."""
        width, across = self._config.vector_width, self._config.threads_across
        anchored = self.anchor(value) if self.threads > 1 else None
        return anchored or spread(value.type.shape, self.threads, width, across)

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


def kept_dims(reduction: ir.OpView) -> list[int]:
    return [dim for dim in range(reduction.source.type.rank) if dim not in reduction.reduction_dims]
