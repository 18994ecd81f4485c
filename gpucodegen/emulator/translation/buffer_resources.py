"""AMD's buffer instructions, which go through a resource: here, a pair of a pointer and a length in bytes."""

import re

from gpucodegen.emulator.addresses import Kind
from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.translation.accesses import host_pointer, stage
from gpucodegen.emulator.translation.syntax import Call, Operand, byte_size
from gpucodegen.emulator.translation.writer import Writer

RESOURCE_POINTER, RESOURCE_PAIR = "ptr addrspace(8)", "<2 x i64>"


def rewrite_buffer_intrinsic(call: Call, out: Writer) -> bool:
    if call.callee.startswith("llvm.amdgcn.make.buffer.rsrc."):
        pointer, stride, length, _flags = call.operands
        if stride.value != "0":
            raise UnsupportedKernel("buffer resources with a stride")
        start = out.value(
            f"insertelement {RESOURCE_PAIR} poison, i64 {out.value(f'ptrtoint {pointer} to i64')}, i32 0"
        )
        out.value(f"insertelement {RESOURCE_PAIR} {start}, {length}, i32 1", call.result)
    elif re.match(r"llvm\.amdgcn\.raw\.ptr\.buffer\.load\.[vifb]\w+$", call.callee):
        host, enabled = _locate(call.operands, byte_size(call.type), Kind.READ, out)
        loaded = out.value(f"load {call.type}, ptr {host}, align 1")
        out.value(f"select i1 {enabled}, {call.type} {loaded}, {call.type} zeroinitializer", call.result)
    elif re.match(r"llvm\.amdgcn\.raw\.ptr\.buffer\.store\.[vifb]\w+$", call.callee):
        stored, *place = call.operands
        host, _ = _locate(place, byte_size(stored.type), Kind.WRITE | stage(stored, out), out)
        out.emit(f"store {stored}, ptr {host}, align 1")
    else:
        return False
    return True


def _locate(operands: list[Operand], size: int, kind: Kind, out: Writer) -> tuple[str, str]:
    """The hardware skips any access past the length, which would hide a wrong offset.

    So only the two offsets that compilers mask a lane with are skipped here: the length itself, and 2^31.
    """
    resource, lane_offset, scalar_offset = operands[:3]
    start, length = (out.value(f"extractelement {resource}, i32 {field}") for field in (0, 1))
    offset = out.value(f"zext {lane_offset} to i64")
    unmasked = [out.value(f"icmp ne i64 {offset}, {mask}") for mask in (length, 1 << 31)]
    enabled = out.value(f"and i1 {unmasked[0]}, {unmasked[1]}")
    fits = out.value(f"icmp ule i64 {out.value(f'add i64 {offset}, {size}')}, {length}")
    allowed = out.value(f"select i1 {enabled}, i1 {fits}, i1 true")
    out.require(allowed, "out-of-bounds access, past the length of its buffer resource")

    moved = out.value(f"add i64 {offset}, {out.value(f'zext {scalar_offset} to i64')}")
    pointer = out.value(f"inttoptr i64 {out.value(f'add i64 {start}, {moved}')} to ptr")
    # Compilers keep stores to their own size, up to a word, though the hardware asks for no alignment.
    alignment = min(size, 4) if kind & Kind.WRITE else 1
    return host_pointer(Operand("ptr addrspace(1)", pointer), size, alignment, out, kind, enabled), enabled
