"""Telling kernels from the math functions that they call."""

from mlir import ir

from gpucodegen.compiler.ir import attributes


def kernels_in(module: ir.Module) -> list[ir.OpView]:
    return [op for op in module.body.operations if attributes.LAUNCH in op.attributes]
