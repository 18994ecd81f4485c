"""Starting a compilation from an intermediate rather than from a source."""

import json
import re
from contextlib import suppress
from pathlib import Path

from gpucodegen.build.folders.files import read_whole
from gpucodegen.build.folders.unrecorded import PLAN
from gpucodegen.build.inputs.overrides import INTERMEDIATES
from gpucodegen.compiler.stages.table import EVERY_STAGE, LAUNCH, LOCATIONS, STAGES, Stage
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import choices
from gpucodegen.formats.stage import Files
from gpucodegen.formats.target import Target

_MAKERS = {stage.name: name for stage in EVERY_STAGE for name in stage.outputs if name in INTERMEDIATES}
_CONSTANT = re.compile(rb'file = "(constants/\w+\.bin)"')


def intermediate_in(file: Path, made_by: str | None) -> str | None:
    """Which stage's file this is, by the name that it has in a built folder. None for a source."""
    if made_by == "source":
        return None
    if made_by is not None:
        if made_by not in _MAKERS:
            raise UserError(f"--from: {made_by!r} is not one of {choices(made_by, ['source', *_MAKERS])}")
        return _MAKERS[made_by]
    if (name := f"kernel{file.suffix}") in INTERMEDIATES:
        return name
    if file.name in ("kernel.s", "kernel.o", "kernel.cubin", "kernel.hsaco", "kernel.spv"):
        raise UserError(f"{file}: no stage goes on from this; start from {', '.join(INTERMEDIATES)}")
    if not PLAN.search(file.read_bytes()):
        return None
    if found := next((name for name in INTERMEDIATES if Path(name).stem in file.stem), None):
        return found
    raise UserError(f"{file}: is an intermediate; say which stage made it, as with --from tile")


def files_until(name: str, file: Path, target: Target) -> dict[Stage, Files]:
    """For each stage up to the one that makes `name`, those of its files that are in the folder of `file`.

    `file` itself stands for `name`. The others are what `verify` and the later stages still need.
    """
    stages = STAGES[target.vendor]
    place = next((place for place, stage in enumerate(stages) if name in stage.outputs), None)
    if place is None:
        raise UserError(f"{file}: {target.name} has no {name}; choose another target")
    beside = {stage: _beside(file, stage) for stage in stages[: place + 1]}
    beside[stages[place]][name] = file.read_bytes()
    files = {each: content for found in beside.values() for each, content in found.items()}
    made = {output for stage in stages[place + 1 :] for output in stage.outputs}
    needed = {each for stage in stages[place + 1 :] for each in stage.inputs} - made - {LOCATIONS}
    constants = {found.decode() for each in needed & files.keys() for found in _CONSTANT.findall(files[each])}
    if missing := sorted((needed | constants) - files.keys()):
        raise UserError(f"{file}: needs {missing[0]} beside it; copy that from the kernel's built folder")
    return dict(beside)


def other_target(name: str, file: Path, target: Target) -> str | None:
    """A warning, if the folder of `file` was built for another target than this, and `name` depends on it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        built_for = json.loads((file.parent / LAUNCH).read_bytes())["target"]
        if built_for != target.name and name != INTERMEDIATES[0]:
            return f"warning: {file} was configured for {built_for}, so it may be wrong for {target.name}"
    return None


def _beside(file: Path, stage: Stage) -> dict[str, bytes]:
    folder = file.parent
    paths = [
        *map(folder.joinpath, stage.outputs + stage.optional_inputs),
        *(folder.glob(stage.side_files) if stage.side_files else ()),
    ]
    return {path.relative_to(folder).as_posix(): read_whole(path) for path in paths if path.is_file()}
