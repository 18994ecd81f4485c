"""How a vector.contract's instructions get their operands."""

from mlir import ir

from gpucodegen.ir import attributes
from gpucodegen.ir.types import bytes_of, is_shared
from gpucodegen.ir.walk import producer
from gpucodegen.layouts.instructions import INSTRUCTIONS, MatrixInstruction
from gpucodegen.model.lowering import LoweringConfig

_K = 2  # The position of the reduction among a contraction's loops.


def instruction_of(contraction: ir.OpView, config: LoweringConfig) -> MatrixInstruction:
    instruction, role = INSTRUCTIONS[config.instruction or ""], _role(contraction)
    return instruction.chained(is_second=role == "sums") if role else instruction


def is_staged(operand: ir.Value) -> bool:
    read = producer(operand, "vector.transfer_read")
    return read is not None and is_shared(read.base.type)


def is_k_first(contraction: ir.OpView, side: int) -> bool:
    """Whether that operand's tile has a row for each k."""
    return bool(contraction.indexing_maps[side].value.results[0].position == _K)


def has_ldmatrix(contraction: ir.OpView, side: int, instruction: MatrixInstruction) -> bool:
    """It transposes 16-bit elements only."""
    is_readable = bytes_of(contraction.lhs.type) == 2 or not is_k_first(contraction, side)
    return instruction.unit.startswith("mma_sync") and is_readable and is_staged(contraction.operands[side])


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

    # Scores must stay where the next product expects them.
    return (1, 1) if _role(contraction) == "scores" else (along(0), along(1))


def _role(contraction: ir.OpView) -> str | None:
    is_chained = attributes.CHAINED in contraction.attributes
    return str(attributes.get(contraction, attributes.CHAINED)) if is_chained else None
