"""Builds one kernel with other tunings, in a scratch folder and through the cache."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.check import Check
from gpucodegen.build.folders.records import FolderRecords
from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.build.messages.reporter import Event, Reporter
from gpucodegen.build.tracked_folder import TrackedFolder
from gpucodegen.errors import UserError
from gpucodegen.formats.tuning import Tuning
from gpucodegen.tools.tune.options import Count
from gpucodegen.verify.options import VerifyOptions
from gpucodegen.verify.verdict import Verdict

_RUNS = ("1-configure.mlir", "kernel.ll", "launch.json", "constants/*.bin")
_DIGESTS = Check(
    "digests", "gpucodegen.tools.tune.stage_files:digests", ("0-import.mlir", "1-configure.mlir")
)
_CONFIGS = Check("configs", "gpucodegen.tools.tune.stage_files:configs", ("1-configure.mlir",))
# As workflow/rules/verify.smk has it, so that the two share their results.
_VERIFY = Check(
    "verify",
    "gpucodegen.verify.folder:run_job",
    ("source.mlir", "kernel.cubin", "kernel.hsaco", "kernel.o", *_RUNS),
    VerifyOptions(),
)


class _Silent(Reporter):
    message = ""

    def say_once(self, message: str) -> None:
        pass

    def finished(self, event: Event) -> None:
        self.message = event.message


class Attempt:
    """One tuning of the kernel. Whatever cannot be done raises UserError."""

    def __init__(self, folder: TrackedFolder, report: _Silent) -> None:
        self._folder, self._report = folder, report
        self.path = folder.compilation.folder

    def configure(self) -> dict[str, dict[str, Any]]:
        """By dispatch, all that was chosen."""
        stages = self._folder.stages
        with self._failures_raised():
            for stage in stages[: [stage.name for stage in stages].index("configure") + 1]:
                self._folder.make(stage)
        return self._check(_CONFIGS)

    def compile(self) -> None:
        with self._failures_raised():
            self._folder.complete()

    def digests(self) -> dict[str, str]:
        """Of the imported dispatches, once it is configured."""
        return self._check(_DIGESTS)

    def cost(self, dispatch: str, sizes: dict[str, int]) -> float:
        check = Check(
            "count", "gpucodegen.tools.tune.cost:run_job", _RUNS, Count(dispatch=dispatch, sizes=sizes)
        )
        return float(self._check(check)["cost"])

    def verify(self) -> Verdict:
        return Verdict.from_json(self._check(_VERIFY))

    def _check(self, check: Check) -> dict[str, Any]:
        with self._failures_raised():
            self._folder.make(check)
        return dict(json.loads((self.path / check.outputs[0]).read_bytes()))

    @contextmanager
    def _failures_raised(self) -> Iterator[None]:
        try:
            yield
        except ReportedFailure:
            raise UserError(self._report.message) from None


class ScratchBuilds:
    def __init__(self, batch: Batch, target: str, kernel: str, scratch: Path) -> None:
        self._compilation = replace(
            batch.folder(target, kernel).compilation, overrides=None, options=batch.settings.options
        )
        self._services = batch.services
        self._scratch, self._numbers = scratch, count()

    def attempt(self, tuning: Mapping[str, Tuning]) -> Attempt:
        name, report = str(next(self._numbers)), _Silent(self._scratch)
        compilation = replace(
            self._compilation, folder=self._scratch / name, tuning=dict(sorted(tuning.items()))
        )
        services = replace(self._services, reporter=report)
        return Attempt(TrackedFolder(compilation, FolderRecords(self._scratch, name), services), report)

    def interrupt(self) -> None:
        self._services.workers.interrupt()
