"""cp.async: from global to shared memory, with no register in between."""

from mlir import ir
from mlir.dialects import arith, nvvm

from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import bytes_of, integer

SIZES = (4, 8, 16)


def commit() -> None:
    load_dialects("nvvm")
    nvvm.CpAsyncCommitGroupOp()


def wait(pending: int) -> None:
    """Until no more than so many of this thread's groups are unfinished."""
    nvvm.CpAsyncWaitGroupOp(pending)


def lower_copy(op: ir.OpView, destination: ir.Value, source: ir.Value, element: ir.Type) -> None:
    """An nvgpu.device_async_copy on pointers. Upstream's conversion wants memref descriptors."""
    size, word = op.dstElements.value * bytes_of(element), integer(32)
    read = op.srcElements and arith.muli(
        arith.index_cast(word, op.srcElements), arith.constant(word, bytes_of(element))
    )
    cache = "cg" if size == SIZES[-1] else "ca"  # Only the widest copy may bypass the L1 cache.
    modifier = ir.Attribute.parse(f"#nvvm<load_cache_modifier {cache}>")
    nvvm.CpAsyncOp(destination, source, size, modifier, cpSize=read)
