"""Stage 6: make address arithmetic explicit, narrow and hoisted, and check the kernel's resources."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.resources import require_launch
from gpucodegen.compiler.stages.per_dispatch import rewritten
from gpucodegen.compiler.stages.steps import on_dispatch
from gpucodegen.compiler.transforms.address.arithmetic import optimize_index_arithmetic
from gpucodegen.compiler.transforms.address.buffer_loads import use_buffer_loads
from gpucodegen.compiler.transforms.address.flatten import flatten_accesses
from gpucodegen.compiler.transforms.address.grids import fold_grid
from gpucodegen.compiler.transforms.address.resources import check_resources
from gpucodegen.compiler.transforms.address.shared_placement import place_shared_memory
from gpucodegen.formats.stage import Files, Job
from gpucodegen.formats.target import Target


def choose_buffer_loads(dispatch: Dispatch, target: Target) -> None:
    """Let AMD's buffer loads do the masking in a kernel with matrix instructions."""
    if target.traits.has_buffer_loads and dispatch.config.instruction:
        use_buffer_loads(dispatch)


def check_limits(dispatch: Dispatch, job: Job) -> None:
    """Refuse a kernel that needs more than the target has, or the options allow."""
    check_resources(dispatch, job.options.applied_to(job.target))


STEPS = (
    on_dispatch(flatten_accesses),
    on_dispatch.with_target(choose_buffer_loads),
    on_dispatch(optimize_index_arithmetic),
    on_dispatch(place_shared_memory),
    on_dispatch.with_target(fold_grid),
    on_dispatch.with_job(check_limits),
)


def run(job: Job) -> Files:
    def address(dispatch: Dispatch) -> None:
        require_launch(dispatch.function)
        for step in STEPS:
            step.run_on(dispatch, job)

    return {"6-address.mlir": rewritten(job.inputs["5-distribute.mlir"], address)}
