"""Calling stages directly: what a worker does, and what a test or a debugger wants."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import PurePosixPath
from typing import NoReturn, cast

from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.programs import runnable_stages
from gpucodegen.compiler.stages.table import SOURCE, Stage
from gpucodegen.formats.options import Options
from gpucodegen.formats.stage import Files, Job
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


def compile_in_process(
    source: bytes,
    target: Target | str,
    options: Options | None = None,
    *,
    tuning: Mapping[str, Tuning] | None = None,
    beside: Files | None = None,
    until: str = "launch",
) -> Files:
    """The files of every stage up to the one named. An abort in MLIR or LLVM ends the calling process."""
    if isinstance(target, str):
        target = load_target(target)
    stages = runnable_stages(target)
    files = {SOURCE: source, **(beside or {})}
    for stage in stages[: [stage.name for stage in stages].index(until) + 1]:
        files |= run_stage(stage, files, target, options or Options(), tuning)
    return files


def run_stage(
    stage: Stage,
    files: Files,
    target: Target | None,
    options: Options,
    tuning: Mapping[str, Tuning] | None = None,
) -> Files:
    """The stage is shown only what it declares, so it cannot depend on anything that its key lacks."""
    if target:
        target, options = target.on_this_host(), options.suited_to(target)
    optional = {name: files[name] for name in stage.optional_inputs if name in files}
    job = Job(
        inputs={name: files[name] for name in stage.inputs} | optional,
        target=target if target and stage.uses_target else cast(Target, _UndeclaredTarget()),
        options=Options(**options.model_dump(include=set(stage.options))),
        tuning=tuning if tuning and stage.uses_tuning else {},
    )
    copied = {name: files[name] for name in stage.inputs if name in stage.outputs}
    outputs: Files = copied | dict(import_module(f"gpucodegen.compiler.stages.{stage.module}").run(job))
    named = {
        name for name in outputs if not (stage.side_files and PurePosixPath(name).match(stage.side_files))
    }
    if named != set(stage.outputs):
        raise ValueError(f"the stage returned {sorted(named)}, but the table lists {sorted(stage.outputs)}")
    return {**outputs, **optional}


class _UndeclaredTarget:
    def __getattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"the stage reads target.{name}, so it needs uses_target in stages/table.py")
