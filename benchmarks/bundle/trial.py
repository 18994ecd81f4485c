"""All that happens to one kernel, in a process of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.bundle import peers
from benchmarks.bundle.accuracy import Expected
from benchmarks.bundle.builds import LoadedBuild, make_inputs
from benchmarks.bundle.exact import InFloat64, as_tuple
from benchmarks.bundle.networks import NETWORKS
from benchmarks.bundle.timing import time_with_torch
from benchmarks.llm_shapes import SHAPES
from benchmarks.references import LLM_REFERENCES, REFERENCES
from gpucodegen import UserError
from gpucodegen.runtime.timing.results import identity_of

COMPILED = "torch.compile"
_REFERENCES = REFERENCES | LLM_REFERENCES | {name: network.reference for name, network in NETWORKS.items()}


@dataclass(frozen=True)
class Job:
    name: str
    folder: Path
    labels: Sequence[str]
    on: str
    timed: bool
    compiled: bool
    seed: int


class Trial:
    """Making one is mostly the host's work, so many may be made at once. `run` needs the GPU to itself."""

    def __init__(self, job: Job) -> None:
        if job.name not in _REFERENCES:
            raise UserError(f"benchmarks/references.py has no reference for {job.name}")
        self._job, self._reference = job, _REFERENCES[job.name]
        self._device = "cuda" if job.on == "gpu" else "cpu"
        self._peers = {"eager": self._reference.function}
        self._notes: list[str] = []
        peers.configure(self._device)
        torch.manual_seed(job.seed)
        self._inputs = make_inputs(job.folder / job.labels[0], self._reference, self._device)
        if job.compiled and job.name in SHAPES:  # Here torch.compile would only call the libraries.
            try:
                from benchmarks.bundle.triton_peers import triton_peers

                self._peers |= triton_peers(SHAPES[job.name], self._inputs)
            except Exception as error:
                self._note_missing("Triton", error)
        elif job.compiled:
            try:
                self._peers[COMPILED] = peers.compile_without_running(self._reference.function, self._inputs)
            except Exception as error:
                self._note_missing(COMPILED, error)

    def run(self, announce: Callable[[str | None], None]) -> dict[str, Any]:
        """`announce` hears which build is about to run, if any: the one to blame if this never returns."""
        self._expect()
        builds, records = {}, {}
        for label in self._job.labels:
            announce(label)
            builds[label] = LoadedBuild(self._job.folder / label, self._job.on, self._inputs)
            records[label] = self._check(builds[label])
        announce(None)
        peer_times = self._time(builds, records, announce) if self._job.timed else {}
        for label, record in records.items():
            record |= identity_of(self._job.folder / label)
        return {"builds": records, "peers": peer_times, "bytes": self._bytes, "notes": self._notes}

    def _expect(self) -> None:
        function, precise = self._reference.function, InFloat64()
        self._originals = [each.clone() for each in self._inputs]
        exact = precise.evaluate(function, self._inputs)
        copies = [each.clone() for each in self._inputs]  # It may update some in place.
        eager = as_tuple(function(*copies))
        terms = max(max(each.shape, default=1) for each in self._inputs)
        self._expected = [Expected(*pair, terms) for pair in zip(exact, eager, strict=True)]
        self._bytes = _bytes_moved(self._inputs, copies, eager)
        if precise.saw_attention:
            self._peers |= peers.attention_peers(function)

    def _check(self, build: LoadedBuild) -> dict[str, Any]:
        for position in build.in_place:
            self._inputs[position].copy_(self._originals[position])
        accuracies = [each.judge(result) for each, result in zip(self._expected, build.run(), strict=True)]
        pairs = enumerate(zip(self._inputs, self._originals, strict=True))
        if not all(position in build.in_place or torch.equal(*pair) for position, pair in pairs):
            raise UserError("it overwrote an argument")
        problems = [f"result {index} {each.problem}" for index, each in enumerate(accuracies) if each.problem]
        shares = [each.share for each in accuracies if each.share is not None]
        share = max(shares) if len(shares) == len(accuracies) else None
        return {"problem": next(iter(problems), None), "error_share": share}

    def _time(
        self, builds: dict[str, LoadedBuild], records: dict[str, Any], announce: Callable[[str | None], None]
    ) -> dict[str, Any]:
        works = {label: partial(build.call.launch, check_assertions=False) for label, build in builds.items()}
        peer_works = {}
        for name, function in self._peers.items():
            try:
                result = function(*self._inputs)
                if name.startswith("triton") and (problem := self._expected[0].judge(result).problem):
                    raise ValueError(f"its result {problem}")
                peer_works[f"peer {name}"] = partial(function, *self._inputs)
            except Exception as error:
                self._note_missing(name, error)
        times = time_with_torch(works | peer_works, lambda name: announce(name if name in builds else None))
        for label, build in builds.items():
            announce(label)
            if not records[label]["problem"]:  # A race may show only once the GPU is warm.
                records[label] = self._check(build)
            records[label]["time"] = times[label]
        return {name.removeprefix("peer "): times[name] for name in peer_works}

    def _note_missing(self, peer: str, error: Exception) -> None:
        self._notes.append(f"{peer} was left out: {type(error).__name__}: {str(error)[:300]}")


def _bytes_moved(
    before: Sequence[torch.Tensor], after: Sequence[torch.Tensor], results: Sequence[Any]
) -> int:
    """Of an argument that is updated in place, only the elements that change count."""
    total: int = sum(each.nbytes for each in results if not any(each is argument for argument in after))
    for old, new in zip(before, after, strict=True):
        is_updated = any(new is each for each in results)
        total += int((old != new).sum()) * old.itemsize if is_updated else old.nbytes
    return total
