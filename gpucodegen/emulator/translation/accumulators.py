"""Catches the use of a wgmma's sums before the wait that finishes it.

To LLVM the sums are ordinary values from the moment that the instruction is issued. So beside each value
that holds some goes the number of the group that they belong to, and any real use of it checks that number.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import reduce

from gpucodegen.emulator.translation.syntax import NAME
from gpucodegen.emulator.translation.writer import Writer

_VALUE = re.compile(rf"%{NAME}")
_DEFINITION = re.compile(rf"(%{NAME}) = (.*)")
_MULTIPLY = "wgmma.mma_async"
# These move values without looking at them. The assembly is empty, or only waits.
_CARRIER = re.compile(
    r"(phi|freeze|bitcast|select|shufflevector|(extract|insert)(value|element)) "
    r'|.* asm (\w+ )*("",|"[^"]*wgmma\.wait_group)'
)
_WAIT = re.compile(r"wgmma\.wait_group\.sync\.aligned(?:\(i64| ) ?(\d*)")
_EDGE = re.compile(rf"\[ (.+?), (%{NAME}) \]")
_COMMITTED, _FINISHED = "%emu.committed", "%emu.finished"


class Accumulators:
    def __init__(self, body: Sequence[str], out: Writer) -> None:
        """`body` is the kernel's. Call this at the start of its entry block."""
        self._out = out
        self._definitions = {each[1]: each[2] for line in body if (each := _DEFINITION.fullmatch(line))}
        self._holders = self._find_holders()
        self._groups: dict[str, str] = {}
        for counter in (_COMMITTED, _FINISHED) if self._holders else ():
            out.emit(f"store i32 0, ptr {out.value('alloca i32', counter)}")

    def follow(self, line: str) -> None:
        """Emit what must come before this instruction."""
        if not self._holders:
            return
        out, definition = self._out, _DEFINITION.fullmatch(line)
        name, text = definition.groups() if definition else ("", line)
        if name not in self._holders:
            for group in () if _CARRIER.match(text) else self._operand_groups(text):
                finished = out.value(f"icmp ule i32 {group}, {out.value(f'load i32, ptr {_FINISHED}')}")
                out.require(finished, "missing wait: it uses the sums of a wgmma that is still in flight")
        elif self._group(name) == _own_group(name):
            out.value(self._group_expression(text), _own_group(name))
        self._count(text)

    def _find_holders(self) -> set[str]:
        users = defaultdict(list)
        pending = [name for name, text in self._definitions.items() if _MULTIPLY in text]
        for name, text in self._definitions.items() if pending else ():
            for operand in _VALUE.findall(text) if _CARRIER.match(text) else ():
                users[operand].append(name)
        holders = set(pending)
        while pending:
            fresh = set(users[pending.pop()]) - holders
            holders |= fresh
            pending += fresh
        return holders

    def _group(self, name: str) -> str:
        """The value that has this one's group. Most share it with their operands."""
        if name not in self._holders:
            return "0"
        if name not in self._groups:
            text = self._definitions[name]
            inherited = [] if _MULTIPLY in text or text.startswith("phi ") else self._operand_groups(text)
            self._groups[name] = inherited[0] if len(inherited) == 1 else _own_group(name)
        return self._groups[name]

    def _operand_groups(self, text: str) -> list[str]:
        return sorted({self._group(name) for name in _VALUE.findall(text)} - {"0"})

    def _group_expression(self, text: str) -> str:
        out = self._out
        if _MULTIPLY in text:
            return f"add i32 {out.value(f'load i32, ptr {_COMMITTED}')}, 1"
        if text.startswith("phi "):
            return "phi i32 " + ", ".join(
                f"[ {self._group(value)}, {block} ]" for value, block in _EDGE.findall(text)
            )
        # Where sums of several groups are mixed, the earliest raises no false alarm.
        earliest = reduce(
            lambda a, b: out.value(f"call i32 @llvm.umin.i32(i32 {a}, i32 {b})"), self._operand_groups(text)
        )
        return f"freeze i32 {earliest}"

    def _count(self, text: str) -> None:
        out = self._out
        if "wgmma.commit_group" in text:
            committed = out.value(f"add i32 {out.value(f'load i32, ptr {_COMMITTED}')}, 1")
            out.emit(f"store i32 {committed}, ptr {_COMMITTED}")
        if wait := _WAIT.search(text):
            committed, before = (out.value(f"load i32, ptr {each}") for each in (_COMMITTED, _FINISHED))
            done = out.value(f"sub i32 {committed}, {wait[1] or 0}")
            finished = out.value(f"call i32 @llvm.smax.i32(i32 {before}, i32 {done})")
            out.emit(f"store i32 {finished}, ptr {_FINISHED}")


def _own_group(name: str) -> str:
    return '%"emu.group.' + name.strip('%"') + '"'
