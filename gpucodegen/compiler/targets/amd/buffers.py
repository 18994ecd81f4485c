"""amdgpu.raw_buffer_load on a pointer. Upstream's conversion wants a memref descriptor."""

import math

from mlir import ir
from mlir.dialects import arith, llvm, rocdl

from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.types import bytes_of, integer, vector_of

_RESOURCE_SPACE = 8
_ANY_FORMAT = 7 << 12 | 4 << 15  # Raw loads ignore the data format, but it must not be zero.
_RDNA_RAW_BOUNDS = 1 << 24 | 3 << 28


def load_from_buffer(op: ir.OpView, type_: ir.Type, size: int, is_rdna: bool) -> ir.Value:
    """`size` is the buffer's, in bytes."""
    word = integer(32)
    flags = constant(word, _ANY_FORMAT | _RDNA_RAW_BOUNDS * is_rdna)
    resource = rocdl.MakeBufferRsrcOp(
        llvm.PointerType.get(_RESOURCE_SPACE),
        op.operands[0],
        constant(integer(16), 0),
        constant(integer(64), size),
        flags,
    )
    length = bytes_of(type_) * math.prod(type_.shape if isinstance(type_, ir.VectorType) else [])
    raw = vector_of([length // 4], word) if length > 4 else integer(8 * length)
    offset = arith.muli(op.operands[1], constant(word, bytes_of(type_)))
    loaded = rocdl.RawPtrBufferLoadOp(raw, resource, offset, constant(word, 0), constant(word, 0)).result
    return loaded if raw == type_ else llvm.bitcast(type_, loaded)
