"""Allocating shared memory, and taking addresses in it for the instructions that want them."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, llvm, memref

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import WORKGROUP_MEMORY, bytes_of, integer
from gpucodegen.compiler.ir.views import element_address
from gpucodegen.compiler.symbolic.division import mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.nvidia.lowering import SHARED_SPACE

_WINDOW_BYTES = 1 << 18  # More than any workgroup has.


def allocate(dispatch: Dispatch, shape: Sequence[int], element: ir.Type, *marks: str) -> ir.Value:
    with at_start(dispatch.function):
        type_ = ir.MemRefType.get(list(shape), element, memory_space=ir.Attribute.parse(WORKGROUP_MEMORY))
        buffer = memref.alloc(type_, [], [])
    for mark in marks:
        attributes.mark(buffer.owner, mark)
    return buffer


def byte_address(buffer: ir.Value, point: Point, read: IndexReader, is_bare: bool = False) -> Index:
    """A bare one lacks the bits that say which workgroup of a cluster it is in."""
    start = read(memref.extract_aligned_pointer_as_index(buffer))
    offset = element_address(buffer, point, read) * bytes_of(buffer.type)
    return (mod(start, _WINDOW_BYTES) if is_bare else start) + offset


def pointer_to(buffer: ir.Value, point: Point, read: IndexReader) -> ir.Value:
    load_dialects("llvm")
    address = arith.index_cast(integer(32), IndexWriter()(byte_address(buffer, point, read)))
    return llvm.inttoptr(llvm.PointerType.get(SHARED_SPACE), address)
