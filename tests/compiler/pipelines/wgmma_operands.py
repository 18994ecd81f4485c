"""Finds registers that a kernel's SASS overwrites while a wgmma still needs them."""

import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property

from gpucodegen.tools.profile.loops import natural_loops

_LINE = re.compile(r"([.$\w]+):|\s+/\*([0-9a-f]{4,})\*/\s+(@!?\w+\s+)?([A-Z][\w.]*)\s*(.*?)\s*;")
_PLACE = re.compile(r"R(\d+)(?:\.reuse)?|\[R1(?:\+(0x[0-9a-f]+))?\]")
_PREDICATE = re.compile(r"U?P(\d|T)")
_A_REGISTERS = 4


def places(operand, count=1):
    """So many registers, or words of the stack, from the one that the operand names."""
    found = _PLACE.fullmatch(operand)
    if not found:
        return []
    bank, first = ("R", int(found[1])) if found[1] else ("stack word ", int(found[2] or "0", 16) // 4)
    return [f"{bank}{first + number}" for number in range(count)]


@dataclass(eq=False)
class Instruction:
    address: str
    is_guarded: bool
    opcode: str
    operands: list[str]

    def __str__(self):
        return f"{self.opcode} at {self.address}"

    @cached_property
    def name(self):
        return self.opcode.split(".")[0]

    @property
    def is_wgmma(self):
        return self.name.endswith("GMMA")

    @property
    def a_operand(self):
        """Nothing, if it comes from shared memory."""
        return places(self.operands[1], _A_REGISTERS) if self.is_wgmma else []

    @cached_property
    def written(self):
        if self.name in ("BAR", "BRX", "NANOSLEEP", "R2P", "RET", "WARPSYNC"):  # They only read a register.
            return []
        first, *others = self.operands
        if self.name in ("ATOM", "ATOMG", "LOP3", "SHFL") and _PREDICATE.fullmatch(first):
            first = others[0]
        return places(first, self._words)

    @cached_property
    def copied(self):
        """For each place that a move, a spill or a reload writes, the place that it reads."""
        is_copy = self.name in ("LDL", "MOV", "STL") or self.opcode.startswith("IMAD.MOV")
        sources = places(self.operands[-1], self._words) if is_copy else []
        return dict(zip(self.written, sources, strict=False))

    @property
    def _words(self):
        flags = self.opcode.split(".")[1:]
        if self.is_wgmma:  # 128 threads share 64 x n results.
            return int(flags[0].split("x")[1]) // (4 if flags[1] == "F16" else 2)
        if self.name == "LDSM":
            return int(flags[-1]) if flags[-1].isdigit() else 1
        is_double = self.name in ("CS2R", "DADD", "DFMA", "DMUL") and "32" not in flags
        return 4 if "128" in flags else 2 if is_double or {"64", "WIDE"} & set(flags) else 1


class Kernel:
    def __init__(self, listing):
        self.code, labels = [], {}
        for found in filter(None, map(_LINE.match, listing.splitlines())):
            label, address, guard, opcode, operands = found.groups()
            if label:
                labels[label] = len(self.code)
            else:
                self.code.append(Instruction(address, bool(guard), opcode, operands.split(", ")))
        self.successors, self.predecessors = {each: [] for each in self.code}, defaultdict(list)
        for each, following in zip(self.code, self.code[1:], strict=False):
            is_branch = each.name in ("BRA", "BRX")
            jumps = re.findall(r"\.L_\w+", " ".join(each.operands)) if is_branch else []
            may_stay = each.is_guarded or (each.name == "BRA" and len(each.operands) > 1)
            goes_on = may_stay or not (is_branch or each.name in ("EXIT", "RET"))
            self.successors[each] = [self.code[labels[label]] for label in jumps] + [following] * goes_on
            for successor in self.successors[each]:
                self.predecessors[successor].append(each)

    def overwritten_between_trips(self):
        """We carry no A operand round a loop: it is computed before the loop, or afresh in each trip."""
        loops = natural_loops(self.successors)
        for reader in self.code:
            for register in reader.a_operand:
                writers = self._reaching_definitions(reader, register)
                for loop in loops:
                    if reader in loop and writers & loop and writers - loop:
                        culprit = min(map(str, writers & loop))
                        yield f"{reader} needs {register} in every trip, and {culprit} sets it"

    def overwritten_in_flight(self):
        """A wgmma reads A and writes its accumulators at any time until a wait for its group."""
        for product in (each for each in self.code if each.is_wgmma):
            for later in self._in_flight(product):
                needed = product.a_operand + product.written * (not later.is_wgmma)
                for register in set(needed).intersection(later.written):
                    yield f"{product} may still be using {register} when {later} sets it"

    def _reaching_definitions(self, reader, register):
        """The instructions that may have computed its value, seen through copies."""
        writers, seen, pending = set(), set(), [(reader, register)]
        while pending:
            after, place = pending.pop()
            for each in self.predecessors[after]:
                wanted = {place} if each.is_guarded or place not in each.written else set()
                if place in each.copied:
                    wanted.add(each.copied[place])
                elif place in each.written:
                    writers.add(each)
                pending += (new := {(each, one) for one in wanted} - seen)
                seen |= new
        return writers

    def _in_flight(self, product):
        """What may run before it is waited for. gsb0 ends a group, and a wait spares the latest groups."""
        most = max((int(each.operands[1], 16) for each in self.code if _is_wait(each)), default=0)
        seen, pending = set(), [(product, 0)]
        while pending:
            each, groups = pending.pop()
            if not (_is_wait(each) and groups > int(each.operands[1], 16)):
                groups = min(groups + (each.is_wgmma and "gsb0" in each.operands), most + 1)
                pending += (new := {(later, groups) for later in self.successors[each]} - seen)
                seen |= new
        return {each for each, _ in seen}


def _is_wait(instruction):
    return instruction.opcode.startswith("WARPGROUP.DEPBAR")


def overwritten_operands(listing):
    """Of every kernel in nvdisasm's listing."""
    kernels = [Kernel(text) for text in re.split(r"\.section\s+\.text\.", listing)[1:] if "GMMA" in text]
    assert kernels, "there is no wgmma in the listing"
    return [
        fault
        for kernel in kernels
        for fault in (*kernel.overwritten_between_trips(), *kernel.overwritten_in_flight())
    ]
