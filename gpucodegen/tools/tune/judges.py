"""The three sources of a candidate's score: counters, a GPU here, and timings from a GPU elsewhere."""

from collections import defaultdict
from pathlib import Path

from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated
from gpucodegen.formats.tuning import Tuning
from gpucodegen.runtime.timing.candidates import time_apart
from gpucodegen.runtime.timing.results import Build, Results, fingerprint
from gpucodegen.tools.tune.search import Judge
from gpucodegen.tools.tune.trial import Trial


def by_counters(sizes: dict[str, int]) -> Judge:
    return Judge(lambda trial: trial.attempt.cost(trial.dispatch, sizes), needs_quiet=False)


class Timer:
    """Times folders on this machine's GPU, each binary once."""

    def __init__(self, kernel: str, target: str, sizes: dict[str, int], seconds: float) -> None:
        self.results = Results(target)
        self._builds = self.results.kernels.setdefault(kernel, {})
        self._sizes, self._seconds = sizes, seconds
        self.judge = Judge(lambda trial: self.microseconds(trial.attempt.path), needs_quiet=True)

    def microseconds(self, folder: Path) -> float:
        if (label := fingerprint(folder)) not in self._builds:
            self._builds[label] = time_apart(folder, self._sizes, self._seconds, self.results)
        return _time_of(self._builds[label])


class ReadBack:
    """A timing counts only for the very binary that was timed."""

    def __init__(self, path: Path, kernel: str, target: str) -> None:
        self.results = Results.read(path)
        if self.results.target != target:
            raise UserError(f"{path}: has timings for {self.results.target}, not {target}")
        builds = self.results.kernels.get(kernel, {}).values()
        self._builds = {build["fingerprint"]: build for build in builds if "fingerprint" in build}
        self.tunings: dict[str, list[Tuning]] = defaultdict(list)
        self.sizes: dict[str, int] = {}
        for candidate in (build["candidate"] for build in builds if "candidate" in build):
            self.sizes = candidate["sizes"]
            if candidate["dispatch"]:
                self.tunings[candidate["dispatch"]].append(validated(Tuning, candidate["tuning"], path))
        if not self.tunings:
            raise UserError(
                f"{path}: has no candidates of {kernel}; write some with --export, and time those"
            )
        self.judge = Judge(self._microseconds, needs_quiet=False)

    def _microseconds(self, trial: Trial) -> float:
        if build := self._builds.get(fingerprint(trial.attempt.path)):
            return _time_of(build)
        raise UserError("it no longer compiles to what was timed; export the candidates again")


def _time_of(build: Build) -> float:
    if build["problem"] or "time" not in build:
        raise UserError(build["problem"] or "it was not timed")
    return build["time"]["microseconds"]
