"""Tidying that leaves a dispatch's structure alone.

Upstream's canonicalizer does not: it removes the copies that stage a tile or write a result.
"""

from mlir import ir

from gpucodegen.ir.module import run_passes
from gpucodegen.ir.schedule import apply_patterns
from gpucodegen.ir.walk import is_unused, name_of, ops_in

WRITES = (
    "memref.store",
    "vector.store",
    "vector.maskedstore",
    "vector.scatter",
    "vector.transfer_write",
    "nvgpu.device_async_copy",
)


def fold(root: ir.OpView) -> None:
    """Fold constants and slices of tensor.empty, and merge repeats."""
    apply_patterns(root, "tensor.fold_tensor_empty")
    run_passes(root, "cse")


def erase_unused(root: ir.OpView) -> None:
    for op in _users_first(root):
        if op.results and is_unused(op) and not _has_effects(op):
            op.operation.erase()


def _has_effects(op: ir.OpView) -> bool:
    return name_of(op) == "nvgpu.device_async_copy" or bool(op.regions and ops_in(op, *WRITES))


def _users_first(root: ir.OpView) -> list[ir.OpView]:
    """Backwards, but with the ops inside a region ahead of the op that holds it."""
    found = []
    for region in root.regions:
        for block in region:
            for op in reversed(list(block.operations)):
                found += [*_users_first(op), op]
    return found
