"""Turns a kernel into the records that warp.ll steps through, and compiles the forms that are new."""

import ctypes
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import numpy as np

from gpucodegen.emulator.faults import UnknownInstruction
from gpucodegen.emulator.launch import Launch
from gpucodegen.emulator.machine import machine
from gpucodegen.emulator.sass.form import MAX_OPERANDS, SUPPORT, Context, Form
from gpucodegen.emulator.sass.instructions import translate
from gpucodegen.emulator.sass.listing import Instruction, Kernel, Listing
from gpucodegen.emulator.sass.storage import LANES, POOL, Constants, register_offset
from gpucodegen.emulator.translation.source import Variable
from gpucodegen.emulator.translation.syntax import Operand
from gpucodegen.emulator.translation.translate import HostKernel
from gpucodegen.emulator.translation.writer import Site
from gpucodegen.runtime.cpu import jit

_RECORD = np.dtype(
    [
        ("functions", "u8", 2),
        ("guard", "i8"),
        ("flip", "i4"),
        ("site", "i4"),
        ("registers", "i4"),
        ("padding", "i4"),
        ("operands", "i8", MAX_OPERANDS),
        ("used", "V64"),
    ]
)
_SETTINGS = ("records", "registers", "frame_bytes", "stack_bytes")
_IN_FLIGHT = "missing wait: a wgmma that is still in flight is using one of its registers"
_NOT_OWNED = "it uses a register that its warp does not own"


class _Host:
    """warp.ll, and every form that this process has met."""

    def __init__(self) -> None:
        names = [f"sass_{each}" for each in ("start", "resume", *_SETTINGS)]
        image = jit.compile_object((files(__package__) / "warp.ll").read_text(), level=1)
        self.warp = jit.link(image, names, uses=[machine().library.name])
        self.functions: dict[str, int] = {}
        self._libraries: list[object] = []

    def compile(self, functions: Iterable[str]) -> None:
        new = {
            f"form{at}": text
            for at, text in enumerate(dict.fromkeys(functions))
            if text not in self.functions
        }
        if new:
            module = SUPPORT + "".join(f"define void @{name}{text}" for name, text in new.items())
            library = jit.link(
                jit.compile_object(module, level=1), new, [machine().library.name, self.warp.name]
            )
            self._libraries.append(library)
            self.functions |= {text: library[name] for name, text in new.items()}


@cache
def _host() -> _Host:
    return _Host()


class Program:
    """One kernel, as the scheduler's native code."""

    by_warp = True

    def __init__(self, listing: Listing, name: str) -> None:
        self.kernel = kernel = listing.kernel(name)
        self._variables = {name: np.frombuffer(data, np.uint8) for name, data in listing.variables().items()}
        self.constants = Constants(kernel, listing.architecture, list(self._variables))
        context = _context(kernel, self.constants)
        self._forms = [_form(each, context) for each in kernel.code]
        self._pool = self.constants.new_pool()
        host = _host()
        host.compile(function for form in self._forms for function in form.functions)

        self._sites = [Site("EXIT"), Site("convergence barrier")]
        self._records = np.array([self._record(form) for form in self._forms], _RECORD)
        operands = self._records["operands"]
        operands[operands >= POOL] += self._pool.ctypes.data - POOL
        self.start: int = host.warp["sass_start"]
        self.resume: int = host.warp["sass_resume"]
        self.tables = [each.ctypes.data for each in self._variables.values()]
        self.frame_bytes = register_offset("R", int(self._records["registers"].max())) // LANES

    def described(self) -> HostKernel:
        kernel, forms = self.kernel, self._forms
        return HostKernel(
            name=kernel.name,
            text="",
            sites=self._sites,
            parameters=[Operand("ptr", f"{each.start}") for each in kernel.parameters],
            tables=[Variable(name, False, each.size, 16, "") for name, each in self._variables.items()],
            static_shared_bytes=max(kernel.shared_bytes - self.constants.reserved_shared_bytes, 0),
            private_bytes=kernel.stack_bytes,
            mailbox_bytes=max(form.mailbox_bytes for form in forms),
            global_store_bytes=min(form.store_bytes["global"] for form in forms),
            shared_store_bytes=min(form.store_bytes["shared"] for form in forms),
            cluster=kernel.cluster,
        )

    def load(self, launch: Launch) -> None:
        """Make this the program that warp.ll runs."""
        self.constants.fill(self._pool, launch)
        kernel = self.kernel
        numbers = self._records.ctypes.data, kernel.registers, self.frame_bytes * LANES, kernel.stack_bytes
        for name, number in zip(_SETTINGS, numbers, strict=True):
            ctypes.c_int64.from_address(_host().warp[f"sass_{name}"]).value = number

    def _record(self, form: Form) -> tuple[object, ...]:
        text, site = str(form.instruction), len(self._sites)
        self._sites.append(Site(text, form.operation, form.operand_offsets))
        self._sites += [Site(text, failure=each) for each in (_IN_FLIGHT, _NOT_OWNED, *form.failures)]
        functions = [_host().functions[each] for each in (form.functions[0], form.functions[-1])]
        operands = form.offsets + [0] * (MAX_OPERANDS - len(form.offsets))
        used = (form.reads & ~form.shared_with_wgmma) | (form.writes & ~form.shared_with_wgmma) << 256
        needed = (form.reads | form.writes).bit_length()
        return functions, *_guard(form.instruction), site, needed, 0, operands, used.to_bytes(64, "little")


def _guard(instruction: Instruction) -> tuple[int, int]:
    """The offset of its predicate, or 0 for none, and the lanes in which that is negated."""
    guard = instruction.parts()[0]
    name = guard.lstrip("!")
    return (0, 0) if name[-1] == "T" else (register_offset(name[:-1], int(name[-1])), -(name != guard))


def _context(kernel: Kernel, constants: Constants) -> Context:
    queues, has_one_barrier = defaultdict(set), True
    for instruction in kernel.code:
        _, opcode, operands = instruction.parts()
        has_one_barrier &= not opcode.startswith("BAR.") or operands == ["0x0"]
        for scoreboard in instruction.scoreboards:
            queues[scoreboard].add(opcode)
    return Context(kernel, constants, has_one_barrier, queues)


def _form(instruction: Instruction, context: Context) -> Form:
    try:
        return translate(instruction, context)
    except UnknownInstruction as unknown:
        raise UnknownInstruction(
            f"{context.kernel.name}: the emulator does not know {unknown}\n    {instruction}"
        ) from None
