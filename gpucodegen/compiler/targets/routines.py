"""The user's routines in LLVM IR: checking a call to one, and linking them into a kernel's module."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import llvmlite.binding as llvm

from gpucodegen.errors import CompileError
from gpucodegen.formats.beside import ROUTINES
from gpucodegen.formats.problems import choices
from gpucodegen.formats.target import Target

# What lets one routine serve both vendors.
_BUILT_IN = """
define i32 @gcg.warp_size() alwaysinline {{ ret i32 {warp_size} }}
define void @gcg.barrier() alwaysinline convergent {{ {barrier} ret void }}
define i32 @gcg.shuffle_xor(i32 %value, i32 %mask) alwaysinline convergent {{ {shuffle} ret i32 %theirs }}
"""
_BUILT_IN_TYPES = {"gcg.warp_size": "i32 ()", "gcg.barrier": "void ()", "gcg.shuffle_xor": "i32 (i32, i32)"}
_FOREIGN_INTRINSICS = {"nvidia": "llvm.amdgcn.", "amd": "llvm.nvvm."}
_BARRIERS = {
    "nvidia": "call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)",
    "amd": """fence syncscope("workgroup") release
        call void @llvm.amdgcn.s.barrier()
        fence syncscope("workgroup") acquire""",
}
_SHUFFLES = {
    "nvidia": "%theirs = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %value, i32 %mask, i32 31)",
    "amd": """%thread = call i32 @llvm.amdgcn.workitem.id.x()
        %warp_size = call i32 @gcg.warp_size()
        %lane = urem i32 %thread, %warp_size
        %other = xor i32 %lane, %mask
        %address = shl i32 %other, 2
        %theirs = call i32 @llvm.amdgcn.ds.bpermute(i32 %address, i32 %value)""",
}
_PARSE_ERROR = re.compile(r":(\d+):(\d+): error: (.*)")


def symbol_of(name: str) -> str:
    """What the kernel calls, so that no routine's name can clash with a kernel's."""
    return f"gcg.routine.{name}"


def problem_with_call(
    text: str, name: str, parameters: Sequence[tuple[str, str]], target: Target
) -> str | None:
    with llvm.create_context() as context, _parsed(text, context) as module:
        if (routine := _routine(module, name, target)) is None:
            defined = [each.name for each in module.functions if not each.is_declaration]
            return (
                f"there is no routine @{name} for {target.vendor}; define it, or use {choices(name, defined)}"
            )
        if str(routine.global_value_type) != f"void ({', '.join(type_ for type_, _ in parameters)})":
            listed = ", ".join(f"{type_} %{shown}" for type_, shown in parameters)
            return f"the routine does not fit this op; write it as `define void @{routine.name}({listed})`"
        if problem := _problem_with_callees(routine, module, target):
            return problem
        for variable in module.global_variables:
            if "addrspace(3)" in str(variable.type):
                return f"a routine cannot have shared memory, as @{variable.name} is; use shuffles instead"
    return None


def with_routines(kernels: str, text: str, target: Target) -> str:
    """Link them in, to be inlined. The optimiser drops what the kernels do not call."""
    built_in = _BUILT_IN.format(
        warp_size=target.warp_size, barrier=_BARRIERS[target.vendor], shuffle=_SHUFFLES[target.vendor]
    )
    with llvm.create_context() as context, llvm.parse_assembly(kernels, context) as module:
        own = {each.name for each in module.functions if not each.is_declaration}
        called = [each.name for each in module.functions if each.name.startswith(symbol_of(""))]
        with _parsed(text, context) as routines, llvm.parse_assembly(built_in, context) as helpers:
            found = {
                symbol: _routine(routines, symbol.removeprefix(symbol_of("")), target) for symbol in called
            }
            for function in [each for each in routines.functions if not each.is_declaration]:
                function.name = f"user.{function.name}"
                function.add_function_attribute("convergent")
                if not any(b"noinline" in group for group in function.attributes):
                    function.add_function_attribute("alwaysinline")
            for symbol, routine in found.items():
                assert routine is not None
                routine.name, routine.linkage = symbol, llvm.Linkage.external
            routines.triple, routines.data_layout = module.triple, module.data_layout
            module.link_in(routines, preserve=True)
            module.link_in(helpers, preserve=True)
        for function in module.functions:
            if not function.is_declaration and function.name not in own:
                function.linkage = llvm.Linkage.internal
        return str(module)


def _problem_with_callees(routine: llvm.ValueRef, module: llvm.ModuleRef, target: Target) -> str | None:
    functions, reached = {each.name: each for each in module.functions}, [routine.name]
    for name in reached:
        function = functions[name]
        if name.startswith(_FOREIGN_INTRINSICS[target.vendor]):
            return f"the routine calls @{name}, which {target.name} lacks; add a routine for {target.vendor}"
        is_given = name.startswith("llvm.") or _BUILT_IN_TYPES.get(name) == str(function.global_value_type)
        if function.is_declaration and not is_given:
            given = ", ".join(
                f"{type_.replace(' (', f' @{each}(')}" for each, type_ in _BUILT_IN_TYPES.items()
            )
            return f"the routine calls @{name}, which has no body; only intrinsics are given, and {given}"
        for instruction in (each for block in function.blocks for each in block.instructions):
            if instruction.opcode == "alloca" and target.vendor == "amd" and str(instruction.type) == "ptr":
                return f"@{name} has an alloca, which on AMD must be in addrspace(5)"
            if instruction.opcode == "call" and (callee := list(instruction.operands)[-1].name) in functions:
                reached += [callee] * (callee not in reached)
    return None


def _routine(module: llvm.ModuleRef, name: str, target: Target) -> llvm.ValueRef | None:
    defined = {each.name: each for each in module.functions if not each.is_declaration}
    return defined.get(f"{name}.{target.vendor}") or defined.get(name)


@contextmanager
def _parsed(text: str, context: llvm.ContextRef) -> Iterator[llvm.ModuleRef]:
    try:
        module = llvm.parse_assembly(text, context)
        module.verify()
    except RuntimeError as error:
        match = _PARSE_ERROR.search(str(error))
        line, column, cause = match.groups() if match else (1, 1, " ".join(str(error).split()))
        raise CompileError(f"{cause}; correct the LLVM IR", (int(line), int(column), ROUTINES)) from None
    with module:
        yield module
