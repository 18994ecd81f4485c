"""Checks: jobs that read a built folder, call a function of another package, and write one JSON file."""

import json
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from pydantic import BaseModel

from gpucodegen.compiler.stages.table import Stage
from gpucodegen.errors import UserError
from gpucodegen.formats.stage import Files
from gpucodegen.formats.target import Target


@dataclass(frozen=True, eq=False)
class Check:
    name: str
    function: str  # "module:name", of `run(folder, target, options) -> dict`.
    reads: tuple[str, ...]  # Names or globs in the built folder.
    options: BaseModel | None = None

    @property
    def outputs(self) -> tuple[str]:
        return (f"{self.name}.json",)


# What one job does in a built folder.
Task = Stage | Check


def run_check(check: Check, files: Files, target: Target) -> Files:
    """The function is shown only what it declares, so it cannot depend on anything that its key lacks."""
    with TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
        try:
            result = resolve_name(check.function)(folder, target, check.options)
        except UserError as error:
            message = str(error).replace(f"{scratch}/", "").removeprefix(f"{scratch}: ")
            raise UserError(f"{check.name}: {message}") from None
    return {check.outputs[0]: f"{json.dumps(dict(result), indent=1)}\n".encode()}
