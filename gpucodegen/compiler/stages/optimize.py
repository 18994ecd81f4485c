"""Translate to LLVM IR and optimise it for the target. The back end and the emulator both read this."""

from llvmlite.binding import ModuleRef
from mlir.dialects.llvm import translate_module_to_llvmir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import ROUTINES
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.stages.watching import watched
from gpucodegen.compiler.targets.machine import Machine
from gpucodegen.compiler.targets.routines import with_routines
from gpucodegen.errors import CompileError
from gpucodegen.formats.stage import Files, Job


def run(job: Job) -> Files:
    with parsed(job.inputs["7-llvm.mlir"]) as module, watched("translate", lambda: translated):
        translated: str = translate_module_to_llvmir(module.operation)
        if ROUTINES in module.operation.attributes:
            translated = with_routines(translated, attributes.get(module.operation, ROUTINES), job.target)
    with watched("optimize", lambda: text), Machine(job.target).optimized(translated) as optimized:
        _require_self_contained(optimized)
        text: str = str(optimized)
    return {"kernel.ll": text.encode()}


def _require_self_contained(module: ModuleRef) -> None:
    """No device library is linked in later, so all that may be left to declare is intrinsics."""
    for function in module.functions:
        if function.is_declaration and not function.name.startswith("llvm."):
            raise CompileError(f"the kernel calls {function.name}, which is not defined; give it a body")
