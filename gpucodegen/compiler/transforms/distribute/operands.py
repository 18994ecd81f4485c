"""A vector.contract's instruction, the layouts that it needs, and how it gets its operands."""

import operator
from dataclasses import replace

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bytes_of, is_shared
from gpucodegen.compiler.ir.walk import backward_slice, name_of, ops_in, producer, terminator, users
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS, MatrixInstruction
from gpucodegen.compiler.layouts.layout import Digit, Layout
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.transforms.distribute.marks import CHAINED
from gpucodegen.formats.lowering import LoweringConfig
from gpucodegen.formats.target import Target

_K = 2  # The position of the reduction among a contraction's loops.


def require_contraction_form(op: ir.OpView, dispatch: Dispatch, target: Target) -> None:
    """A sum of products of two matrices, which the dispatch's instruction and warps cover exactly."""
    config = dispatch.config
    require(config.instruction and config.warps, op, "needs a pipeline for contractions")
    require(str(op.kind).endswith("<add>"), op, "must have the kind add")
    left, right, total = ([each.position for each in map_.value.results] for map_ in op.indexing_maps)
    is_product = (sorted(left), sorted(right), total) == ([0, _K], [1, _K], [0, 1])
    require(
        is_product,
        op,
        "must index its operands by (d0, d2) and (d1, d2), each in either order, and its sums by (d0, d1)",
    )
    instruction, warps = instruction_of(op, config), config.warps or ()
    dispatch.require_config(instruction.runs_on(target), f"an instruction that {target.name} has")
    operand, sums = (str(each.type.element_type) for each in (op.lhs, op.result))
    is_taken = instruction.takes(operand, sums) and operand == str(op.rhs.type.element_type)
    require(is_taken, op, f"must have types that {instruction.name} takes")
    sizes = [*op.result.type.shape, op.lhs.type.shape[left.index(_K)]]
    least = [*map(operator.mul, instruction.tile, warps), instruction.shape[-1]]
    is_free = (False, instruction.is_async and least[1] == instruction.tile[1], False)  # As wgmma's width is.
    fits = all(
        size % each == 0 and each.bit_count() == 1 and (size.bit_count() == 1 or is_any)
        for size, each, is_any in zip(sizes, least, is_free, strict=True)
    )
    require(
        fits,
        op,
        "must have powers of two as its sizes and its warps, with at least {} x {} x {}".format(*least),
    )


def require_plain_sums(contractions: list[ir.OpView]) -> None:
    """Their sums are not in ordinary registers until their loop has ended."""
    loop = contractions[0].operation.parent.opview
    for op in contractions if name_of(loop) == "scf.for" and loop.results else ():
        is_carried = set(loop.inner_iter_args) == {each.acc for each in contractions} and users(op.acc) == [
            op
        ]
        is_plain = is_carried and users(op.result) == [terminator(loop.body)]
        require(
            is_plain, op, "must add to all that its loop carries, and be the only op there that uses the sums"
        )


def first_products(dispatch: Dispatch) -> list[ir.OpView]:
    """Of attention's contractions, those that make scores. The others' left operands follow from them."""
    contractions = ops_in(dispatch.function, "vector.contract")
    if not dispatch.is_rescored:
        return contractions[:1]

    def has_weights(contraction: ir.OpView) -> bool:
        tile = contraction.lhs
        if is_in_shared_memory(tile):
            writes = (op for op in users(tile.owner.base) if name_of(op) == "vector.transfer_write")
            tile = next((op.valueToStore for op in writes), tile)
        return any(op in contractions for op in backward_slice([tile], contraction.operation.block))

    return [each for each in contractions if not has_weights(each)]


def instruction_of(contraction: ir.OpView, config: LoweringConfig) -> MatrixInstruction:
    instruction, role = INSTRUCTIONS[config.instruction or ""], _role(contraction)
    return instruction.chained(is_second=role == "sums") if role else instruction


def is_sliced(contraction: ir.OpView) -> bool:
    """Whether each warp has sums of its own, as slice_k leaves it."""
    return bool(contraction.result.type.rank == 3)


def accumulator_layout(contraction: ir.OpView, config: LoweringConfig) -> Layout:
    assert config.warps
    if is_sliced(contraction):
        warps, m, n = contraction.result.type.shape
        one = instruction_of(contraction, config).accumulator((m, n), (1, 1)).under_a_new_dimension()
        return replace(one, threads=(*one.threads, Digit(warps, 0)))
    shape, interleaved = contraction.result.type.shape, interleaving(contraction, config)
    return instruction_of(contraction, config).accumulator(shape, config.warps, interleaved)


def plain_accumulator_layout(tile: ir.VectorType, config: LoweringConfig) -> Layout | None:
    """That of a contraction with such a result and no interleaving, if there could be one."""
    if tile.rank != 2 or not (config.instruction and config.warps):
        return None
    return INSTRUCTIONS[config.instruction].accumulator(tile.shape, config.warps)


def left_layout(contraction: ir.OpView, config: LoweringConfig) -> Layout:
    """In which the instructions take a left operand that is held in registers."""
    assert config.instruction and config.warps
    return INSTRUCTIONS[config.instruction].left_operand(contraction.lhs.type.shape, config.warps[0])


def is_in_shared_memory(operand: ir.Value) -> bool:
    read = producer(operand, "vector.transfer_read")
    return read is not None and is_shared(read.base.type)


def is_k_first(contraction: ir.OpView, side: int) -> bool:
    """Whether that operand's tile has a row for each k."""
    return bool(contraction.indexing_maps[side].value.results[0].position == _K)


def has_ldmatrix(contraction: ir.OpView, side: int, instruction: MatrixInstruction) -> bool:
    """It transposes 16-bit elements only."""
    is_readable = bytes_of(contraction.lhs.type) == 2 or not is_k_first(contraction, side)
    return instruction.has_ldmatrix and is_readable and is_in_shared_memory(contraction.operands[side])


def interleaving(contraction: ir.OpView, config: LoweringConfig) -> tuple[int, int]:
    """Where plain loads must cross a tile's rows, one load should serve several instructions."""
    assert config.instruction and config.warps
    instruction, warps = INSTRUCTIONS[config.instruction], config.warps
    widest = config.vector_width * instruction.load_bytes // ACCESS_BYTES

    def along(side: int) -> int:
        if not instruction.fragments or has_ldmatrix(contraction, side, instruction):
            return 1
        repeats: int = contraction.result.type.shape[side] // warps[side] // instruction.tile[side]
        # Attention's sums leave RDNA no room for a wide load as well as the operands that it is turned into.
        most = widest // 2 if _role(contraction) and instruction.holds_operands_twice else widest
        return min(repeats, most) if is_k_first(contraction, side) else 1

    # Scores must stay where the next product expects them.
    return (1, 1) if _role(contraction) == "scores" else (along(0), along(1))


def _role(contraction: ir.OpView) -> str | None:
    is_chained = CHAINED in contraction.attributes
    return str(attributes.get(contraction, CHAINED)) if is_chained else None
