"""Knowing a compiled folder by its contents, where no record tells who wrote its files."""

import re
from pathlib import Path

from gpucodegen.build.folders.files import read_whole
from gpucodegen.compiler.stages.table import LAUNCH, SOURCE, STAGES, Stage

PLAN = re.compile(rb"(?m)^[^/\n]*\bgcg\.plan = ")  # Every stage's MLIR has this attribute.
_LAUNCH_PLAN = re.compile(rb'\A\s*\{\s*"format": \d+,\s*"target": ')
_NAMED_BY_DIGEST = re.compile("[0-9a-f]{32}")


def stages_that_wrote(folder: Path) -> list[Stage]:
    """Those whose files only this compiler writes, and those that go on from there without a gap."""
    return max((_written_among(stages, folder) for stages in STAGES.values()), key=len)


def possible_files(stage: Stage, folder: Path) -> list[str]:
    sides = folder.glob(stage.side_files) if stage.side_files else ()
    named = (path.relative_to(folder).as_posix() for path in sides if _NAMED_BY_DIGEST.fullmatch(path.stem))
    return [*stage.outputs, *stage.optional_inputs, *named]


def _written_among(stages: tuple[Stage, ...], folder: Path) -> list[Stage]:
    found, follows = [], False
    for stage in stages:
        present = [folder / name for name in stage.outputs if (folder / name).is_file()]
        follows = (follows and len(present) == len(stage.outputs)) or any(map(_is_unmistakable, present))
        found += [stage] if follows else []
    return found


def _is_unmistakable(file: Path) -> bool:
    if file.name == LAUNCH:
        return bool(_LAUNCH_PLAN.search(read_whole(file)))
    return file.suffix == ".mlir" and file.name != SOURCE and bool(PLAN.search(read_whole(file)))
