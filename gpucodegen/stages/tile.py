"""Stage 2: tile and fuse to workgroups, then to serial steps or threads, and promote operands."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.analysis.dispatch_form import require_dispatch_form
from gpucodegen.ir.preconditions import unsupported
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.selection import pipeline_of
from gpucodegen.stages.per_dispatch import rewritten
from gpucodegen.stages.steps import run_on_dispatch


def run(job: Job) -> Files:
    def tile(dispatch: Dispatch) -> None:
        require_dispatch_form(dispatch)
        pipeline = pipeline_of(dispatch)
        if rejection := pipeline.unsuited_to(dispatch):
            raise unsupported(dispatch.function, f"cannot go through {pipeline.name}, as {rejection.reason}")
        run_on_dispatch(pipeline.tile, dispatch, job)

    return {"2-tile.mlir": rewritten(job.inputs["1-configure.mlir"], tile)}
