"""Stage 5: write the program of one thread, with its ids, layouts, matrix instructions and barriers."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.ir.cleanup import fold
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.selection import pipeline_of
from gpucodegen.stages.per_dispatch import rewritten
from gpucodegen.stages.steps import run_on_dispatch

STEPS = (fold,)  # After the pipeline's own.


def run(job: Job) -> Files:
    def distribute(dispatch: Dispatch) -> None:
        run_on_dispatch((*pipeline_of(dispatch).distribute, *STEPS), dispatch, job)

    return {"5-distribute.mlir": rewritten(job.inputs["4-bufferize.mlir"], distribute)}
