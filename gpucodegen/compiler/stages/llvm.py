"""Stage 7: expand math, and leave nothing but llvm ops and the vendor's nvvm or rocdl."""

from mlir import ir

from gpucodegen.compiler.analysis.resources import require_launch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import load_dialects, parsed, printed
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.compiler.mathlib.expand import expand_math
from gpucodegen.compiler.stages.steps import on_function, on_module, run_on_module
from gpucodegen.compiler.targets.amd.subnormals import widen_flushing_mfma
from gpucodegen.compiler.targets.lowering import lowering_for
from gpucodegen.compiler.targets.nvidia.wgmma import pin_accumulators
from gpucodegen.compiler.transforms.llvm import buffers, legalization, threads
from gpucodegen.compiler.transforms.llvm.accesses import lower_accesses, lower_buffer_loads, lower_copies
from gpucodegen.compiler.transforms.llvm.bfloat16 import expand_bfloat_rounding
from gpucodegen.compiler.transforms.llvm.convert import convert_to_llvm
from gpucodegen.compiler.transforms.llvm.divisions import guard_divisions
from gpucodegen.compiler.transforms.llvm.float8 import expand_byte_float_casts
from gpucodegen.compiler.transforms.llvm.fma import allow_fused_multiply_add
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in
from gpucodegen.compiler.transforms.llvm.rounding_modes import expand_rounding_modes
from gpucodegen.formats.stage import Files, Job
from gpucodegen.formats.target import Target


def lower_math(module: ir.Module, job: Job) -> None:
    """Replace math ops by calls to the project's own approximations."""
    expand_math(module, job.target.vendor, job.options.fast_math)


def lower_memory(module: ir.Module, target: Target) -> None:
    """Turn buffers into pointers, and lower their accesses and the barriers that order those."""
    lowering = lowering_for(target)
    for kernel in kernels_in(module):
        exchanged = buffers.exchanged_arguments(kernel)
        memrefs = {argument: argument.type for argument in body_of(kernel).arguments}
        buffers.lower_arguments(kernel, exchanged)
        buffers.lower_shared_buffers(module, kernel, lowering)
        buffers.lower_private_buffers(kernel, lowering)
        lower_accesses(kernel)
        lower_copies(kernel, memrefs)
        lower_buffer_loads(kernel, memrefs, target)
        threads.lower_barriers(kernel, lowering, orders_global_memory=bool(exchanged))


def lower_threads(kernel: ir.OpView, target: Target) -> None:
    """Put ids and shuffles in the vendor's terms."""
    threads.lower_ids(kernel, target, lowering_for(target))
    threads.lower_shuffles(kernel, target, lowering_for(target))


def to_llvm_dialect(module: ir.Module, target: Target) -> None:
    """Run upstream's conversions, and mark the kernels for the back end."""
    lowering = lowering_for(target)
    convert_to_llvm(module, lowering)
    for kernel in kernels_in(module):
        lowering.annotate_kernel(kernel, attributes.get(kernel, attributes.LAUNCH)["block"])
    lowering.annotate_module(module)


STEPS = (
    on_function.with_job(allow_fused_multiply_add),
    on_function.with_job(widen_flushing_mfma),
    on_module(expand_rounding_modes),
    on_function.with_target(guard_divisions),
    on_module.with_job(lower_math),
    on_module(expand_byte_float_casts),
    on_module.with_target(expand_bfloat_rounding),
    on_module(legalization.unroll_sub_byte_vectors),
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
