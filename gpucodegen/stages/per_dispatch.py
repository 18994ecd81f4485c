"""What the stages from configure to address have in common."""

from collections.abc import Callable

from gpucodegen.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.ir.module import load_dialects, parsed, printed

DIALECTS = ("affine", "arith", "bufferization", "gpu", "linalg", "memref", "scf", "tensor", "vector")


def rewritten(text: bytes, rewrite: Callable[[Dispatch], None]) -> bytes:
    with parsed(text) as module:
        load_dialects(*DIALECTS)
        for dispatch in dispatches_of(module):
            with dispatch.function.location:
                rewrite(dispatch)
        return printed(module)
