"""Translates one GPU kernel into LLVM IR for the host, where it is the program of a single thread.

A kernel with no operation becomes a plain function. Any other becomes a coroutine, which suspends at
each operation until the scheduler has its result.
"""

import re
from dataclasses import dataclass

from gpucodegen.emulator.addresses import FIRST_FREE_REGION, address_of
from gpucodegen.emulator.faults import UnsupportedKernel, shortened
from gpucodegen.emulator.instructions import operation_named
from gpucodegen.emulator.operation import Operation
from gpucodegen.emulator.translation.accesses import (
    rewrite_access,
    rewrite_alloca,
    rewrite_memory_intrinsic,
    rewrite_shared_casts,
)
from gpucodegen.emulator.translation.accumulators import Accumulators
from gpucodegen.emulator.translation.assembly import rewrite_assembly
from gpucodegen.emulator.translation.buffer_resources import (
    RESOURCE_PAIR,
    RESOURCE_POINTER,
    rewrite_buffer_intrinsic,
)
from gpucodegen.emulator.translation.source import GLOBAL_NAME, KernelSource, Variable
from gpucodegen.emulator.translation.syntax import (
    NAME,
    Call,
    Operand,
    fields_of,
    parse_call,
    parse_operand,
    split_list,
    without_annotations,
)
from gpucodegen.emulator.translation.thread_ops import rewrite_division, rewrite_thread_intrinsic
from gpucodegen.emulator.translation.writer import Site, Writer

_VENDOR_PREFIXES = ("llvm.nvvm.", "llvm.amdgcn.", "llvm.r600.")
_EXTREME = re.compile(r"@llvm\.(max|min)num\.")  # On a GPU -0 is less than 0, and on the host it may not be.
_LABEL = re.compile(rf"({NAME}):")

_SUPPORT = """
@emu_thread_id = external global [4 x i32]
@emu_workgroup_id = external global [4 x i32]
@emu_block = external global [4 x i32]
@emu_grid = external global [4 x i32]
@emu_arguments = external global ptr
@emu_mailbox = external global ptr
@emu_staged = external global [0 x i8]
@emu_site = external global i32
declare ptr @emu_access(ptr, i64, i64, i32, i32)
declare ptr @emu_shared_access(ptr, i64, i64, i32, i32)
declare void @emu_require(i1 zeroext, i32)
declare ptr @emu_claim_frame(i64)
"""
_COROUTINE_START = """
%emu.id = call token @llvm.coro.id(i32 64, ptr null, ptr null, ptr null)
%emu.frame_bytes = call i64 @llvm.coro.size.i64()
%emu.frame = call ptr @emu_claim_frame(i64 %emu.frame_bytes)
%emu.handle = call ptr @llvm.coro.begin(token %emu.id, ptr %emu.frame)
"""
_COROUTINE_END = """
emu.suspend:
call void @llvm.coro.end(ptr null, i1 false, token none)
ret ptr %emu.handle
"""
_RESUME = """
define void @emu_resume(ptr %frame) {
call void @llvm.coro.resume(ptr %frame)
ret void
}
"""


@dataclass(frozen=True)
class HostKernel:
    """`text` defines emu_start, emu_resume if it is a coroutine, and emu_table_0 and so on."""

    name: str
    text: str
    sites: list[Site]
    parameters: list[Operand]
    tables: list[Variable]
    static_shared_bytes: int
    private_bytes: int
    mailbox_bytes: int
    global_store_bytes: int
    shared_store_bytes: int
    cluster: int = 1  # workgroups along x

    @property
    def operations(self) -> list[Operation]:
        return [site.operation for site in self.sites if site.operation]


def translate(source: KernelSource, warp_size: int) -> HostKernel:
    addresses, static_shared_bytes = _place_variables(source)
    translator = _Translator(source.name, addresses, warp_size)
    for helper in source.helpers:
        translator.helper(helper)
    parameters = translator.kernel(source.text)
    code = "\n".join(translator.out.lines).replace("addrspacecast", "bitcast")
    tables = (f"@emu_table_{i} = global {table.definition}" for i, table in enumerate(source.tables))
    return HostKernel(
        name=source.name,
        text="\n".join([_SUPPORT, *tables, re.sub(r",? addrspace\(\d+\)", "", code)]),
        sites=translator.out.sites,
        parameters=parameters,
        tables=source.tables,
        static_shared_bytes=static_shared_bytes,
        private_bytes=translator.out.private_bytes,
        mailbox_bytes=translator.out.mailbox_bytes,
        global_store_bytes=translator.out.global_store_bytes,
        shared_store_bytes=translator.out.shared_store_bytes,
        cluster=source.cluster,
    )


def _place_variables(source: KernelSource) -> tuple[dict[str, int], int]:
    """Give each variable its address. Dynamic shared memory, declared with size 0, follows the static."""
    addresses = {table.name: address_of(FIRST_FREE_REGION + i) for i, table in enumerate(source.tables)}
    used = 0
    for variable in sorted(source.shared, key=lambda variable: variable.size == 0):
        used += -used % variable.alignment
        addresses[variable.name] = used
        used += variable.size
    return addresses, used


class _Translator:
    def __init__(self, name: str, addresses: dict[str, int], warp_size: int) -> None:
        self.out = Writer(warp_size)
        self._name = name
        self._addresses = addresses

    def helper(self, text: str) -> None:
        header, body = _split_function(text)
        self.out.emit(header)
        self.out.in_helper = True
        for line in body:
            self._translate(line)
        self.out.emit("}")

    def kernel(self, text: str) -> list[Operand]:
        header, body = _split_function(text)
        listed = header[header.index("(", header.index("@")) + 1 : header.rindex(")")]
        parameters = [parse_operand(parameter) for parameter in split_list(listed)]
        out, start = self.out, len(self.out.lines)
        out.in_helper = False
        if not _LABEL.fullmatch(body[0]):  # An unnamed entry block takes the next number.
            body.insert(0, f"{sum(parameter.value[1:].isdigit() for parameter in parameters)}:")
        self._translate(body[0])
        accumulators = Accumulators(body, out)
        for line in body[1:]:
            out.instruction = line
            accumulators.follow(line)
            self._translate(line)
        entry, *rest = map(self._retarget_phi, out.lines[start:])

        signature = f"@emu_kernel({', '.join(map(str, parameters))})"
        if any(site.operation for site in out.sites):
            returned, header = "ptr", f"define internal ptr {signature} presplitcoroutine {{"
            out.lines[start:] = [header, entry, _COROUTINE_START, *rest, _COROUTINE_END, "}", _RESUME]
        else:
            returned, header = "void", f"define internal void {signature} {{"
            out.lines[start:] = [header, entry, *rest, "emu.suspend:", "ret void", "}"]
        self._write_start(parameters, returned)
        return parameters

    def _write_start(self, parameters: list[Operand], returned: str) -> None:
        out = self.out
        out.emit("define void @emu_start(ptr %frame) {")
        array = out.value("load ptr, ptr @emu_arguments")
        arguments = []
        for index, parameter in enumerate(parameters):
            slot = out.value(f"getelementptr i64, ptr {array}, i64 {index}")
            arguments.append(f"{parameter.type} {out.value(f'load {parameter.type}, ptr {slot}')}")
        out.emit(f"call {returned} @emu_kernel({', '.join(arguments)})\nret void\n}}")

    def _translate(self, line: str) -> None:
        out = self.out
        out.instruction = line
        if label := _LABEL.fullmatch(line):
            out.block = label[1]
        instruction = GLOBAL_NAME.sub(self._resolve_variable, rewrite_shared_casts(line))
        instruction = instruction.replace(RESOURCE_POINTER, RESOURCE_PAIR)
        instruction = _EXTREME.sub(r"@llvm.\1imumnum.", instruction)
        try:
            if not self._rewrite(instruction):
                out.emit(instruction)
        except UnsupportedKernel as unknown:
            raise UnsupportedKernel(
                f"{self._name}: the emulator does not know {unknown}\n    {shortened(line)}"
            ) from None

    def _rewrite(self, instruction: str) -> bool:
        """Emit what replaces the instruction, or return False if it suits the host as it is."""
        out = self.out
        if " asm " in instruction and rewrite_assembly(instruction, out):
            return True
        if instruction.startswith(("fence ", "#dbg_")):  # Memory is always consistent here.
            return True
        if instruction == "unreachable":
            out.require("false", "reached code that the optimiser took to be unreachable")
            return False
        if instruction == "ret void" and not out.in_helper:
            out.emit("br label %emu.suspend")
            return True
        if "@llvm." in instruction and (call := parse_call(instruction)):
            return self._rewrite_intrinsic(call)
        return any(
            rewrite(instruction, out) for rewrite in (rewrite_access, rewrite_alloca, rewrite_division)
        )

    def _rewrite_intrinsic(self, call: Call) -> bool:
        rewrites = rewrite_thread_intrinsic, rewrite_memory_intrinsic, rewrite_buffer_intrinsic
        if any(rewrite(call, self.out) for rewrite in rewrites):
            return True
        # The host could not follow a kernel's pointer, which is not one of its own addresses.
        takes_pointer = any("ptr" in operand.type for operand in call.operands)
        if not (takes_pointer or call.callee.startswith(_VENDOR_PREFIXES)):
            return False
        if (operation := operation_named(call.callee.removeprefix("llvm."))) is None:
            raise UnsupportedKernel(f"the intrinsic {call.callee}")
        self.out.suspend(call.callee, operation, call.operands)
        if call.result:
            self.out.define(call.result, call.type, self.out.results(fields_of(call.type)))
        return True

    def _resolve_variable(self, symbol: re.Match[str]) -> str:
        address = self._addresses.get((symbol[1] or "").strip('"'))
        return symbol[0] if address is None else f"inttoptr (i64 {address} to ptr)"

    def _retarget_phi(self, line: str) -> str:
        if " = phi " not in line:
            return line
        return re.sub(
            rf", %({NAME}) \]", lambda edge: f", %{self.out.last_pieces.get(edge[1], edge[1])} ]", line
        )


def _split_function(text: str) -> tuple[str, list[str]]:
    lines = (without_annotations(line) for line in text.splitlines() if not line.startswith(";"))
    header, *body, _closing_brace = filter(None, lines)
    return header, body
