"""The results, as a table and as JSON."""

import json
import statistics
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from benchmarks.bundle.headlines import headlines
from benchmarks.bundle.manifest import DEFAULT
from gpucodegen import UserError

FORMAT = 1
_NOT_RUN = "not run"
_ROW = "{:<46} {:>6} {:>5} {:>9} {:>9} {:>9} {:>6} {:>5}"
HEADING = _ROW.format("kernel", "check", "error", "ours us", "eager us", "compiled", "speed", "copy")


class Report:
    """A build counts as failed until it has a result, so the file is true however the run ends."""

    def __init__(
        self, machine: dict[str, Any], labels: Mapping[str, Sequence[str]], path: Path, resumes: bool = False
    ) -> None:
        if path.exists() and not path.is_file():  # Renaming onto /dev/null would replace it.
            raise UserError(f"cannot write {path}: it is not a regular file")
        self._machine, self._path = machine, path
        self._kernels: dict[str, Any] = {
            name: {"builds": {label: {"problem": _NOT_RUN} for label in each}, "peers": {}, "notes": []}
            for name, each in labels.items()
        }
        self._labels = labels
        if resumes:
            self._kernels |= _finished_in(path, machine["device"])
        self._save()

    def not_run(self) -> dict[str, Sequence[str]]:
        return {name: each for name, each in self._labels.items() if _is_unfinished(self._kernels[name])}

    def headlines(self) -> list[str]:
        return list(headlines(self._kernels, DEFAULT))

    def add(self, name: str, outcome: dict[str, Any]) -> list[str]:
        """Returns the new lines of the table."""
        kernel, builds, notes = self._kernels[name], outcome.get("builds", {}), outcome.get("notes", [])
        kernel |= outcome | {"builds": kernel["builds"] | builds, "notes": kernel["notes"] + notes}
        for build in builds.values():
            if "time" in build:
                ours = build["time"]["microseconds"]
                best = min(kernel["peers"], key=lambda peer: kernel["peers"][peer]["microseconds"])
                build["best_peer"], build["speed"] = best, kernel["peers"][best]["microseconds"] / ours
                build["copy_share"] = kernel["bytes"] / ours * 1e6 / self._machine["copy_bytes_per_second"]
        self._save()
        return [self._row(name, label) for label in builds] + [f"  {name}: {note}" for note in notes]

    def failures(self) -> int:
        return sum(bool(build["problem"]) for _, build in self._builds())

    def summary(self) -> str:
        builds = self._builds()
        text = f"{len(builds) - self.failures()} of {len(builds)} builds passed."
        passed = [build for label, build in builds if label == DEFAULT and not build["problem"]]
        if speeds := [build["speed"] for build in passed if "speed" in build]:
            mean = statistics.geometric_mean(speeds)
            text += f" Speed against the best peer, geometric mean of {len(speeds)}: {mean:.2f}."
        return f"{text} Details are in {self._path}."

    def _builds(self) -> list[tuple[str, dict[str, Any]]]:
        return [pair for kernel in self._kernels.values() for pair in kernel["builds"].items()]

    def _row(self, name: str, label: str) -> str:
        build, peers = self._kernels[name]["builds"][label], dict(self._kernels[name]["peers"])
        compilers = [peers.pop(peer) for peer in list(peers) if peer.startswith(("torch.compile", "triton"))]
        eager, compiled = (
            min(each, key=lambda timing: timing["microseconds"], default=None)
            for each in (peers.values(), compilers)
        )
        row = _ROW.format(
            name if label == DEFAULT else f"{name} [{label}]",
            "FAILED" if build["problem"] else "ok",
            _show(build.get("error_share"), ".2f"),
            *map(_show_time, (build.get("time"), eager, compiled)),
            _show(build.get("speed"), ".2f"),
            _show(build.get("copy_share"), ".0%"),
        )
        return f"{row}\n  {build['problem']}" if build["problem"] else row

    def _save(self) -> None:
        results = {"format": FORMAT, "machine": self._machine, "kernels": self._kernels}
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{self._path.name}.partial")
        draft.write_text(json.dumps(results, indent=1) + "\n")
        draft.replace(self._path)


def _is_unfinished(kernel: dict[str, Any]) -> bool:
    return any(build["problem"] == _NOT_RUN for build in kernel["builds"].values())


def _finished_in(path: Path, device: str) -> dict[str, Any]:
    try:
        earlier = json.loads(path.read_bytes())
        if (other := earlier["machine"]["device"]) != device:
            raise UserError(f"cannot resume {path}: its results are from {other}")
        return {name: kernel for name, kernel in earlier["kernels"].items() if not _is_unfinished(kernel)}
    except (ValueError, KeyError, TypeError):
        raise UserError(f"cannot resume {path}: it is not a file of results") from None


def _show(value: float | None, style: str) -> str:
    return "-" if value is None else format(value, style)


def _show_time(timing: dict[str, Any] | None) -> str:
    return f"{timing['microseconds']:.1f}{'*' * timing['includes_host']}" if timing else "-"
