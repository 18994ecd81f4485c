"""The gpu dialect's ids, barriers and shuffles, in the vendor's terms."""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import ops_in, producer, replace
from gpucodegen.compiler.targets.lowering import Lowering
from gpucodegen.formats.target import Target


def lower_ids(kernel: ir.OpView, target: Target, lowering: Lowering) -> None:
    """Each id carries its range, from which LLVM drops masks and narrows arithmetic."""
    launch = attributes.get(kernel, attributes.LAUNCH)
    limits = target.grid_limit(launch["block"][0])
    grid = [
        size if isinstance(size, int) else most for size, most in zip(launch["grid"], limits, strict=True)
    ]
    kinds = (
        ("gpu.thread_id", lowering.thread_id, launch["block"]),
        ("gpu.block_id", lowering.block_id, grid),
    )
    for name, read_id, counts in kinds:
        for op in ops_in(kernel, name):
            axis, count = next(
                (axis, count)
                for axis, count in zip("xyz", counts, strict=True)
                if op.dimension == ir.Attribute.parse(f"#gpu<dim {axis}>")
            )
            with ir.InsertionPoint(op), op.location:
                replace(op, arith.index_castui(op.result.type, read_id(axis, _below(count))))


def lower_barriers(kernel: ir.OpView, lowering: Lowering, orders_global_memory: bool) -> None:
    for op in ops_in(kernel, "gpu.barrier"):
        with ir.InsertionPoint(op), op.location:
            lowering.barrier(orders_global_memory)
            replace(op)


def lower_shuffles(kernel: ir.OpView, target: Target, lowering: Lowering) -> None:
    for op in ops_in(kernel, "gpu.shuffle"):
        value, mask, width = op.operands
        lanes = producer(width, "arith.constant")
        whole_warp = lanes is not None and lanes.literal_value == target.warp_size
        is_xor = op.mode == ir.Attribute.parse("#gpu<shuffle_mode xor>")
        if not (whole_warp and is_xor and value.type == mask.type):
            raise error_at(op, f"gpu.shuffle must be an xor of i32 values over {target.warp_size} lanes")
        with ir.InsertionPoint(op), op.location:
            valid = arith.constant(op.valid.type, 1)
            replace(op, lowering.shuffle_xor(value, mask), valid)


def _below(count: int) -> ir.Attribute:
    """An empty grid launches nothing, and LLVM has no use for an empty range."""
    return ir.Attribute.parse(f"#llvm.constant_range<i32, 0, {max(count, 1)}>")
