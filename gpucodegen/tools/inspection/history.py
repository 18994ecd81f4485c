"""What a kernel was built with and how that went, as far as the build's records tell."""

import filecmp
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpucodegen.build.cache.keys import file_digest
from gpucodegen.build.folders.output_folder import UNKNOWN, Record
from gpucodegen.build.inputs.config import load_target
from gpucodegen.compiler.stages.table import EVERY_STAGE, LAUNCH, SOURCE
from gpucodegen.errors import UserError
from gpucodegen.formats.options import Options
from gpucodegen.formats.settings import Settings
from gpucodegen.formats.target import Target
from gpucodegen.tools.inspection.listings import MAKERS
from gpucodegen.tools.inspection.lookup import BuiltKernel


def target_of(kernel: BuiltKernel, settings: Settings, typed: str | None = None) -> Target:
    """`typed` is the user's word for it, which a folder without records may need."""
    with suppress(ValueError):
        return Target(**_recorded(kernel, "target:"))
    name = typed or next(
        (each for each in settings.targets if Path(each).stem == kernel.target), kernel.target
    )
    if name is None:
        raise UserError(f"{kernel.folder}: has no {LAUNCH} to tell its target; give it with --target")
    return load_target(name)


def options_of(kernel: BuiltKernel, settings: Settings) -> Options:
    """Those of the build, except where the settings ask for others than the defaults."""
    try:
        return Options(**_recorded(kernel, "setting:") | settings.options.model_dump(exclude_defaults=True))
    except ValueError:
        return settings.options


def failure_of(kernel: BuiltKernel) -> str | None:
    """Why the folder is not complete, if it is not."""
    if (kernel.folder / LAUNCH).is_file():
        return None
    records = kernel.records
    for stage in EVERY_STAGE:
        if records and not records.read(stage) and (message := records.last_failure(stage)):
            return f"the {stage.name} stage failed: {message}"
    return f"its build did not get as far as {LAUNCH}"


def notes_on(kernel: BuiltKernel) -> list[str]:
    """The ways in which the folder is not simply what the compiler makes of today's source."""
    notes = []
    for record in records_of(kernel):
        notes += [f"{name} is from an override" for name in record.replaced]
        for name in MAKERS.keys() & record.files.keys():
            with suppress(FileNotFoundError):
                if record.files[name] not in (file_digest(kernel.folder / name), UNKNOWN):
                    notes.append(f"{name} has been edited")
    with suppress(OSError):
        source = kernel.records.source() if kernel.records else None
        if source and not filecmp.cmp(source, kernel.folder / SOURCE, shallow=False):
            notes.append(f"{os.path.relpath(source)} has changed since this was built")
    return notes


def records_of(kernel: BuiltKernel) -> list[Record]:
    stages = {stage.name: stage for stage in EVERY_STAGE}.values()
    return list(filter(None, map(records.read, stages))) if (records := kernel.records) else []


def _recorded(kernel: BuiltKernel, kind: str) -> dict[str, Any]:
    parts = (part for record in records_of(kernel) for part in record.key.items())
    return {name.removeprefix(kind): json.loads(value) for name, value in parts if name.startswith(kind)}
