"""Lowering the gpu dialect's ids, barriers and shuffles to Vulkan's.

    gpu.thread_id x   ->   element 0 of the built-in LocalInvocationId

Needs each shuffle to be an xor over a whole warp.
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.types import integer, vector_of
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.targets.vulkan.matrices import MULTIPLY_ADD
from gpucodegen.compiler.targets.vulkan.memory_model import MemoryModel
from gpucodegen.compiler.targets.vulkan.ops import emit, enum, global_variable, pointer
from gpucodegen.compiler.transforms.llvm.elements import elements_of
from gpucodegen.compiler.transforms.llvm.kernels import axis_of, shuffled
from gpucodegen.formats.target import Target

_BUILT_INS = {"gpu.thread_id": "LocalInvocationId", "gpu.block_id": "WorkgroupId"}


def lower_ids(kernel: ir.OpView) -> None:
    triple = vector_of([3], integer(32))
    for name, built_in in _BUILT_INS.items():
        for op in ops_in(kernel, name):
            marked = ir.StringAttr.get(built_in)
            address = global_variable(kernel, f"__{built_in}", pointer(triple, "Input"), built_in=marked)
            with before(op):
                number = elements_of(emit("Load", triple, address))[axis_of(op)]
                replace(op, arith.index_castui(op.result.type, number))


def lower_barriers(kernel: ir.OpView, model: MemoryModel, orders_global_memory: bool) -> None:
    for op in ops_in(kernel, "gpu.barrier"):
        with before(op):
            model.barrier(orders_global_memory)
            replace(op)


def lower_shuffles(kernel: ir.OpView, target: Target) -> None:
    """An xor stays within a warp, so a subgroup may be any number of warps. The launch is told the least."""
    shuffles = ops_in(kernel, "gpu.shuffle")
    for op in shuffles:
        value, mask = shuffled(op, target)
        with before(op):
            scope = enum("scope", "Subgroup")
            moved = emit("GroupNonUniformShuffleXor", value.type, value, mask, execution_scope=scope)
            replace(op, moved, arith.constant(op.valid.type, 1))
    if shuffles or ops_in(kernel, MULTIPLY_ADD):
        launch = attributes.get(kernel, attributes.LAUNCH)
        attributes.put(kernel, attributes.LAUNCH, launch | {"subgroup_size": target.warp_size})
