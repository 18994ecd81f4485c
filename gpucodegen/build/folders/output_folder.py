"""A folder that commands write to, and in which the user may keep and edit files too.

Each job that writes there has a record of its files' digests, which decides what may happen to a file:

    in no record              it is the user's, so it is left alone, and a job that needs its name is refused
    as its record has it      it may be replaced or removed
    other than in its record  it has been edited, so it is copied first, and the user is told where to
"""

import json
import os
import shutil
import sys
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from gpucodegen.build.cache.keys import Key, digest, file_digest
from gpucodegen.build.folders.files import names_in, remove_empty_folders, write_whole
from gpucodegen.errors import UserError
from gpucodegen.formats.stage import Files

STATE = ".gpucodegen"  # It mirrors the folders beside it, and holds their records.
UNKNOWN = ""  # In place of the digest of a file that was written without a record.
_SAVED = Path(STATE, ".saved")
_RECORD = ".record"

Say = Callable[[str], None]


class Record(BaseModel):
    format: Literal[1] = 1
    key: Key  # All that the files were made from. An empty one matches no job's.
    files: dict[str, str]  # Their digests, as the job wrote them.
    replaced: dict[str, str] = {}  # Those of the stage's own files that overrides took the place of.


def say_on_stderr(message: str) -> None:
    print(message, file=sys.stderr)


class OutputFolder:
    def __init__(
        self, root: Path, name: str = ".", typed_root: Path | None = None, say: Say = say_on_stderr
    ) -> None:
        """The folder is `root / name`. `typed_root` is `root` as the user would type it."""
        self.path = root / name
        self.typed = (typed_root or root) / name
        self.state = root / STATE / name
        self._root, self._name, self._typed_root, self._say = root, name, typed_root or root, say
        self._saved: Path | None = None
        self._has_told_of_unknown = False

    def jobs(self) -> set[str]:
        """Those that have a record, even a damaged one."""
        return {name.removesuffix(_RECORD) for name in names_in(self.state) if name.endswith(_RECORD)}

    def record(self, job: str) -> Record | None:
        """A record that is damaged, or of another format, vouches for nothing."""
        try:
            return Record.model_validate_json((self.state / f"{job}{_RECORD}").read_bytes())
        except (OSError, ValueError):
            return None

    def written(self, job: str) -> dict[str, str]:
        return record.files if (record := self.record(job)) else {}

    def all_written(self) -> set[str]:
        return {name for job in self.jobs() for name in self.written(job)}

    def digest_of(self, name: str) -> str | None:
        """Of the file as it is now, if there is one."""
        return file_digest(self.path / name) if (self.path / name).is_file() else None

    def is_as_written(self, name: str) -> bool:
        return (now := self.digest_of(name)) is not None and any(
            self.written(job).get(name) == now for job in self.jobs()
        )

    def adopt(self, job: str, names: Iterable[str]) -> None:
        """Take these for the files of a job that left no record. They are treated as if they were edited."""
        if not self.record(job) and (present := [name for name in names if (self.path / name).is_file()]):
            self._write_record(job, Record(key={}, files=dict.fromkeys(present, UNKNOWN)))

    def require_free(self, names: Iterable[str], known: Collection[str] | None = None) -> None:
        """Refuse if a file of the user's has one of these names. By default any job's files are `known`."""
        if not (present := [name for name in names if os.path.lexists(self.path / name)]):
            return
        known = self.all_written() if known is None else known
        for name in present:
            if name not in known or (self.path / name).is_dir():
                raise UserError(
                    f"{self.typed / name}: would be overwritten, and gpucodegen did not write it; "
                    "move it away, or choose another output folder"
                )

    def write(
        self,
        job: str,
        files: Files,
        key: Key | None = None,
        replaced: dict[str, str] | None = None,
        spared: Collection[str] = (),
    ) -> None:
        """In place of the job's earlier files, except for those that are `spared`."""
        earlier = self.written(job)
        self.require_free(files, earlier)
        digests = {name: digest(content) for name, content in files.items()}
        staying = {name: earlier[name] for name in spared} | {
            name: new
            for name, new in digests.items()
            if earlier.get(name) in (new, UNKNOWN) and self.digest_of(name) == new
        }
        for name in reversed(earlier):
            if name not in staying:
                self.discard(name, earlier[name])
        # The record goes first, so that no interruption leaves a file that would pass for the user's.
        self._write_record(job, Record(key=key or {}, files=digests | staying, replaced=replaced or {}))
        for name, content in files.items():
            if name not in staying:
                write_whole(self.path / name, content, self._partial(job))

    def remove(self, job: str) -> None:
        for name, original in reversed(self.written(job).items()):
            self.discard(name, original)
        self._partial(job).unlink(missing_ok=True)
        (self.state / f"{job}{_RECORD}").unlink(missing_ok=True)

    def discard(self, name: str, original: str) -> None:
        """Remove a file that was written with the digest `original`, and keep a copy if it has changed."""
        path = self.path / name
        if path.is_dir() or not os.path.lexists(path):
            return
        if self.digest_of(name) not in (original, None) and path.stat().st_size:
            self._save(name, original)
        path.unlink()
        remove_empty_folders(self.path, Path(name).parent)

    def _save(self, name: str, original: str) -> None:
        if self._saved is None or (self._root / self._saved / name).exists():
            self._saved, self._has_told_of_unknown = self._new_folder_for_copies(), False
        copy, typed = self._root / self._saved / name, self._typed_root / self._saved
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(self.path / name, copy)
        if original != UNKNOWN:
            self._say(f"note: your edit of {self.typed / name} is set aside in {typed / name}")
        elif not self._has_told_of_unknown:
            self._has_told_of_unknown = True
            self._say(f"note: the earlier files of {self.typed} may hold edits, and are set aside in {typed}")

    def _new_folder_for_copies(self) -> Path:
        numbers = count(1)
        while True:
            with suppress(FileExistsError):
                (self._root / (folder := _SAVED / self._name / str(next(numbers)))).mkdir(parents=True)
                return folder

    def _write_record(self, job: str, record: Record) -> None:
        text = json.dumps(record.model_dump()).encode()
        write_whole(self.state / f"{job}{_RECORD}", text, self.state / f".{job}.partial")

    def _partial(self, job: str) -> Path:
        return self.path / f".{job}.partial"
