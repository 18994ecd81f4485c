"""Sends each access through a hook in native/accesses.ll, which checks it and gives the host's address."""

import re
from math import gcd

from gpucodegen.emulator.addresses import PRIVATE_REGION, SHARED_REGION, STAGED_BYTES, Kind, address_of
from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.translation.syntax import (
    NAME,
    Call,
    Operand,
    address_space,
    byte_size,
    lanes_of,
    padded_size,
    parse_operand,
    split_list,
)
from gpucodegen.emulator.translation.writer import Writer

# By address space: generic, global, shared, constant and private.
_HOOKS = {0: "emu_access", 1: "emu_access", 3: "emu_shared_access", 4: "emu_access", 5: "emu_access"}

_SHARED = r"ptr addrspace\([37]\)"  # of the workgroup, or of its cluster
_ALLOCA = re.compile(rf"(%{NAME}) = alloca (.*?)(?:, i\d+ (\S+))?, align (\d+)(?:, addrspace\(5\))?")
_ACCESS = re.compile(rf"(?:(%{NAME}) = )?(load|store|atomicrmw|cmpxchg) (?:(?:atomic|weak|volatile) )*(.*)")
_ORDERING = re.compile(
    r' (?:syncscope\("[^"]*"\)|unordered|monotonic|acquire|release|acq_rel|seq_cst)(?=[ ,])'
)


def rewrite_alloca(instruction: str, out: Writer) -> bool:
    """Give it a fixed place in the thread's private memory. Kernels do not recurse."""
    if not (alloca := _ALLOCA.fullmatch(instruction)):
        return False
    result, allocated, count, alignment = alloca.groups("1")
    if not count.isdigit():
        raise UnsupportedKernel("private memory of a dynamic size")
    offset = out.private_bytes + -out.private_bytes % int(alignment)
    out.private_bytes = offset + int(count) * padded_size(allocated)
    out.value(f"inttoptr i64 {address_of(PRIVATE_REGION, offset)} to ptr", result)
    return True


def rewrite_access(instruction: str, out: Writer) -> bool:
    if not (access := _ACCESS.fullmatch(instruction)):
        return False
    # Threads run one at a time, so an atomic differs only in that it does not race with another.
    result, opcode, (rest, orderings) = access[1], access[2], _ORDERING.subn("", access[3])
    atomic = Kind.ATOMIC if orderings else Kind(0)
    *operands, align = split_list(rest)
    alignment = int(align.removeprefix("align "))
    if opcode == "load":
        pointer = parse_operand(operands[1])
        host = host_pointer(pointer, byte_size(operands[0]), alignment, out, Kind.READ | atomic)
        out.value(f"load {operands[0]}, ptr {host}, align 1", result)
    elif opcode == "store":
        stored = parse_operand(operands[0])
        size, kind = byte_size(stored.type), Kind.WRITE | atomic | stage(stored, out)
        host = host_pointer(parse_operand(operands[1]), size, alignment, out, kind)
        out.emit(f"store {stored}, ptr {host}, align 1")
    else:
        operation, address = re.split(r"(?=ptr\b)", operands[0], maxsplit=1)
        pointer, size = parse_operand(address), byte_size(parse_operand(operands[1]).type)
        host_pointer(pointer, size, alignment, out, Kind.READ | atomic)
        host = host_pointer(pointer, size, alignment, out, Kind.WRITE | atomic)
        ordering = "monotonic monotonic" if opcode == "cmpxchg" else "monotonic"
        out.value(f"{opcode} {operation}ptr {host}, {', '.join(operands[1:])} {ordering}", result)
    return True


def rewrite_shared_casts(instruction: str) -> str:
    """A generic pointer to shared memory has the region's bits, and a shared one does not."""
    if "addrspacecast" not in instruction:
        return instruction
    for pattern, sign in (
        (f"{_SHARED} (.+?) to ptr(?! addrspace)", 1),
        (f"ptr (?!addrspace)(.+?) to {_SHARED}", -1),
    ):
        moved = rf"i8, ptr \1, i64 {sign * address_of(SHARED_REGION)}"
        instruction = re.sub(rf"addrspacecast \({pattern}\)", f"getelementptr ({moved})", instruction)
        instruction = re.sub(rf"addrspacecast {pattern}$", f"getelementptr {moved}", instruction)
    return instruction


def rewrite_memory_intrinsic(call: Call, out: Writer) -> bool:
    if block := re.match(r"llvm\.(memset|memcpy|memmove)\.", call.callee):
        _rewrite_block(block[1], call, out)
    elif re.match(r"llvm\.masked\.(load|gather)\.", call.callee):
        _rewrite_masked_load(call, out)
    elif re.match(r"llvm\.masked\.(store|scatter)\.", call.callee):
        _rewrite_masked_store(call, out)
    else:
        return False
    return True


def host_pointer(
    pointer: Operand, size: int | str, alignment: int, out: Writer, kind: Kind, enabled: str = ""
) -> str:
    """An access of no bytes is always allowed, and gets a scratch address."""
    space = address_space(pointer.type)
    if (hook := _HOOKS.get(space)) is None:
        raise UnsupportedKernel(f"address space {space}")
    if kind & Kind.WRITE:
        piece = gcd(alignment, size if isinstance(size, int) else 1)
        if space in (0, 1):
            out.global_store_bytes = gcd(out.global_store_bytes, piece)
        if space in (0, 3):
            out.shared_store_bytes = gcd(out.shared_store_bytes, piece)
    if enabled:
        size = out.value(f"select i1 {enabled}, i64 {size}, i64 0")
    access = f"ptr {pointer.value}, i64 {size}, i64 {alignment}, i32 {out.site()}, i32 {kind:d}"
    return out.value(f"call ptr @{hook}({access})")


def stage(stored: Operand, out: Writer) -> Kind:
    """Show the race detector the value, so that it can excuse threads that store the same one."""
    if byte_size(stored.type) > STAGED_BYTES:
        return Kind(0)
    out.emit(f"store {stored}, ptr @emu_staged, align 1")
    return Kind.STAGED


def _rewrite_block(operation: str, call: Call, out: Writer) -> None:
    destination, source, length = call.operands[:3]
    size: int | str = length.value
    if length.value.isdigit():
        size = int(length.value)
    elif length.type != "i64":
        size = out.value(f"zext {length} to i64")
    target = host_pointer(destination, size, destination.alignment, out, Kind.WRITE)
    if operation == "memset":
        out.emit(f"call void @llvm.memset.p0.i64(ptr {target}, {source}, i64 {size}, i1 false)")
    else:
        origin = host_pointer(source, size, source.alignment, out, Kind.READ)
        out.emit(f"call void @llvm.memmove.p0.p0.i64(ptr {target}, ptr {origin}, i64 {size}, i1 false)")


def _rewrite_masked_load(call: Call, out: Writer) -> None:
    pointer, mask, fallback = call.operands
    count, scalar_type = lanes_of(call.type)
    loaded = "poison"
    for lane in range(count):
        host = _lane_pointer(pointer, mask, lane, scalar_type, out, Kind.READ)
        scalar = out.value(f"load {scalar_type}, ptr {host}, align 1")
        loaded = out.value(f"insertelement {call.type} {loaded}, {scalar_type} {scalar}, i32 {lane}")
    out.value(f"select {mask}, {call.type} {loaded}, {fallback}", call.result)


def _rewrite_masked_store(call: Call, out: Writer) -> None:
    vector, pointer, mask = call.operands
    count, scalar_type = lanes_of(vector.type)
    for lane in range(count):
        scalar = Operand(scalar_type, out.value(f"extractelement {vector}, i32 {lane}"))
        host = _lane_pointer(pointer, mask, lane, scalar_type, out, Kind.WRITE | stage(scalar, out))
        out.emit(f"store {scalar}, ptr {host}, align 1")


def _lane_pointer(
    pointer: Operand, mask: Operand, lane: int, scalar_type: str, out: Writer, kind: Kind
) -> str:
    """`pointer` is where a vector starts, or is a vector of pointers."""
    size = byte_size(scalar_type)
    if pointer.type.startswith("<"):
        address, alignment = out.value(f"extractelement {pointer}, i32 {lane}"), pointer.alignment
    else:
        address = out.value(f"getelementptr i8, {pointer}, i64 {lane * size}")
        alignment = gcd(pointer.alignment, lane * size)
    enabled = out.value(f"extractelement {mask}, i32 {lane}")
    return host_pointer(Operand(lanes_of(pointer.type)[1], address), size, alignment, out, kind, enabled)
