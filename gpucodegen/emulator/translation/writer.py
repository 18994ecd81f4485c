"""Collects the host's instructions while a kernel is translated."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate, count

from gpucodegen.emulator.faults import UnsupportedKernel, shortened
from gpucodegen.emulator.operation import Operation
from gpucodegen.emulator.translation.syntax import Operand, byte_size


@dataclass(frozen=True)
class Site:
    """An instruction at which a thread can stop, to wait for an operation or for good.

    Native code reports a site by its index. `failure` says what stopping means, when it is neither an
    operation nor a memory access.
    """

    instruction: str
    operation: Operation | None = None
    operand_offsets: tuple[int, ...] = ()
    failure: str | None = None

    @property
    def summary(self) -> str:
        return shortened(self.instruction)


EXITED = 0


class Writer:
    def __init__(self, warp_size: int) -> None:
        self.lines: list[str] = []
        self.sites = [Site("ret void")]  # at index EXITED
        self.instruction = ""  # the one being translated, as kernel.ll has it
        self.block = ""  # that it is in
        self.last_pieces: dict[str, str] = {}  # of the blocks that had to be split
        self.in_helper = False
        self.private_bytes = 0  # that each thread needs, so far
        self.mailbox_bytes = 0
        # Every store so far is made of whole, aligned pieces of this many bytes.
        self.global_store_bytes = self.shared_store_bytes = 16
        self._warp_size = warp_size
        self._numbers = count()

    def emit(self, line: str) -> None:
        self.lines.append(line)

    def fresh_name(self) -> str:
        return f"emu.{next(self._numbers)}"

    def value(self, expression: str, name: str | None = None) -> str:
        """Emit an instruction that has a result, and return the result's name."""
        name = name or f"%{self.fresh_name()}"
        self.emit(f"{name} = {expression}")
        return name

    def site(self, failure: str | None = None) -> int:
        self.sites.append(Site(self.instruction, failure=failure))
        return len(self.sites) - 1

    def require(self, condition: str, failure: str) -> None:
        self.emit(f"call void @emu_require(i1 {condition}, i32 {self.site(failure)})")

    @contextmanager
    def only_if(self, condition: str) -> Iterator[None]:
        taken, after = self.fresh_name(), self.fresh_name()
        self.emit(f"br i1 {condition}, label %{taken}, label %{after}\n{taken}:")
        yield
        self.emit(f"br label %{after}\n{after}:")
        self.last_pieces[self.block] = after

    def suspend(self, name: str, operation: Operation, operands: Sequence[Operand]) -> None:
        """Post the operands, and wait until the scheduler has computed the operation."""
        if self.in_helper:
            raise UnsupportedKernel(f"how to run {name} in a function that is not inlined")
        if operation.warp_size not in (None, self._warp_size):
            raise UnsupportedKernel(f"{name} for warps of {self._warp_size} lanes")
        offsets = tuple(accumulate((byte_size(operand.type) for operand in operands), initial=0))
        self.mailbox_bytes = max(self.mailbox_bytes, offsets[-1], 16)
        self.shared_store_bytes = min(self.shared_store_bytes, operation.shared_store_bytes)
        mailbox = self.value("load ptr, ptr @emu_mailbox")
        for operand, offset in zip(operands, offsets, strict=False):
            posted = f"i8 {self.value(f'zext {operand} to i8')}" if operand.type == "i1" else operand
            slot = self.value(f"getelementptr i8, ptr {mailbox}, i64 {offset}")
            self.emit(f"store {posted}, ptr {slot}, align 1")
        self.emit(f"store i32 {len(self.sites)}, ptr @emu_site")
        self.sites.append(Site(self.instruction, operation, offsets))

        resumed = self.last_pieces[self.block] = self.fresh_name()
        outcome = self.value("call i8 @llvm.coro.suspend(token none, i1 false)")
        self.emit(f"switch i8 {outcome}, label %emu.suspend [i8 0, label %{resumed}]\n{resumed}:")

    def results(self, types: Sequence[str]) -> list[Operand]:
        """What the operation left in the mailbox, packed."""
        offsets = list(accumulate(map(byte_size, types), initial=0))
        self.mailbox_bytes = max(self.mailbox_bytes, offsets[-1])
        mailbox = self.value("load ptr, ptr @emu_mailbox")  # again, to keep it out of the frame
        slots = (self.value(f"getelementptr i8, ptr {mailbox}, i64 {offset}") for offset in offsets)
        return [
            Operand(kind, self.value(f"load {kind}, ptr {slot}, align 1"))
            for kind, slot in zip(types, slots, strict=False)
        ]

    def define(self, name: str, kind: str, fields: Sequence[Operand]) -> None:
        """Give a name to the struct of these fields, or to the one value."""
        value = "poison" if kind.startswith("{") else fields[0].value
        if kind.startswith("{"):
            for index, field in enumerate(fields):
                value = self.value(f"insertvalue {kind} {value}, {field}, {index}")
        self.value(f"freeze {kind} {value}", name)
