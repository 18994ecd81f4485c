"""The file of timings, which the bundle's script writes too."""

import hashlib
import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from gpucodegen.errors import UserError

FORMAT = 1
TIMINGS = "timings"  # Under the output folder: the files that `tune` keeps for the report.
CANDIDATE = "candidate.json"  # In an exported candidate's folder: its Candidate.


class Timing(TypedDict):
    """`spread` is the interquartile range over the median."""

    microseconds: float
    spread: float
    samples: int
    includes_host: NotRequired[bool]  # The GPU had to wait for the host, as it does for a `read` step.


class Candidate(TypedDict):
    """What `gpucodegen tune` changed in a build. The untuned one has no dispatch."""

    format: int
    kernel: str
    sizes: dict[str, int]
    dispatch: str | None
    tuning: dict[str, Any]


class Build(TypedDict):
    problem: str | None
    time: NotRequired[Timing]
    sizes: NotRequired[dict[str, int]]
    fingerprint: NotRequired[str]
    candidate: NotRequired[Candidate]


class Results:
    """Builds by kernel, and then by label."""

    def __init__(self, target: str, device: str = "a GPU") -> None:
        self.target, self.device = target, device
        self.kernels: dict[str, dict[str, Build]] = {}

    @classmethod
    def read(cls, path: Path) -> "Results":
        try:
            stored = json.loads(path.read_bytes())
            if stored["format"] != FORMAT:
                raise UserError(
                    f"{path}: has format {stored['format']!r}, and this gpucodegen reads {FORMAT}"
                )
            results = cls(str(stored["machine"]["target"]), str(stored["machine"]["device"]))
            results.kernels = {name: kernel["builds"] for name, kernel in stored["kernels"].items()}
            if all(_is_sound(build) for builds in results.kernels.values() for build in builds.values()):
                return results
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise UserError(
            f"{path}: is not a file of timings; give the whole of what run.py or `profile --json` wrote"
        )

    def timed(self, kernel: str) -> Iterator[tuple[str, Build]]:
        builds = self.kernels.get(kernel, {}).items()
        return ((label, build) for label, build in builds if "time" in build and not build["problem"])

    def as_text(self) -> str:
        machine = {"device": self.device, "target": self.target}
        kernels = {name: {"builds": builds} for name, builds in self.kernels.items()}
        return json.dumps({"format": FORMAT, "machine": machine, "kernels": kernels}, indent=1) + "\n"

    def write(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.as_text())


def _is_sound(build: Build) -> bool:
    """It may also raise, as anything that reads a damaged one would."""
    if "candidate" in build and not (
        build["candidate"].keys() >= Candidate.__required_keys__
        and all(isinstance(size, int) for size in build["candidate"]["sizes"].values())
    ):
        return False
    return "problem" in build and ("time" not in build or 0 < build["time"]["microseconds"] < math.inf)


def identity_of(folder: Path) -> dict[str, Any]:
    """The fields of a Build that say which build it is."""
    described = folder / CANDIDATE
    candidate = {"candidate": json.loads(described.read_bytes())} if described.exists() else {}
    return {"fingerprint": fingerprint(folder)} | candidate


def fingerprint(folder: Path) -> str:
    """A time holds for any folder with the same binary and launches."""
    files = (folder / name for name in ("launch.json", "kernel.cubin", "kernel.hsaco"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files if file.exists())).hexdigest()[:32]
