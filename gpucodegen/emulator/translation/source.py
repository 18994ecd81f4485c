"""Reads kernel.ll, and picks out the functions and variables that one kernel uses."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

import llvmlite.binding as llvm

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.translation.syntax import NAME, address_space

SHARED_SPACE = 3
# Inline assembly has @s of its own, so it matches too, with no name.
GLOBAL_NAME = re.compile(rf'@({NAME})| asm (?:\w+ )*"[^"]*"')


@dataclass(frozen=True)
class Variable:
    """A global variable. `definition` is the type, initialiser and alignment that follow its keywords."""

    name: str
    is_shared: bool
    size: int
    alignment: int
    definition: str


@dataclass
class KernelSource:
    name: str
    text: str
    cluster: int = 1
    helpers: list[str] = field(default_factory=list)
    shared: list[Variable] = field(default_factory=list)
    tables: list[Variable] = field(default_factory=list)


class GpuModule:
    """Keeps text only: the garbage collector may free an llvmlite context before the module in it."""

    def __init__(self, text: str, target: str) -> None:
        chip = re.search(r'"target-cpu"="(\w+)"', text)
        self.chip = chip[1] if chip else target
        self.warp_size = _warp_size(text, self.chip)
        try:
            with llvm.create_context() as context, llvm.parse_assembly(text, context) as module:
                module.verify()
                layout = llvm.create_target_data(module.data_layout)
                self._functions = {
                    each.name: str(each) for each in module.functions if not each.is_declaration
                }
                self._clusters = {each.name: _cluster(each) for each in module.functions}
                variables = (_read_variable(each, layout) for each in module.global_variables)
                self._variables = {variable.name: variable for variable in variables if variable}
        except RuntimeError as error:
            raise UnsupportedKernel(f"kernel.ll is not valid LLVM IR: {str(error).strip()}") from None

    def kernel(self, name: str) -> KernelSource:
        if name not in self._functions:
            raise UnsupportedKernel(f"kernel.ll does not define the kernel {name}; build it again")
        kernel = KernelSource(name, self._functions[name], cluster_along_x(name, self._clusters[name]))
        seen, pending = {name}, [kernel.text]
        while pending:
            for symbol in filter(None, GLOBAL_NAME.findall(pending.pop())):
                used = symbol.strip('"')
                if used in seen or used.startswith("llvm."):
                    continue
                seen.add(used)
                if variable := self._variables.get(used):
                    (kernel.shared if variable.is_shared else kernel.tables).append(variable)
                elif helper := self._functions.get(used):
                    kernel.helpers.append(helper)
                    pending.append(helper)
                else:  # Left alone, it might link to the host's symbol of that name.
                    raise UnsupportedKernel(f"{name} uses {used}, which kernel.ll does not define")
        return kernel


def cluster_along_x(kernel: str, sizes: Sequence[int]) -> int:
    if prod(sizes[1:]) != 1:
        raise UnsupportedKernel(
            f"{kernel} has clusters of {tuple(sizes)}: the emulator has them along x only"
        )
    return prod(sizes)


def _cluster(function: llvm.ValueRef) -> list[int]:
    found = re.search(rb'"nvvm\.cluster_dim"="([\d,]+)"', b" ".join(function.attributes))
    return list(map(int, found[1].split(b","))) if found else []


def _read_variable(variable: llvm.ValueRef, layout: llvm.TargetData) -> Variable | None:
    keywords, definition = re.split(r" (?:global|constant) ", str(variable), maxsplit=1)
    is_shared = address_space(keywords) == SHARED_SPACE
    if variable.is_declaration and not is_shared:
        return None
    alignment = re.search(r", align (\d+)", definition)
    size = layout.get_abi_size(variable.global_value_type)
    return Variable(variable.name, is_shared, size, int(alignment[1]) if alignment else 16, definition)


def _warp_size(text: str, chip: str) -> int:
    if width := re.search(r"\+wavefrontsize(32|64)", text):
        return int(width[1])
    return 64 if chip.startswith("gfx9") else 32
