"""Stage 1: choose each dispatch's pipeline and sizes, and write them on it with the reason."""

from functools import partial

from gpucodegen.analysis.dispatch import Dispatch
from gpucodegen.errors import CompileError
from gpucodegen.ir import attributes
from gpucodegen.ir.module import source_name
from gpucodegen.model.dispatch_names import attention_in_place_of
from gpucodegen.model.stage import Files, Job
from gpucodegen.pipelines.directed import directed_config
from gpucodegen.pipelines.parallel_loops import asked_by
from gpucodegen.pipelines.selection import select
from gpucodegen.pipelines.source_tuning import source_tuning
from gpucodegen.pipelines.variants import configure_with_variants
from gpucodegen.stages.per_dispatch import rewritten


def run(job: Job) -> Files:
    target = job.options.applied_to(job.target)
    names = []

    def configure(dispatch: Dispatch) -> bool:
        """An entry in a tuning file takes the place of all that the source's ops choose."""
        tuning, op = (
            (job.tuning[dispatch.name], None) if dispatch.name in job.tuning else source_tuning(dispatch)
        )
        try:
            directed = directed_config(dispatch, target, tuning)
            is_users = bool(directed or tuning.given())
            asked = tuning if is_users else asked_by(job.options, dispatch)
            config = directed or select(dispatch, target, job.options.skip_pipelines, asked)
        except CompileError as error:
            is_general = error.where == source_name(dispatch.function.location)
            raise CompileError(error.message, op if op and is_general else error.where) from None
        attributes.put(dispatch.function, attributes.CONFIG, config.model_dump(exclude_defaults=True))
        names.append(dispatch.name)
        return is_users

    configured = rewritten(
        job.inputs["0-import.mlir"], partial(configure_with_variants, configure=configure, target=target)
    )
    for name in sorted(job.tuning.keys() - names):
        if not (fused := attention_in_place_of(name, names)):
            raise CompileError(f"its tuning names the dispatch {name}; use one of {', '.join(names)}")
        print(f"note: {name} is part of {fused}, so its tuning applies only with fuse_attention: false")
    return {"1-configure.mlir": configured}
