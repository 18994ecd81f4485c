"""Stage 6: make address arithmetic explicit, narrow and hoisted, and check the kernel's resources."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.resources import require_launch
from gpucodegen.model.stage import Files, Job
from gpucodegen.model.target import Target
from gpucodegen.stages.per_dispatch import rewritten
from gpucodegen.stages.steps import run_on_dispatch
from gpucodegen.transforms.address.arithmetic import optimize_index_arithmetic
from gpucodegen.transforms.address.buffer_loads import use_buffer_loads
from gpucodegen.transforms.address.flatten import flatten_accesses
from gpucodegen.transforms.address.grids import fold_grid
from gpucodegen.transforms.address.placement import place_shared_memory
from gpucodegen.transforms.address.resources import check_resources


def choose_buffer_loads(dispatch: Dispatch, target: Target) -> None:
    """Let AMD's buffer loads do the masking in a kernel with matrix instructions."""
    if target.traits.has_buffer_loads and dispatch.config.instruction:
        use_buffer_loads(dispatch)


def check_limits(dispatch: Dispatch, job: Job) -> None:
    """Refuse a kernel that needs more than the target has, or the options allow."""
    check_resources(dispatch, job.options.applied_to(job.target))


STEPS = (
    flatten_accesses,
    choose_buffer_loads,
    optimize_index_arithmetic,
    place_shared_memory,
    fold_grid,
    check_limits,
)


def run(job: Job) -> Files:
    def address(dispatch: Dispatch) -> None:
        require_launch(dispatch.function)
        run_on_dispatch(STEPS, dispatch, job)

    return {"6-address.mlir": rewritten(job.inputs["5-distribute.mlir"], address)}
