"""Choosing layouts. Matrix instructions fix theirs, and pass it on; the rest are coalesced."""

from mlir import ir

from gpucodegen.ir import attributes
from gpucodegen.ir.types import bytes_of
from gpucodegen.ir.walk import name_of, producer, terminator
from gpucodegen.layouts.instructions import INSTRUCTIONS, MatrixInstruction
from gpucodegen.layouts.layout import Layout, blocked
from gpucodegen.model.lowering import LoweringConfig
from gpucodegen.transforms.distribute.spreading import spread

_K = 2  # The position of the reduction among a contraction's loops.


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
                assert self._config.instruction and self._config.warps
                instruction = INSTRUCTIONS[self._config.instruction]
                return instruction.accumulator(
                    value.type.shape, self._config.warps, interleaving(op, self._config)
                )
            case "vector.transfer_read" if attributes.BLOCKS in op.attributes:
                return blocked(value.type.shape, self.threads, self._config.vector_width)
            case "vector.multi_reduction":
                return self.of(op.source).keeping(kept_dims(op))
            case "vector.transpose":
                source = self.anchor(op.vector)
                return source and source.keeping(list(op.permutation))
            case "scf.for":
                return self.of(terminator(op.body).operands[ir.OpResult(value).result_number])
            case name if name.startswith(("arith.", "math.", "vector.gather")):
                return next(filter(None, map(self.anchor, op.operands)), None)
        return None


def is_k_first(contraction: ir.OpView, side: int) -> bool:
    """Whether that operand's tile has a row for each k."""
    return bool(contraction.indexing_maps[side].value.results[0].position == _K)


def has_ldmatrix(contraction: ir.OpView, side: int, instruction: MatrixInstruction) -> bool:
    """It transposes 16-bit elements only."""
    is_transposable = bytes_of(contraction.lhs.type) == 2
    return instruction.unit.startswith("mma_sync") and (is_transposable or not is_k_first(contraction, side))


def interleaving(contraction: ir.OpView, config: LoweringConfig) -> tuple[int, int]:
    """Where plain loads must cross a tile's rows, one load should serve several instructions."""
    assert config.instruction and config.warps
    instruction, warps = INSTRUCTIONS[config.instruction], config.warps
    # CDNA serves 16-byte loads to lanes of different rows together, and the swizzle does not part those.
    widest = config.vector_width // (2 if instruction.unit.startswith("mfma") else 1)

    def along(side: int) -> int:
        if not instruction.fragments or has_ldmatrix(contraction, side, instruction):
            return 1
        repeats: int = contraction.result.type.shape[side] // warps[side] // instruction.tile[side]
        return min(repeats, widest) if is_k_first(contraction, side) else 1

    return along(0), along(1)


def kept_dims(reduction: ir.OpView) -> list[int]:
    return [dim for dim in range(reduction.source.type.rank) if dim not in reduction.reduction_dims]
