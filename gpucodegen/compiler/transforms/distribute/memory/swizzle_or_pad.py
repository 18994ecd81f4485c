"""Swizzling and shared-memory padding: two ways to keep a contraction's operands free of bank conflicts.

    memref.alloc() : memref<4x128x32xf16>      ->      memref.alloc() {gcg.swizzled} : memref<4x128x32xf16>
                                               or      memref.alloc() : memref<4x128x40xf16>

compiler/layouts/shared.py draws both. The accesses keep their indices, and the address stage applies the
swizzle. Needs operands that are read from an allocation itself, and not from a view of it.
"""

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import required
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.compiler.layouts.shared import padded
from gpucodegen.compiler.transforms.distribute.operands import is_in_shared_memory
from gpucodegen.formats.target import Target


def swizzle_or_pad(dispatch: Dispatch, _: Target) -> None:
    """Lay out the operands in shared memory as the configuration's shared_layout says."""
    operands = (each for op in ops_in(dispatch.function, "vector.contract") for each in (op.lhs, op.rhs))
    reads = {operand.owner.base: operand.owner for operand in filter(is_in_shared_memory, operands)}
    for buffer, read in reads.items():
        allocation = required(producer(buffer, "memref.alloc"), read, "must read a whole allocation")
        if dispatch.config.shared_layout == "swizzled":
            attributes.mark(allocation, attributes.SWIZZLED)
        else:
            type_ = buffer.type
            shape = padded(type_.shape, bytes_of(type_), dispatch.config.instruction)
            buffer.set_type(ir.MemRefType.get(shape, type_.element_type, memory_space=type_.memory_space))
