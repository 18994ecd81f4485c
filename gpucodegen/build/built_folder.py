"""A built folder that knows which of its files are current, and brings the others up to date."""

import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import NoReturn

from gpucodegen.build.blame import blaming_edits
from gpucodegen.build.check import Check, Step
from gpucodegen.build.compilation import Compilation
from gpucodegen.build.failure import ReportedFailure, StageFailure
from gpucodegen.build.folder import remove_outputs, write_outputs
from gpucodegen.build.keys import Key, digest, implementation_of, key_of
from gpucodegen.build.ledger import FAILED, Ledger, Record
from gpucodegen.build.pool import WorkerPool
from gpucodegen.build.programs import runnable_stages
from gpucodegen.build.project import shown
from gpucodegen.build.report import Event, Outcome, Report
from gpucodegen.build.snapshot import Snapshot
from gpucodegen.build.store import Store
from gpucodegen.model.stage import WARNING, Files, Product
from gpucodegen.stages.table import Stage

# A difference in one of these is damage. In any other file, it is the user's edit.
_BINARY = (".bin", ".cubin", ".hsaco", ".o", ".spv")


@dataclass(frozen=True)
class Services:
    """What the folders of a build share."""

    store: Store
    workers: WorkerPool
    report: Report
    snapshot: Snapshot


class BuiltFolder:
    def __init__(self, compilation: Compilation, ledger: Ledger, services: Services, typed_out: Path) -> None:
        self.compilation = compilation
        self.ledger = ledger
        self.name = ledger.name
        self.stages = runnable_stages(compilation.target)
        self.typed = typed_out / self.name
        self._services = services
        self._is_claimed = False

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
        except OSError:
            return False
        return key == record.key and not self.lost_files(record)

    def is_complete(self) -> bool:
        return all(map(self.is_current, self.stages))

    def lost_files(self, record: Record) -> list[str]:
        """Those that are missing, and binaries that have changed."""
        return [
            name
            for name, original in record.files.items()
            if not (self.compilation.folder / name).exists()
            or (name.endswith(_BINARY) and self._differs(name, original))
        ]

    def edited_files(self) -> list[str]:
        records = filter(None, map(self.ledger.read, self.stages))
        files = (file for record in records for file in record.files.items())
        return [
            name for name, original in files if not name.endswith(_BINARY) and self._differs(name, original)
        ]

    def restore(self, step: Step) -> bool:
        """Take the step's files from the store, if it has them."""
        try:
            key = self.key(step, self.compilation.read_inputs(step))
            self._discard(step)
            product = self._services.store.get(key)
            if product:
                self._keep(step, key, product, "taken from the cache")
        except (OSError, StageFailure):
            return False  # The job will meet the same trouble, and report it.
        if product:
            self._report(step, "cached")
        return bool(product)

    def make(self, step: Step, *, afresh: bool = False) -> None:
        """Do the step's job, on a worker unless the store has its result."""
        if not afresh and self.restore(step):
            return
        try:
            self._compile(step)
        except OSError as error:
            file = str(error.filename or self.typed).replace(str(self.compilation.folder), str(self.typed))
            self._fail(step, self.compilation.failure(f"{file}: {error.strerror}"))
        except StageFailure as failure:
            self._fail(step, failure)
        self._report(step, "built")

    def catch_up(self) -> bool:
        """Go as far as the store allows. Returns whether the folder is then complete."""
        self._note_edits()
        for stage in takewhile(self.is_current, self.stages) if self._has_overrides() else ():
            self._note_overrides(stage)
        if self.is_complete():
            self._claim()
            self._services.report.up_to_date.add(self.name)
            return True
        self._services.report.expected.add(self.name)
        return all(self.is_current(stage) or self.restore(stage) for stage in self.stages)

    def complete(self, *, afresh: bool = False) -> None:
        for stage in self.stages:
            if afresh or not self.is_current(stage):
                self.make(stage, afresh=afresh)

    def _compile(self, step: Step) -> None:
        self._discard(step)
        inputs = self.compilation.read_inputs(step)
        key = self.key(step, inputs)
        with self._services.workers.lend() as worker:
            start = time.monotonic()
            try:
                product = self.compilation.run(step, inputs, worker)
            except StageFailure as failure:
                if isinstance(step, Check):
                    raise
                raise blaming_edits(failure, step, inputs, self._edits_before(step), worker) from None
            seconds = time.monotonic() - start
        if file := self._services.snapshot.first_changed(implementation_of(step).files):
            raise self.compilation.failure(f"{shown(file)} changed during the build; run it again")
        self._services.store.put(key, product)
        self._keep(step, key, product, f"ran in {seconds:.3f} s")

    def _discard(self, step: Step) -> None:
        self.ledger.withdraw(step)
        if isinstance(step, Stage):
            self.ledger.remove_check_results()
            self.compilation.discard_from(step)
        else:
            remove_outputs(self.compilation.folder, [step])
        self._claim()

    def _claim(self) -> None:
        if not self._is_claimed:
            self.ledger.claim_for(self.compilation.source)
            self._is_claimed = True

    def _keep(self, step: Step, key: Key, product: Product, how: str) -> None:
        kept = self.compilation.overridden(step, product.files)
        write_outputs(self.compilation.folder, step, kept.files)
        self.ledger.log(step, product.output, how)
        self.ledger.record(step, key | kept.key, kept.files, kept.replaced)
        for line in product.output.splitlines() if isinstance(step, Stage) else ():
            if line.startswith(WARNING):
                self._services.report.say_once(f"{WARNING}{self.name}: {line.removeprefix(WARNING)}")
        if kept.replaced:
            self._note_overrides(step)

    def _fail(self, step: Step, failure: StageFailure) -> NoReturn:
        with suppress(OSError):  # The disk may be full.
            self._discard(step)
            self.ledger.log(step, failure.output, f"{FAILED}{failure}")
        self._note_edits()
        self._report(step, "failed", str(failure))
        raise ReportedFailure from None

    def _report(self, step: Step, outcome: Outcome, message: str = "") -> None:
        check = step.name if isinstance(step, Check) else None
        completes = step is self.stages[-1] and outcome != "failed"
        self._services.report.finished(Event(self.name, check, outcome, message, completes))

    def _note_edits(self) -> None:
        for name in self.edited_files():
            self._services.report.say_once(
                f"note: {self.typed / name} has been edited; delete it to get the compiler's own back"
            )

    def _has_overrides(self) -> bool:
        return bool(self.compilation.overrides and self.compilation.overrides.names)

    def _note_overrides(self, step: Step) -> None:
        if (overrides := self.compilation.overrides) and (record := self.ledger.read(step)):
            for name, replaced in record.replaced.items():
                self._services.report.say_once(overrides.note(name, replaced))

    def _edits_before(self, stage: Stage) -> dict[str, Path]:
        """Where the user edits each earlier file that is not the compiler's own."""
        edits = {}
        overrides = self.compilation.overrides
        for record in filter(None, map(self.ledger.read, self.stages[: self.stages.index(stage)])):
            for name, written in record.files.items():
                if not name.endswith(_BINARY) and self._differs(name, written):
                    edits[name] = self.typed / name
                elif overrides and record.replaced.get(name, written) != written:
                    edits[name] = overrides.typed / name
        return edits

    def _differs(self, name: str, original: str) -> bool:
        try:
            return digest((self.compilation.folder / name).read_bytes()) != original
        except FileNotFoundError:
            return False
