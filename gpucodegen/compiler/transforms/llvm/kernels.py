"""What the llvm and spirv stages both ask of a module and its ops."""

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.errors import CompileError
from gpucodegen.formats.target import Target


def kernels_in(module: ir.Module) -> list[ir.OpView]:
    """Not the math functions that they call."""
    return [op for op in module.body.operations if attributes.LAUNCH in op.attributes]


def axis_of(op: ir.OpView) -> int:
    """Of a gpu.thread_id or a gpu.block_id: 0 for x."""
    return [ir.Attribute.parse(f"#gpu<dim {axis}>") for axis in "xyz"].index(op.dimension)


def shuffled(op: ir.OpView, target: Target) -> tuple[ir.Value, ir.Value]:
    """The value and the lane mask of a gpu.shuffle."""
    value, mask, width = op.operands
    lanes, is_xor = producer(width, "arith.constant"), "xor" in str(op.mode)
    if not (lanes and lanes.literal_value == target.warp_size and is_xor):
        raise error_at(op, f"gpu.shuffle must be an xor over {target.warp_size} lanes")
    return value, mask


def shared_offset(allocation: ir.OpView) -> int:
    if attributes.OFFSET not in allocation.attributes:
        raise error_at(allocation, "cannot lower a memref.alloc that has no gcg.offset in shared memory")
    return int(attributes.get(allocation, attributes.OFFSET))


def no_lowering(op: ir.OpView, where: str) -> CompileError:
    types = ", ".join(dict.fromkeys(str(value.type) for value in (*op.operands, *op.results)))
    what = f"{name_of(op)} on {types}" if types else name_of(op)
    return error_at(op, f"{what} has no lowering {where}; write it in terms of other ops")
