"""Stage 3: turn linalg ops into vector ops the size of a workgroup's tile, masked at the edges."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.selection import pipeline_of
from gpucodegen.stages.per_dispatch import rewritten
from gpucodegen.stages.steps import run_on_dispatch


def run(job: Job) -> Files:
    def vectorize(dispatch: Dispatch) -> None:
        run_on_dispatch(pipeline_of(dispatch).vectorize, dispatch, job)

    return {"3-vectorize.mlir": rewritten(job.inputs["2-tile.mlir"], vectorize)}
