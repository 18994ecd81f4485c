"""Stage 2: tile and fuse to workgroups, then to serial steps or threads, and promote operands."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.selection import pipeline_of
from gpucodegen.stages.per_dispatch import rewritten
from gpucodegen.stages.steps import run_on_dispatch


def run(job: Job) -> Files:
    def tile(dispatch: Dispatch) -> None:
        run_on_dispatch(pipeline_of(dispatch).tile, dispatch, job)

    return {"2-tile.mlir": rewritten(job.inputs["1-configure.mlir"], tile)}
