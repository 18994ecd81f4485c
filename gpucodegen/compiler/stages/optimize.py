"""Translate to LLVM IR and optimise it for the target. The back end and the emulator both read this."""

import re
from collections.abc import Sequence
from functools import partial

from llvmlite.binding import ModuleRef
from mlir import ir
from mlir.dialects.llvm import translate_module_to_llvmir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import ROUTINES
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.stages.parts.llvm_ir import linked, with_own_helpers
from gpucodegen.compiler.stages.parts.mlir import ModuleText, without_name_or_locations
from gpucodegen.compiler.stages.parts.naming import each_named
from gpucodegen.compiler.stages.watching import watched
from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.compiler.targets.routines import with_routines
from gpucodegen.errors import CompileError
from gpucodegen.formats.stage import Division, Files, Job, Part
from gpucodegen.formats.target import Target

_VARIABLE = re.compile(r"  llvm.mlir.global (?!external @__shared_memory|[\w ]*constant )")


def run(job: Job) -> Files:
    with parsed(job.inputs["7-llvm.mlir"]) as module:
        return {"kernel.ll": optimized_ir(module, job.target).encode()}


def optimized_ir(module: ir.Module, target: Target) -> str:
    with watched("translate", lambda: translated):
        translated: str = translate_module_to_llvmir(module.operation)
        if ROUTINES in module.operation.attributes:
            translated = with_routines(translated, attributes.get(module.operation, ROUTINES), target)
    with watched("optimize", lambda: text), Machine(target).optimized(translated) as optimized:
        _require_self_contained(optimized)
        text: str = str(optimized)
    return text


def run_part(job: Job) -> Files:
    return {"kernel.ll": with_own_helpers(run(job)["kernel.ll"].decode()).encode()}


def divide(job: Job) -> Division | None:
    """Each dispatch may have its own helpers and constants, but not a variable that an edit shares."""
    module = ModuleText.of(job.inputs["7-llvm.mlir"].decode())
    if not module or not (modules := module.several_dispatches()):
        return None
    variables = [op.symbol for each in modules.values() for op in each.ops if _VARIABLE.match(op.heading)]
    if len(set(variables)) < len(variables):
        return None
    parts = [Part({"7-llvm.mlir": without_name_or_locations(name, each)}) for name, each in modules.items()]
    return Division(parts, partial(_join, [*modules]))


def _join(names: Sequence[str], made: Sequence[Files]) -> Files:
    return {"kernel.ll": linked(each_named("kernel.ll", names, made)).encode()}


def _require_self_contained(module: ModuleRef) -> None:
    """No device library is linked in later, so all that may be left to declare is intrinsics."""
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            raise CompileError(f"the kernel calls {function.name}, which is not defined; give it a body")
