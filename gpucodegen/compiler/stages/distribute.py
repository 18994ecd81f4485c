"""Stage 5: write the program of one thread, with its ids, layouts, matrix instructions and barriers."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.cleanup import fold
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.stages.per_dispatch import rewritten
from gpucodegen.compiler.stages.steps import run_on_dispatch
from gpucodegen.compiler.transforms.distribute.form import require_tile_form, require_unwritten_inputs
from gpucodegen.formats.stage import Files, Job

STEPS = (fold,)  # After the pipeline's own.


def run(job: Job) -> Files:
    def distribute(dispatch: Dispatch) -> None:
        pipeline, processor = pipeline_of(dispatch), job.target.traits.processor
        is_suited = pipeline.processor == processor or pipeline.name == "base"
        dispatch.require_config(is_suited, f"a pipeline for a {processor.upper()}")
        require_unwritten_inputs(dispatch)
        if pipeline.vectorize and processor == "gpu":
            require_tile_form(dispatch, job.target)
        run_on_dispatch((*pipeline.distribute, *STEPS), dispatch, job)

    return {"5-distribute.mlir": rewritten(job.inputs["4-bufferize.mlir"], distribute)}
