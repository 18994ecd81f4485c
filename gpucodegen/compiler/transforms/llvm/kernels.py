"""What the llvm and spirv stages both ask of a module and its ops."""

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import name_of
from gpucodegen.errors import CompileError


def kernels_in(module: ir.Module) -> list[ir.OpView]:
    """Not the math functions that they call."""
    return [op for op in module.body.operations if attributes.LAUNCH in op.attributes]


def axis_of(op: ir.OpView) -> int:
    """Of a gpu.thread_id or a gpu.block_id: 0 for x."""
    return [ir.Attribute.parse(f"#gpu<dim {axis}>") for axis in "xyz"].index(op.dimension)


def no_lowering(op: ir.OpView, where: str) -> CompileError:
    types = ", ".join(dict.fromkeys(str(value.type) for value in (*op.operands, *op.results)))
    what = f"{name_of(op)} on {types}" if types else name_of(op)
    return error_at(op, f"{what} has no lowering {where}; write it in terms of other ops")
