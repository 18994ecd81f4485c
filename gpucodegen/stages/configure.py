"""Stage 1: choose each dispatch's pipeline and sizes, and write them on it with the reason."""

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.errors import CompileError
from gpucodegen.ir import attributes
from gpucodegen.ir.module import source_name
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.directed import directed_config
from gpucodegen.pipelines.selection import select
from gpucodegen.pipelines.source_tuning import source_tuning
from gpucodegen.pipelines.variants import add_aligned_variant
from gpucodegen.stages.per_dispatch import rewritten


def run(job: Job) -> Files:
    target = job.options.applied_to(job.target)
    names = []

    def configure(dispatch: Dispatch) -> None:
        """An entry in a tuning file takes the place of all that the source's ops choose."""
        tuning, op = (
            (job.tuning[dispatch.name], None) if dispatch.name in job.tuning else source_tuning(dispatch)
        )
        try:
            config = directed_config(dispatch, target, tuning)
            config = config or select(dispatch, target, job.options.skip_pipelines, tuning)
        except CompileError as error:
            is_general = error.where == source_name(dispatch.function.location)
            raise CompileError(error.message, op if op and is_general else error.where) from None
        attributes.put(dispatch.function, attributes.CONFIG, config.model_dump(exclude_defaults=True))
        names.append(dispatch.name)

    def configure_variants(dispatch: Dispatch) -> None:
        configure(dispatch)
        if variant := add_aligned_variant(dispatch):
            configure(variant)

    configured = rewritten(job.inputs["0-import.mlir"], configure_variants)
    if unknown := sorted(job.tuning.keys() - names):
        raise CompileError(f"its tuning names the dispatch {unknown[0]}; use one of {', '.join(names)}")
    return {"1-configure.mlir": configured}
