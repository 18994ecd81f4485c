"""Measured times: of whole calls, from the bundle or `tune`, and of dispatches, from `profile --json`."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.runtime.timing.results import Results, fingerprint
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.tools.profile.results import Profile


class TimedProfile(Profile):
    """As `gpucodegen profile --json` prints it."""

    folder: Path
    fingerprint: str


class Times:
    """Each counts only for the very binary that it was taken of. The last file that has one is used."""

    def __init__(self, files: Iterable[Path]) -> None:
        self._calls: list[Results] = []
        self._profiles: dict[str, TimedProfile] = {}  # By fingerprint.
        for file in files:
            if not self._take_profile(file):
                self._calls.append(Results.read(file))

    def of_a_call(self, built: BuiltKernel) -> dict[str, Any] | None:
        timed = [(results, build) for results in self._calls for _, build in results.timed(built.name)]
        ours = fingerprint(built.folder) if timed else None
        for results, build in reversed(timed):
            if build.get("fingerprint") == ours:
                return {**build["time"], "device": results.device, "sizes": build.get("sizes", {})}
        return None

    def of_dispatches(self, built: BuiltKernel) -> TimedProfile | None:
        return self._profiles.get(fingerprint(built.folder)) if self._profiles else None

    def are_stale(self, built: BuiltKernel) -> bool:
        """Whether there are times under its name, and none is of its binary."""
        name = (built.target, *built.name.split("/"))
        is_named = any(each.folder.parts[-len(name) :] == name for each in self._profiles.values()) or any(
            each.target == built.target and any(each.timed(built.name)) for each in self._calls
        )
        return is_named and not (self.of_a_call(built) or self.of_dispatches(built))

    def _take_profile(self, file: Path) -> bool:
        with suppress(OSError, ValueError):
            profile = TimedProfile.model_validate_json(file.read_bytes())
            if not profile.device:
                raise UserError(f"{file}: this profile has no measured times; take it where the device is")
            self._profiles[profile.fingerprint] = profile
            return True
        return False
