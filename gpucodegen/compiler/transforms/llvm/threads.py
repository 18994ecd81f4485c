"""Lowering the gpu dialect's ids, barriers and shuffles to the vendor's intrinsics.

    gpu.thread_id x   ->   nvvm.read.ptx.sreg.tid.x range <i32, 0, 256>

Needs a `gcg.launch`, and each shuffle to be an xor of i32 values over a whole warp.
"""

from mlir import ir
from mlir.dialects import arith, gpu

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.targets.lowering import Lowering, lowering_for
from gpucodegen.compiler.targets.nvidia.lowering import grid_size
from gpucodegen.compiler.transforms.llvm.kernels import axis_of, shuffled
from gpucodegen.formats.target import Target


def lower_threads(kernel: ir.OpView, target: Target) -> None:
    """Lower ids and shuffles to the vendor's intrinsics."""
    _lower_ids(kernel, target, lowering_for(target))
    _lower_shuffles(kernel, target, lowering_for(target))


def _lower_ids(kernel: ir.OpView, target: Target, lowering: Lowering) -> None:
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
    for op in ops_in(kernel, "gpu.grid_dim"):
        require(target.vendor == "nvidia", op, "is for NVIDIA's chips only")
        with before(op):
            size = grid_size("xyz"[axis_of(op)], _below(grid[axis_of(op)] + 1))
            replace(op, arith.index_castui(op.result.type, size))
    for op in ops_in(kernel, "gpu.cluster_block_id"):  # Clusters lie along x.
        with before(op):
            size = arith.constant(op.result.type, launch.get("cluster", 1) if axis_of(op) == 0 else 1)
            replace(op, arith.remui(gpu.block_id(op.dimension), size))
    for name, read_id, counts in kinds:
        for op in ops_in(kernel, name):
            axis = axis_of(op)
            with before(op):
                replace(op, arith.index_castui(op.result.type, read_id("xyz"[axis], _below(counts[axis]))))


def lower_barriers(kernel: ir.OpView, lowering: Lowering, orders_global_memory: bool) -> None:
    for op in ops_in(kernel, "gpu.barrier"):
        with before(op):
            lowering.barrier(orders_global_memory)
            replace(op)


def _lower_shuffles(kernel: ir.OpView, target: Target, lowering: Lowering) -> None:
    for op in ops_in(kernel, "gpu.shuffle"):
        value, mask = shuffled(op, target)
        require(value.type == mask.type, op, "must move i32 values")
        with before(op):
            valid = arith.constant(op.valid.type, 1)
            replace(op, lowering.shuffle_xor(value, mask), valid)


def _below(count: int) -> ir.Attribute:
    """An empty grid launches nothing, and LLVM has no use for an empty range."""
    return ir.Attribute.parse(f"#llvm.constant_range<i32, 0, {max(count, 1) - (count >> 31 << 32)}>")
