"""The sizes that a kernel is tuned for, and the dispatches that those launch."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeGuard

from gpucodegen.build.validation import choices
from gpucodegen.errors import UserError
from gpucodegen.profile.launches import Call, first_launches
from gpucodegen.runtime.folder import BuiltFolder


class Workload:
    def __init__(self, built: Path, given: Mapping[str, int]) -> None:
        folder = BuiltFolder(built)
        calls = first_launches(folder, given)
        self.dispatches = list(calls)
        self.sizes: dict[str, int] = {}
        # A profile also tries smaller, odd sizes, for the general variants.
        for call in sorted(filter(_is_call, calls.values()), key=lambda call: sum(call.sizes.values())):
            self.sizes |= call.sizes
        calls = first_launches(folder, {**given, **self.sizes})
        self.launched = {name for name, call in calls.items() if _is_call(call)}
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


def _is_call(call: Call | str) -> TypeGuard[Call]:
    return isinstance(call, Call)
