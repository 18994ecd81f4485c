"""Stage 7: expand math, and leave nothing but llvm ops and the vendor's nvvm or rocdl."""

from gpucodegen.compiler.analysis.resources import require_launch
from gpucodegen.compiler.ir.module import load_dialects, parsed, printed
from gpucodegen.compiler.mathlib.expand import lower_math
from gpucodegen.compiler.stages.parts.mlir import divided
from gpucodegen.compiler.stages.steps import on_function, on_module, run_on_module
from gpucodegen.compiler.targets.amd.subnormals import widen_flushing_mfma
from gpucodegen.compiler.targets.lowering import lowering_for
from gpucodegen.compiler.targets.nvidia.wgmma import pin_accumulators
from gpucodegen.compiler.transforms.llvm.bfloat16 import expand_bfloat_rounding
from gpucodegen.compiler.transforms.llvm.buffers import lower_memory
from gpucodegen.compiler.transforms.llvm.convert import to_llvm_dialect
from gpucodegen.compiler.transforms.llvm.divisions import guard_divisions
from gpucodegen.compiler.transforms.llvm.float8 import expand_float8_casts
from gpucodegen.compiler.transforms.llvm.fma import allow_fused_multiply_add
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in
from gpucodegen.compiler.transforms.llvm.legalization import scalarize_sub_byte_vectors
from gpucodegen.compiler.transforms.llvm.rounding_modes import expand_rounding_modes
from gpucodegen.compiler.transforms.llvm.threads import lower_threads
from gpucodegen.formats.stage import Division, Files, Job

STEPS = (
    on_function.with_job(allow_fused_multiply_add),
    on_function.with_job(widen_flushing_mfma),
    on_module(expand_rounding_modes),
    on_function.with_target(guard_divisions),
    on_module.with_job(lower_math),
    on_module.with_target(expand_float8_casts),
    on_module.with_target(expand_bfloat_rounding),
    on_module(scalarize_sub_byte_vectors),
    on_module.with_target(lower_memory),
    on_function(pin_accumulators),
    on_function.with_target(lower_threads),
    on_module.with_target(to_llvm_dialect),
)


def run(job: Job) -> Files:
    with parsed(job.inputs["6-address.mlir"]) as module:
        load_dialects("arith", "ub", "vector", "llvm", lowering_for(job.target).dialect)
        for kernel in kernels_in(module):
            require_launch(kernel)
        run_on_module(STEPS, module, job)
        return {"7-llvm.mlir": printed(module)}


def divide(job: Job) -> Division | None:
    return divided(job, "6-address.mlir", "7-llvm.mlir")
