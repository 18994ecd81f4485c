"""What the stages from configure to address have in common."""

from collections.abc import Callable

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.ir.module import load_dialects, parsed, printed

DIALECTS = ("affine", "arith", "bufferization", "gpu", "linalg", "memref", "scf", "tensor", "vector")


def rewritten(text: bytes, rewrite: Callable[[Dispatch], None]) -> bytes:
    with parsed(text) as module:
        rewrite_each(module, rewrite)
        return printed(module)


def rewrite_each(module: ir.Module, rewrite: Callable[[Dispatch], None]) -> None:
    load_dialects(*DIALECTS)
    for dispatch in dispatches_of(module):
        with dispatch.function.location:
            rewrite(dispatch)
