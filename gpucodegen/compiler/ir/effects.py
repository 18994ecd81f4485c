"""Which memory an op writes."""

from mlir import ir

from gpucodegen.compiler.ir.walk import name_of

WRITES = (
    "memref.store",
    "vector.store",
    "vector.maskedstore",
    "vector.scatter",
    "vector.transfer_write",
    "nvgpu.device_async_copy",
)
ATOMICS = ("memref.atomic_rmw", "memref.generic_atomic_rmw")


def written_by(op: ir.OpView) -> list[ir.Value]:
    """The memrefs that it writes itself, and not by the ops in its regions."""
    name = name_of(op)
    if name in WRITES or name in ATOMICS:
        return _memrefs(op)[:1]
    if name.startswith("linalg.") and op.regions:
        last = op.operands[len(op.operands) - 1 :]  # Named ops differ in what they call their outs.
        outputs = getattr(op, "outputs", None) or getattr(op, "inits", last)
        return [each for each in outputs if isinstance(each.type, ir.MemRefType)]
    return [op.target] if name == "memref.copy" else []


def _memrefs(op: ir.OpView) -> list[ir.Value]:
    return [each for each in op.operands if isinstance(each.type, ir.MemRefType)]
