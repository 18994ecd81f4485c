"""Stage 7 for Vulkan: expand math and narrow types, and leave nothing but the spirv dialect."""

from mlir import ir

from gpucodegen.compiler.analysis.resources import require_launch
from gpucodegen.compiler.ir.module import load_dialects, parsed, printed, run_passes
from gpucodegen.compiler.mathlib.expand import lower_math
from gpucodegen.compiler.stages.steps import on_function, on_module, run_on_module
from gpucodegen.compiler.targets.vulkan.matrices import lower_matrix_products
from gpucodegen.compiler.targets.vulkan.memory_model import memory_model_of
from gpucodegen.compiler.transforms.llvm.buffers import exchanged_arguments
from gpucodegen.compiler.transforms.llvm.fma import allow_fused_multiply_add
from gpucodegen.compiler.transforms.llvm.kernels import kernels_in
from gpucodegen.compiler.transforms.llvm.rounding_modes import expand_rounding_modes
from gpucodegen.compiler.transforms.spirv import buffers, fma, integers, rounding, small_floats, threads
from gpucodegen.compiler.transforms.spirv.arithmetic import lower_arithmetic
from gpucodegen.compiler.transforms.spirv.calls import inline_calls_with_several_results
from gpucodegen.compiler.transforms.spirv.control import lower_control_flow
from gpucodegen.compiler.transforms.spirv.legality import refuse_illegal_ops, refuse_illegal_types
from gpucodegen.compiler.transforms.spirv.legalization import legalize_ops
from gpucodegen.compiler.transforms.spirv.module import to_spirv_module
from gpucodegen.compiler.transforms.spirv.scalarization import scalarize_vectors
from gpucodegen.formats.stage import Files, Job
from gpucodegen.formats.target import Target


def bind_kernels(module: ir.Module, target: Target) -> None:
    """Lower buffers to arrays of words, and ids, shuffles and barriers to Vulkan's."""
    model = memory_model_of(module.operation)
    for kernel in kernels_in(module):
        exchanged = exchanged_arguments(kernel)
        threads.lower_ids(kernel)
        threads.lower_shuffles(kernel, target)
        threads.lower_barriers(kernel, model, orders_global_memory=bool(exchanged))
        buffers.lower_arguments(kernel, exchanged, model)
        buffers.lower_shared_buffers(kernel, model)
        buffers.lower_private_buffers(kernel)


def fold_elements(module: ir.Module) -> None:
    """Fold away the vectors that only moved elements, and make each loop an scf.while."""
    run_passes(module.operation, "canonicalize", "cse", "scf-for-to-while")


def eliminate_common_subexpressions(module: ir.Module) -> None:
    """Remove the ops that repeat another, or have no use."""
    run_passes(module.operation, "cse")


STEPS = (
    on_module.with_target(refuse_illegal_types),
    on_function.with_job(allow_fused_multiply_add),
    on_module(expand_rounding_modes),
    on_module.with_job(lower_math),
    on_module(integers.split_wide_integers),
    on_module(lower_matrix_products),
    on_module.with_target(bind_kernels),
    on_module(scalarize_vectors),
    on_module(fold_elements),
    on_module(small_floats.compute_small_floats_in_f32),
    on_module(small_floats.expand_small_float_casts),
    on_module.with_target(fma.emulate_fma),
    on_module(legalize_ops),
    on_module(inline_calls_with_several_results),
    on_module(integers.widen_narrow_arithmetic),
    on_module(integers.promote_types),
    on_module(fma.fuse_multiply_adds),
    on_module.with_target(rounding.hide_operands),
    on_module(lower_arithmetic),
    on_module(refuse_illegal_ops),
    on_module(eliminate_common_subexpressions),
    on_module(lower_control_flow),
    on_module(to_spirv_module),
)


def run(job: Job) -> Files:
    with parsed(job.inputs["6-address.mlir"]) as module:
        load_dialects("arith", "func", "llvm", "math", "scf", "spirv", "vector")
        for kernel in kernels_in(module):
            require_launch(kernel)
        run_on_module(STEPS, module, job)
        return {"7-spirv.mlir": printed(module)}
