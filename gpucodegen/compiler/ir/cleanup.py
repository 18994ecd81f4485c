"""Tidying that leaves a dispatch's structure alone.

Upstream's canonicalizer does not: it removes the copies that stage a tile or write a result.
"""

from mlir import ir

from gpucodegen.compiler.ir.effects import ATOMICS, WRITES
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.schedule import apply, apply_patterns
from gpucodegen.compiler.ir.walk import is_unused, name_of, operations_in, ops_in

# Ops that matter even if nothing uses their results, or those of an op around them.
_EFFECTS = (
    *WRITES,
    *ATOMICS,
    "memref.copy",
    "func.call",
    "llvm.call",
    "gpu.barrier",
    "nvvm.mbarrier.try_wait.parity",
    "gpu.printf",
    "cf.assert",
)


def fold(root: ir.OpView) -> None:
    """Fold constants and slices of tensor.empty, and merge repeats."""
    apply_patterns(root, "tensor.fold_tensor_empty")
    run_passes(root, "cse")


def tidy(root: ir.OpView) -> None:
    """Dead code elimination, and then common subexpression elimination."""
    erase_unused(root)
    run_passes(root, "cse")


def eliminate_dead_code(root: ir.OpView) -> None:
    """Upstream's, for one thread's long program. It keeps any op that does not declare its effects."""
    apply(root, "transform.apply_dce to %root : $")


def erase_unused(root: ir.OpView) -> None:
    """For ops on tensors and tiles, many of which have no effects but do not declare that."""
    for op in _users_first(root):
        if is_unused(op) and not _has_effects(op):
            op.erase()


def _has_effects(op: ir.OpView) -> bool:
    if op.regions:
        return name_of(op) in ATOMICS or bool(ops_in(op, *_EFFECTS))
    return name_of(op) in _EFFECTS and not isinstance(op.results[0].type, ir.RankedTensorType)


def _users_first(root: ir.OpView) -> list[ir.Operation]:
    """The ops that have results: backwards, but with those inside a region ahead of the op that holds it."""
    found, holders = [], [root.operation]
    for op in reversed(operations_in(root)):
        while op.parent != holders[-1]:
            found.append(holders.pop())
        holders.append(op)
    return [op for op in found + holders[:0:-1] if op.results]
