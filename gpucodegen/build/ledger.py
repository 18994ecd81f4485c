"""The record of what each built file was made from.

It lives in the output folder and not in Snakemake's metadata, which belongs to a working folder: so it stays
true when .snakemake is deleted, or when builds from different places write to one output folder.
"""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel

from gpucodegen.build.check import Step
from gpucodegen.build.folder import names_in, remove_if_empty, remove_outputs, write_whole
from gpucodegen.build.keys import Key, digest
from gpucodegen.model.stage import Files
from gpucodegen.stages.table import EVERY_STAGE

# Under the output folder. It mirrors the built folders, with a record and a log for each job.
STATE = ".gpucodegen"
FAILED = "failed: "  # How the last line of a failed job's log goes on, after the job's name.
_RECORD = ".record"
_SOURCE = ".source"
_STAGE_RECORDS = {f"{stage.name}{_RECORD}" for stage in EVERY_STAGE}


class Record(BaseModel):
    format: Literal[1] = 1
    key: Key
    files: dict[str, str]  # Their digests, as the job wrote them.
    replaced: dict[str, str] = {}  # Those of the stage's own files that overrides took the place of.


class Ledger:
    """Of one built folder, whose path under `out` is `name`. Jobs on other machines share it."""

    def __init__(self, out: Path, name: str) -> None:
        self.name = name
        self._out = out
        self._folder = out / name
        self._state = out / STATE / name

    @classmethod
    def all_under(cls, out: Path) -> Iterator[Self]:
        for folder, _, names in os.walk(out / STATE):
            if _SOURCE in names:
                yield cls(out, os.path.relpath(folder, out / STATE))

    def read(self, step: Step) -> Record | None:
        """A record that is damaged, or of another format, vouches for nothing."""
        try:
            return Record.model_validate_json((self._state / f"{step.name}{_RECORD}").read_bytes())
        except (OSError, ValueError):
            return None

    def withdraw(self, step: Step) -> None:
        """Call before the step's files change: a build that is then killed leaves no claim about them."""
        (self._state / f"{step.name}{_RECORD}").unlink(missing_ok=True)

    def record(self, step: Step, key: Key, files: Files, replaced: dict[str, str]) -> None:
        digests = {name: digest(content) for name, content in files.items()}
        record = Record(key=key, files=digests, replaced=replaced)
        (self._state / f"{step.name}{_RECORD}").write_text(json.dumps(record.model_dump()))

    def log(self, step: Step, output: str, ending: str) -> None:
        self._log(step).write_text(f"{output}{step.name}: {ending}\n", errors="surrogateescape")

    def last_failure(self, step: Step) -> str | None:
        """The first line of the message."""
        try:
            found = re.search(f"{step.name}: {FAILED}(.*)", self._log(step).read_text(errors="replace"))
        except OSError:
            return None
        return found[1] if found else None

    def claim_for(self, source: Path) -> None:
        """The path is kept from the output folder, so that the two can move together."""
        path = os.fsencode(os.path.relpath(source.parent.resolve() / source.name, self._out.resolve()))
        if path != self._source():
            write_whole(self._state / _SOURCE, path, self._state / f"{_SOURCE}.{os.getpid()}")

    def source(self) -> Path:
        return self._out.resolve() / os.fsdecode(self._source())

    def source_is_gone(self) -> bool:
        return not self.source().is_file()

    def remove_check_results(self) -> None:
        for name in names_in(self._state) - _STAGE_RECORDS:
            if name.endswith(_RECORD):
                (self._folder / f"{name.removesuffix(_RECORD)}.json").unlink(missing_ok=True)
                (self._state / name).unlink(missing_ok=True)

    def remove_with_outputs(self) -> None:
        """Leaves all else: the folder may hold the user's files, or those of a kernel nested under it."""
        self.remove_check_results()
        remove_outputs(self._folder, EVERY_STAGE)
        for file in sorted(self._state.iterdir(), reverse=True):
            if file.is_file():
                file.unlink()
        for root in (self._out, self._out / STATE):
            for folder in (Path(self.name), *Path(self.name).parents[:-1]):
                remove_if_empty(root / folder)

    def _log(self, step: Step) -> Path:
        return self._state / f"{step.name}.log"

    def _source(self) -> bytes:
        try:
            return (self._state / _SOURCE).read_bytes()
        except FileNotFoundError:
            return b""
