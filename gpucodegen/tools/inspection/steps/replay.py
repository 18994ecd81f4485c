"""Running a built kernel's stages again, to see what each of their steps does and how long it takes."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path
from tempfile import TemporaryDirectory

from gpucodegen.build.folders.files import names_in, read_whole
from gpucodegen.build.folders.output_folder import OutputFolder
from gpucodegen.build.inputs.tuning import TuningFiles
from gpucodegen.build.programs import runnable_stages
from gpucodegen.compiler.stages.table import SOURCE, Stage
from gpucodegen.errors import UserError
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.stage import Files
from gpucodegen.formats.target import Target
from gpucodegen.tools.inspection.diff.patches import Patch, Version
from gpucodegen.tools.inspection.history import options_of
from gpucodegen.tools.inspection.isolation import Crashed, Isolation
from gpucodegen.tools.inspection.listings import CODE, stage_making
from gpucodegen.tools.inspection.lookup import BuiltKernel, did_you_mean


@dataclass(frozen=True)
class StepRun:
    step: str
    dispatch: str | None
    seconds: float
    patch: Patch | None  # From the IR before it to the IR after. None for a step that makes no code.


@dataclass(frozen=True)
class StageRun:
    stage: Stage
    steps: list[StepRun]
    seconds: float | None = None
    failure: str | None = None
    is_as_built: bool = True


def stages_named(typed: Sequence[str], target: Target, kernel: BuiltKernel) -> list[Stage]:
    """In their own order. With no names, all that the folder has the inputs of."""
    stages = {stage.name: stage for stage in runnable_stages(target)}
    wanted = [name if name in stages else stage_making(name) for name in typed]
    for word, name in zip(typed, wanted, strict=True):
        if name not in stages:
            raise UserError(
                f"{word}: no such stage; there are {', '.join(stages)}{did_you_mean(word, stages)}"
            )
    if wanted:
        return [stage for stage in stages.values() if stage.name in wanted]
    present = {SOURCE, *names_in(kernel.folder)}
    return [stage for stage in stages.values() if present.issuperset(stage.inputs)]


def write_dumps(run: StageRun, folder: Path) -> None:
    """In place of an earlier run's, which may have had other steps."""
    versions = (step.patch.new for step in run.steps if step.patch is not None)
    files = {Path(after.label).name: after.text.encode() for after in versions}
    dumps = OutputFolder(folder, run.stage.name)
    dumps.adopt("steps", files)
    dumps.write("steps", files)


def replay(
    kernel: BuiltKernel, stage: Stage, target: Target, settings: Settings, isolation: Isolation
) -> StageRun:
    """The stage starts from the built folder's files, and writes nothing there."""
    inputs = {name: _input(kernel, name) for name in stage.inputs}
    inputs |= {name: _input(kernel, name) for name in names_in(kernel.folder) & set(stage.optional_inputs)}
    tuning = TuningFiles(settings.tuning, [target.name]).entries(kernel.name, target.name)
    start = Version(stage.inputs[0], inputs[stage.inputs[0]].decode(errors="replace"))
    output = next((name for name in stage.outputs if name.endswith(CODE) and name != SOURCE), None)
    with TemporaryDirectory() as scratch:
        arguments = stage, inputs, target, options_of(kernel, settings), tuning, Path(scratch)
        try:
            files, seconds = isolation.call(
                "gpucodegen.tools.inspection.steps.recording:record_stage", *arguments
            )
        except UserError as error:
            steps = list(_finished_steps(Path(scratch), stage, start, output))
            where = _unfinished_step(Path(scratch, f"{len(steps)}.json"))
            cause = f"\n{error}" if isinstance(error, Crashed) else f": {error}"
            return StageRun(stage, steps, failure=f"the {stage.name} stage fails{where}{cause}")
        steps = list(_finished_steps(Path(scratch), stage, start, output))
    if not steps:
        patch = (
            Patch(start, Version(_label(stage, 0, stage.name, output), files[output].decode()))
            if output
            else None
        )
        steps = [StepRun(stage.name, None, seconds, patch)]
    return StageRun(stage, steps, seconds, is_as_built=_is_as_built(kernel, files))


def _input(kernel: BuiltKernel, name: str) -> bytes:
    """A failed import leaves no copy of the source."""
    path = kernel.folder / name
    if name == SOURCE and not path.exists() and kernel.records:
        path = kernel.records.source() or path
    if not path.is_file():
        raise UserError(f"{kernel.folder}: has no {name}, as its build did not get that far")
    return read_whole(path)


def _finished_steps(folder: Path, stage: Stage, before: Version, output: str | None) -> Iterator[StepRun]:
    for place, dump in enumerate(takewhile(Path.exists, (folder / f"{place}.ir" for place in count()))):
        entry = json.loads(dump.with_suffix(".json").read_bytes())
        after = Version(
            _label(stage, place, entry["step"], output), dump.read_bytes().decode(errors="replace")
        )
        yield StepRun(entry["step"], entry["dispatch"], entry["seconds"], Patch(before, after))
        before = after


def _label(stage: Stage, place: int, step: str, output: str | None) -> str:
    """The name of the step's dump."""
    return f"{stage.name}/{place:02}-{step}{Path(output or '').suffix}"


def _unfinished_step(entry: Path) -> str:
    if not entry.exists():
        return ""
    step = json.loads(entry.read_bytes())
    return f" in {step['step']}" + (f", on {step['dispatch']}" if step["dispatch"] else "")


def _is_as_built(kernel: BuiltKernel, files: Files) -> bool:
    paths = {kernel.folder / name: content for name, content in files.items()}
    return all(path.is_file() and path.read_bytes() == content for path, content in paths.items())
