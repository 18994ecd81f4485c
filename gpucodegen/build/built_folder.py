"""A built folder that knows which of its files are current, and brings the others up to date."""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from gpucodegen.build.blame import blaming_edits
from gpucodegen.build.cache.keys import Key, digest, implementation_of, key_of
from gpucodegen.build.cache.store import Store
from gpucodegen.build.check import Check, Step
from gpucodegen.build.compilation import Compilation
from gpucodegen.build.folders.ledger import FAILED, Ledger
from gpucodegen.build.folders.output_folder import UNKNOWN, Record
from gpucodegen.build.inputs.overrides import INTERMEDIATES
from gpucodegen.build.messages.failure import ReportedFailure, StageFailure
from gpucodegen.build.messages.summary import Event, Outcome, Report
from gpucodegen.build.programs import runnable_stages
from gpucodegen.build.project import shown
from gpucodegen.build.workers.pool import WorkerPool
from gpucodegen.build.workers.snapshot import Snapshot
from gpucodegen.compiler.stages.table import Stage
from gpucodegen.errors import UserError
from gpucodegen.formats.stage import WARNING, Files, Product


@dataclass(frozen=True)
class Services:
    """What the folders of a build share."""

    store: Store
    workers: WorkerPool
    report: Report
    snapshot: Snapshot


class BuiltFolder:
    def __init__(self, compilation: Compilation, ledger: Ledger, services: Services) -> None:
        self.compilation = compilation
        self.ledger = ledger
        self.name = ledger.name
        self.stages = runnable_stages(compilation.target)
        self.typed = ledger.folder.typed
        self._services = services
        self._is_claimed = self._has_room = False

    def key(self, step: Step, inputs: Files) -> Key:
        return key_of(
            step, self.compilation.target, self.compilation.options, self.compilation.tuning, inputs
        )

    def override_key(self, step: Step) -> Key:
        """What a record has besides `key`. The store goes by that alone, and never holds an override."""
        return self.compilation.overrides.key(step) if self.compilation.overrides else {}

    def is_current(self, step: Step) -> bool:
        """Whether the step's files exist, and were made with today's inputs, code, options and tools."""
        if (record := self.ledger.read(step)) is None:
            return False
        try:
            key = self.key(step, self.compilation.read_inputs(step)) | self.override_key(step)
            return key == record.key and not self.lost_files(record)
        except OSError:
            return False

    def is_complete(self) -> bool:
        return all(map(self.is_current, self.stages))

    def lost_files(self, record: Record) -> list[str]:
        """Those that are missing, or have changed in any way but by an edit to an intermediate."""
        return [
            name
            for name, original in record.files.items()
            if not (self._has_text(name) if name in INTERMEDIATES else self._is_unchanged(name, original))
        ]

    def edited_files(self) -> list[str]:
        return [name for stage in self.stages for name in self._edits_of(stage)]

    def edits_that_hold(self, step: Step, files: Files) -> list[str]:
        """Once the step has made `files`. An edit holds as long as the file it was made to stays the same."""
        return [name for name, original in self._edits_of(step).items() if digest(files[name]) == original]

    def restore(self, step: Step) -> bool:
        """Take the step's files from the store, if it has them."""
        try:
            key = self.key(step, self.compilation.read_inputs(step))
            if (product := self._services.store.get(key)) is None:
                return False
            self._make_room(step)
            self._keep(step, key, product, "taken from the cache")
        except (OSError, UserError):
            return False  # The job will meet the same trouble, and report it.
        self._report(step, "cached")
        return True

    def make(self, step: Step, *, afresh: bool = False) -> None:
        """Do the step's job, on a worker unless the folder or the store has its result."""
        if not afresh and self._reuse(step):
            return
        try:
            self._compile(step, afresh)
        except OSError as error:
            file = str(error.filename or self.typed).replace(str(self.compilation.folder), str(self.typed))
            self._fail(step, self.compilation.failure(f"{file}: {error.strerror}"))
        except StageFailure as failure:
            self._fail(step, failure)
        except UserError as error:
            self._fail(step, self.compilation.failure(str(error)))
        self._report(step, "built")

    def catch_up(self) -> bool:
        """Go as far as the store allows. Returns whether the folder is then complete."""
        if self.is_complete():
            self._claim()
            self._note_edits()
            for stage in self.stages:
                self._note_overrides(stage)
            self._services.report.up_to_date.add(self.name)
            return True
        self._services.report.expected.add(self.name)
        return all(map(self._reuse, self.stages))

    def complete(self, *, afresh: bool = False) -> None:
        for stage in self.stages:
            self.make(stage, afresh=afresh)

    def _reuse(self, step: Step) -> bool:
        if not self.is_current(step):
            return self.restore(step)
        self.ledger.log_as_current(step)
        self._note_overrides(step)
        self._report(step, "cached")
        return True

    def _compile(self, step: Step, afresh: bool) -> None:
        self._make_room(step)
        inputs = self.compilation.read_inputs(step)
        key = self.key(step, inputs)
        with self._services.workers.lend() as worker:
            start = time.monotonic()
            try:
                product = self.compilation.run(step, inputs, worker)
            except StageFailure as failure:
                if isinstance(step, Check):
                    raise
                raise blaming_edits(
                    failure, step, self.compilation, self._edits_before(step), worker
                ) from None
            seconds = time.monotonic() - start
        if file := self._services.snapshot.first_changed(implementation_of(step).files):
            raise self.compilation.failure(f"{shown(file)} changed during the build; run it again")
        self._services.store.put(key, product)
        self._keep(step, key, product, f"ran in {seconds:.3f} s", keeps_edits=not afresh)

    def _make_room(self, step: Step) -> None:
        self._claim()
        if isinstance(step, Check):
            self.ledger.make_room([step])
        elif not self._has_room:
            self.ledger.make_room(self.stages)
            self._has_room = True

    def _claim(self) -> None:
        if not self._is_claimed:
            self.ledger.claim_for(self.compilation.source)
            self._is_claimed = True

    def _keep(self, step: Step, key: Key, product: Product, how: str, *, keeps_edits: bool = True) -> None:
        kept = self.compilation.overridden(step, product.files)
        spared = self.edits_that_hold(step, kept.files) if keeps_edits else []
        vendor = self.compilation.target.vendor
        self.ledger.keep(step, vendor, kept.files, key | kept.key, kept.replaced, spared)
        self.ledger.log(step, product.output, how)
        for line in product.output.splitlines() if isinstance(step, Stage) else ():
            if line.startswith(WARNING):
                self._services.report.say_once(f"{WARNING}{self.name}: {line.removeprefix(WARNING)}")
        if kept.replaced:
            self._note_overrides(step)

    def _fail(self, step: Step, failure: StageFailure) -> NoReturn:
        with suppress(OSError):  # The disk may be full.
            self.ledger.discard_from(step, self.compilation.target.vendor)
            self._claim()
            self.ledger.log(step, failure.output, f"{FAILED}{failure}")
            self._note_edits()
        self._report(step, "failed", str(failure))
        raise ReportedFailure from None

    def _report(self, step: Step, outcome: Outcome, message: str = "") -> None:
        check = step.name if isinstance(step, Check) else None
        if completes := step is self.stages[-1] and outcome != "failed":
            self._note_edits()
        self._services.report.finished(Event(self.name, check, outcome, message, completes))

    def _note_edits(self) -> None:
        """Only once the folder is done with, since an edit may be set aside on the way."""
        for name in self.edited_files():
            self._services.report.tell(
                f"note: {self.typed / name} has been edited; delete it to get the compiler's own back"
            )

    def _note_overrides(self, step: Step) -> None:
        overrides = self.compilation.overrides
        if overrides and overrides.names and (record := self.ledger.read(step)):
            for name, replaced in record.replaced.items():
                self._services.report.say_once(overrides.note(name, replaced))

    def _edits_before(self, stage: Stage) -> dict[str, Path]:
        """Where the user edits each earlier file that is not the compiler's own."""
        edits: dict[str, Path] = {}
        overrides = self.compilation.overrides
        for earlier in self.stages[: self.stages.index(stage)]:
            if overrides and (record := self.ledger.read(earlier)):
                changed = (name for name, own in record.replaced.items() if own != record.files[name])
                edits |= {name: overrides.typed / name for name in changed}
            edits |= {name: self.typed / name for name in self._edits_of(earlier)}
        return edits

    def _edits_of(self, step: Step) -> dict[str, str]:
        """The step's intermediates that have been edited, with their digests as it wrote them."""
        return {
            name: original
            for name, original in self.ledger.folder.written(step.name).items()
            if name in INTERMEDIATES and original != UNKNOWN
            if not self._is_unchanged(name, original) and self._has_text(name)
        }

    def _is_unchanged(self, name: str, original: str) -> bool:
        return self.ledger.folder.digest_of(name) == original

    def _has_text(self, name: str) -> bool:
        if not (path := self.compilation.folder / name).is_file():
            return False
        with path.open("rb") as file:
            return any(block.strip() for block in iter(file.read1, b""))
