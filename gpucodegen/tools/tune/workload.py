"""The sizes that a kernel is tuned for, and the dispatches that those launch."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from gpucodegen.errors import UserError
from gpucodegen.formats.problems import choices
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.profile.default_sizes import default_call


class Workload:
    def __init__(self, built: Path, given: Mapping[str, int]) -> None:
        self.sizes, calls = default_call(BuiltFolder(built), given)
        self.dispatches = list(calls)
        self.launched = {name for name, call in calls.items() if not isinstance(call, str)}
        if calls and not self.launched:
            raise UserError(f"{next(iter(calls.values()))}; give other sizes")
        for name in given.keys() - self.sizes.keys():
            known = f"use {choices(name, list(self.sizes))}" if self.sizes else "its sizes are all static"
            raise UserError(f"{name}: the kernel has no such size; {known}")

    def chosen(self, names: Sequence[str]) -> list[str]:
        for name in names:
            if name not in self.dispatches:
                raise UserError(f"{name}: no such dispatch; use one of {choices(name, self.dispatches)}")
        return [name for name in self.dispatches if name in names or not names]
