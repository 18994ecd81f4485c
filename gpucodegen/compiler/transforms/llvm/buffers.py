"""Lower buffers to bare pointers, with their accesses and the barriers that order those.

    func.func @f(%x: memref<?xf32> {gcg.readonly})   ->   func.func @f(%x: !llvm.ptr<1> {noalias, readonly})
      %a = memref.alloc() {gcg.offset = 256}                %a = llvm.getelementptr %shared[256]

Needs buffers of one dimension that only plain accesses use, and a `gcg.offset` on each shared one.
"""

from mlir import ir
from mlir.dialects import arith, llvm

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.directions import EXCHANGED
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, replace, users
from gpucodegen.compiler.targets.lowering import GLOBAL_SPACE, Lowering, lowering_for
from gpucodegen.compiler.transforms.llvm.accesses import (
    ADDRESS,
    BUFFER_LOAD,
    COPY,
    LOADS,
    STORES,
    lower_accesses,
    lower_buffer_loads,
    lower_copies,
)
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in, shared_offset
from gpucodegen.compiler.transforms.llvm.masked import MASKED
from gpucodegen.compiler.transforms.llvm.pointers import element_pointer, stored_type
from gpucodegen.compiler.transforms.llvm.threads import lower_barriers
from gpucodegen.formats.target import Target

ALIGNMENT = 16  # Of every buffer, in bytes.
_AS_POINTER = "builtin.unrealized_conversion_cast"  # For a routine.
_ACCESSES = {*LOADS, *STORES, *MASKED, BUFFER_LOAD, COPY, ADDRESS, _AS_POINTER}


def lower_memory(module: ir.Module, target: Target) -> None:
    lowering = lowering_for(target)
    for kernel in kernels_in(module):
        exchanged = exchanged_arguments(kernel)
        memrefs = {argument: argument.type for argument in body_of(kernel).arguments}
        _lower_arguments(kernel, exchanged)
        _lower_shared_buffers(module, kernel, lowering)
        _lower_private_buffers(kernel, lowering)
        lower_accesses(kernel)
        lower_copies(kernel, memrefs)
        lower_buffer_loads(kernel, memrefs, target)
        lower_barriers(kernel, lowering, orders_global_memory=bool(exchanged))


def exchanged_arguments(kernel: ir.OpView) -> list[ir.Value]:
    """The arguments through which one thread might pass data to another, across a barrier."""
    if EXCHANGED in kernel.attributes:
        return [body_of(kernel).arguments[number] for number in attributes.get(kernel, EXCHANGED)]
    if not ops_in(kernel, "gpu.barrier"):
        return []
    return [
        argument
        for argument in body_of(kernel).arguments
        if (uses := set(map(name_of, users(argument)))) & LOADS and uses & STORES
    ]


def _lower_arguments(kernel: ir.OpView, exchanged: list[ir.Value]) -> None:
    """A bare pointer for each memref, with all that the launch promises about it and about the sizes."""
    arguments = list(body_of(kernel).arguments)
    given = kernel.attributes["arg_attrs"] if "arg_attrs" in kernel.attributes else [()] * len(arguments)
    promised = []
    for argument, entries in zip(arguments, given, strict=True):
        facts = {entry.name: entry.attr for entry in entries} | {"llvm.noundef": ir.UnitAttr.get()}
        if isinstance(argument.type, ir.MemRefType):
            _require_plain_accesses(argument)
            argument.set_type(llvm.PointerType.get(GLOBAL_SPACE))
            facts["llvm.align"] = attributes.to_attribute(ALIGNMENT)
            if attributes.READONLY in facts:
                facts["llvm.readonly"] = ir.UnitAttr.get()
            if argument not in exchanged:  # LLVM moves accesses to a noalias pointer past barriers.
                facts["llvm.noalias"] = ir.UnitAttr.get()
        elif isinstance(argument.type, ir.IndexType):
            facts["llvm.range"] = ir.Attribute.parse(f"#llvm.constant_range<i64, 0, {2**63 - 1}>")
        promised.append(ir.DictAttr.get(facts))
    kernel.attributes["arg_attrs"] = ir.ArrayAttr.get(promised)
    kernel.function_type = ir.TypeAttr.get(ir.FunctionType.get([argument.type for argument in arguments], []))


def _lower_shared_buffers(module: ir.Module, kernel: ir.OpView, lowering: Lowering) -> None:
    """Each allocation is an offset into the kernel's one block of shared memory."""
    allocations = ops_in(kernel, "memref.alloc")
    if not allocations:
        return
    size = attributes.get(kernel, attributes.LAUNCH)["shared_bytes"]
    with ir.InsertionPoint.at_block_begin(body_of(kernel)), kernel.location:
        start = lowering.shared_memory(module, kernel.sym_name.value, size)
    for op in allocations:
        _require_plain_accesses(op.result)
        with before(op):
            offset = arith.constant(ir.IndexType.get(), shared_offset(op))
            replace(op, element_pointer(start, offset, integer(8)))


def _lower_private_buffers(kernel: ir.OpView, lowering: Lowering) -> None:
    pointer = llvm.PointerType.get(lowering.private_space)
    for op in ops_in(kernel, "memref.alloca"):
        _require_plain_accesses(op.result)
        with before(op):
            count = arith.constant(integer(32), op.result.type.shape[0])
            element = stored_type(op.result.type.element_type)
            replace(op, llvm.alloca(pointer, count, element, alignment=ALIGNMENT))


def _require_plain_accesses(buffer: ir.Value) -> None:
    """A pointer has no shape, so it can stand in for a memref only in one-index loads and stores."""
    for user in users(buffer):
        if name_of(user) not in _ACCESSES or buffer.type.rank != 1:
            raise error_at(user, f"cannot lower {name_of(user)} on {buffer.type} to LLVM")
