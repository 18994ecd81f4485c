"""Stage 1: choose each dispatch's pipeline and sizes, and write them on it with the reason."""

from functools import partial

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.dispatch_form import require_dispatch_form
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed, printed, source_name
from gpucodegen.compiler.pipelines.directed.choice import directed_config
from gpucodegen.compiler.pipelines.scalar.parallel_loops import asked_by
from gpucodegen.compiler.pipelines.selection import select
from gpucodegen.compiler.pipelines.source_tuning import source_tuning
from gpucodegen.compiler.pipelines.variants import configure_with_variants
from gpucodegen.compiler.stages.per_dispatch import rewrite_each
from gpucodegen.errors import CompileError
from gpucodegen.formats.dispatch_names import attention_in_place_of, may_be_outdated
from gpucodegen.formats.stage import WARNING, Files, Job
from gpucodegen.formats.tuning import Tuning


def run(job: Job) -> Files:
    with parsed(job.inputs["0-import.mlir"]) as module:
        rewrite_each(module, require_dispatch_form)
        configure = _Configure(job, _take_redivided(module))
        rewrite_each(module, partial(configure_with_variants, configure=configure, target=configure.target))
        configure.check_unused_entries()
        return {"1-configure.mlir": printed(module)}


def _take_redivided(module: ir.Module) -> list[str]:
    if attributes.REDIVIDED not in module.operation.attributes:
        return []
    prefixes: list[str] = attributes.get(module.operation, attributes.REDIVIDED)
    del module.operation.attributes[attributes.REDIVIDED]
    return prefixes


class _Configure:
    def __init__(self, job: Job, redivided: list[str]) -> None:
        self.target = job.options.applied_to(job.target)
        self._job, self._redivided = job, redivided
        self._names: list[str] = []

    def __call__(self, dispatch: Dispatch) -> bool:
        """An entry in a tuning file takes the place of all that the source's ops choose."""
        self._names.append(dispatch.name)
        if dispatch.name in self._job.tuning:
            try:
                return self._configure(dispatch, self._job.tuning[dispatch.name], None)
            except CompileError as error:
                if not may_be_outdated(dispatch.name, self._redivided):
                    raise
                print(f"{WARNING}a tuning entry is passed over: {error.message}")
        return self._configure(dispatch, *source_tuning(dispatch))

    def check_unused_entries(self) -> None:
        for name in sorted(self._job.tuning.keys() - self._names):
            if fused := attention_in_place_of(name, self._names):
                problem = f"{name} is part of {fused}, so its tuning applies only with fuse_attention: false"
            else:
                problem = f"its tuning names the dispatch {name}; use one of {', '.join(self._names)}"
            if not (fused or may_be_outdated(name, self._redivided)):
                raise CompileError(problem)
            print(f"{WARNING}a tuning entry is passed over: {problem}")

    def _configure(self, dispatch: Dispatch, tuning: Tuning, op: str | None) -> bool:
        """`op` is the one in the source that gives the tuning. Returns whether the user chose anything."""
        options = self._job.options
        try:
            directed = directed_config(dispatch, self.target, tuning)
            is_users = bool(directed or tuning.given())
            asked = tuning if is_users else asked_by(options, dispatch)
            config = directed or select(dispatch, self.target, options.skip_pipelines, asked)
        except CompileError as error:
            is_general = error.where == source_name(dispatch.function.location)
            raise CompileError(error.message, op if op and is_general else error.where) from None
        attributes.put(dispatch.function, attributes.CONFIG, config.model_dump(exclude_defaults=True))
        return is_users
