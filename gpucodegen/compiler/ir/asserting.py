"""Dead code and common subexpression elimination for linalg ops that hold assertions.

Upstream's fusion copies a producer for each of its uses, and counts on its cleanups to remove the spare ones.
But an assertion stores to a status word, so those keep them all, even a copy that computes the whole tensor
in each workgroup. Setting the word twice is the same as setting it once.
"""

from mlir import ir

from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.walk import is_unused, ops_in, replace


def remove_spare_copies(function: ir.OpView) -> None:
    """Needs every assertion to be in an op that the results depend on, as import leaves it."""
    while _remove_one(function):
        erase_unused(function)
        fold(function)


def _remove_one(function: ir.OpView) -> bool:
    seen: dict[tuple[ir.Block, str], ir.OpView] = {}
    for op in (op for op in ops_in(function, "linalg.generic") if ops_in(op, "memref.store")):
        if is_unused(op):
            op.operation.erase()
            return True
        _, _, text = op.operation.get_asm(use_local_scope=True, assume_verified=True).partition(" = ")
        if (first := seen.setdefault((op.operation.block, text), op)) is not op:
            replace(op, *first.results)
            return True
    return False
