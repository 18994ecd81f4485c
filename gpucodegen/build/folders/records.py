"""A built folder's records and logs, and writing its files so that none outlives those that it came from.

They live in the output folder and not in Snakemake's metadata, which belongs to a working folder: so they
hold when .snakemake is deleted, or when builds from different places write to one output folder.
"""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from gpucodegen.build.cache.keys import Key, digest
from gpucodegen.build.check import Check, Task
from gpucodegen.build.folders.files import names_in, remove_empty_folders, write_whole
from gpucodegen.build.folders.output_folder import STATE, UNKNOWN, OutputFolder, Record, Say, say_on_stderr
from gpucodegen.build.folders.unrecorded import possible_files, stages_that_wrote
from gpucodegen.compiler.stages.table import BUILT_FILES, EVERY_STAGE, LOCATIONS, SOURCE, STAGES, Stage
from gpucodegen.formats.stage import Files

FAILED = "failed: "  # How the last line of a failed job's log goes on, after the job's name.
_SOURCE = ".source"
_LAST_FIRST = dict.fromkeys(stage.name for stage in reversed(EVERY_STAGE)).keys()


class FolderRecords:
    """Of one built folder, whose path under `out` is `name`. Jobs on other machines share it."""

    def __init__(self, out: Path, name: str, typed_out: Path | None = None, say: Say = say_on_stderr) -> None:
        self.name = name
        self.folder = OutputFolder(out, name, typed_out, say)
        self._out = out
        self._state = self.folder.state

    @classmethod
    def all_under(cls, out: Path, typed_out: Path | None = None, say: Say = say_on_stderr) -> Iterator[Self]:
        for folder, _, names in os.walk(out / STATE):
            if _SOURCE in names:
                yield cls(out, os.path.relpath(folder, out / STATE), typed_out, say)

    @classmethod
    def of(cls, folder: Path) -> Self:
        """That of the build which the folder is part of, or else one that the folder holds itself."""
        whole = folder.resolve()
        for out in whole.parents[1:]:
            if (out / STATE / (name := whole.relative_to(out)) / _SOURCE).is_file():
                return cls(out, name.as_posix(), out if folder.is_absolute() else Path(os.path.relpath(out)))
        return cls(folder, ".")

    def read(self, task: Task) -> Record | None:
        return self.folder.record(task.name)

    def make_room(self, tasks: Sequence[Task], earlier: Collection[Stage] = ()) -> None:
        """Call before the tasks first write, to refuse in time. The files of `earlier` stages are to stay."""
        folder, jobs = self.folder, self.folder.jobs()
        if isinstance(check := tasks[0], Check):
            folder.adopt(check.name, check.outputs if check.name in jobs else ())
        elif (present := names_in(folder.path) & BUILT_FILES) and present - (known := folder.all_written()):
            recorded = [stage for stage in EVERY_STAGE if stage.name in jobs]  # Their records may be damaged.
            for stage in (*stages_that_wrote(folder.path), *recorded):
                if stage not in earlier:
                    names = possible_files(stage, folder.path)
                    folder.adopt(stage.name, (name for name in names if name not in known))
        folder.require_free(name for task in tasks for name in task.outputs)

    def keep(
        self,
        task: Task,
        vendor: str,
        files: Files,
        key: Key | None = None,
        replaced: dict[str, str] | None = None,
        spared: Collection[str] = (),
    ) -> None:
        """Write the task's files. Those of later stages go first, unless what they came from is the same."""
        if isinstance(task, Stage):
            self.remove_check_results()
            stages = STAGES[vendor]
            if not self._passes_on_the_same(task, files, spared):
                self._remove_all_but(stages[: stages.index(task) + 1])
            elif task != stages[-1] and UNKNOWN not in self.folder.written(stages[-1].name).values():
                self.folder.remove(stages[-1].name)  # launch.json would say that the folder is complete.
        self.folder.write(task.name, files, key, replaced, spared)

    def discard_from(self, task: Task, vendor: str) -> None:
        """Remove the files of this task and the later ones, so that none looks current after a failure."""
        if isinstance(task, Check):
            self.folder.remove(task.name)
        else:
            self.remove_check_results()
            self._remove_all_but(STAGES[vendor][: STAGES[vendor].index(task)])
            remove_empty_folders(self._out, Path(STATE, self.name))

    def log(self, task: Task, output: str, ending: str) -> None:
        self._log(task).write_text(f"{output}{task.name}: {ending}\n", errors="surrogateescape")

    def log_as_current(self, task: Task) -> None:
        """The log keeps what the task printed when it made its files."""
        with suppress(OSError):
            printed = self._log(task).read_text(errors="surrogateescape").rpartition(f"{task.name}: ")[0]
            self.log(task, printed, "was up to date")

    def last_failure(self, task: Task) -> str | None:
        """The first line of the message."""
        try:
            found = re.search(f"{task.name}: {FAILED}(.*)", self._log(task).read_text(errors="replace"))
        except OSError:
            return None
        return found[1] if found else None

    def claim_for(self, source: Path) -> None:
        """The path is kept from the output folder, so that the two can move together."""
        path = os.fsencode(os.path.relpath(source.parent.resolve() / source.name, self._out.resolve()))
        if path != self._source():
            write_whole(self._state / _SOURCE, path, self._state / f"{_SOURCE}.{os.getpid()}")

    def source(self) -> Path | None:
        """None for a folder that no build of a file made, as torch.compile's."""
        return self._out.resolve() / os.fsdecode(path) if (path := self._source()) else None

    def source_is_gone(self) -> bool:
        return not ((source := self.source()) and source.is_file())

    def remove_check_results(self) -> None:
        for job in self.folder.jobs() - _LAST_FIRST:
            if f"{job}.json" in self.folder.written(job):
                self.folder.remove(job)

    def remove_with_outputs(self) -> None:
        """Leaves all else: the folder may hold the user's files, or those of a kernel nested under it."""
        self.remove_check_results()
        self._remove_all_but(())
        for file in sorted(self._state.iterdir(), reverse=True):
            if file.is_file():
                file.unlink()
        for root in (self._out, self._out / STATE):
            remove_empty_folders(root, self.name)

    def _passes_on_the_same(self, stage: Stage, files: Files, spared: Collection[str]) -> bool:
        """A comment in the source changes only its copy and the locations."""
        names = {*stage.outputs} - {SOURCE, LOCATIONS, *spared}
        return bool(self.read(stage)) and all(
            name in files and self._was_passed_on(name, digest(files[name])) for name in names
        )

    def _was_passed_on(self, name: str, made: str) -> bool:
        """Where the file has been deleted, the keys of the later stages tell what they read."""
        keys = (record.key for record in map(self.folder.record, self.folder.jobs()) if record)
        part = f"file:{name}"
        return self.folder.digest_of(name) == made or {key[part] for key in keys if part in key} == {made}

    def _remove_all_but(self, kept: Sequence[Stage]) -> None:
        """Last first, so that an interruption never leaves a file without those that it came from."""
        jobs = self.folder.jobs().difference(stage.name for stage in kept)
        for job in filter(jobs.__contains__, _LAST_FIRST):
            self.folder.remove(job)

    def _log(self, task: Task) -> Path:
        return self._state / f"{task.name}.log"

    def _source(self) -> bytes:
        try:
            return (self._state / _SOURCE).read_bytes()
        except FileNotFoundError:
            return b""
