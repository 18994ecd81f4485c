"""The tuning file that holds one kernel's winners for one target. No other file is ever changed."""

from collections.abc import Mapping
from typing import Any

import yaml

from gpucodegen.build.batch import Batch
from gpucodegen.build.config import known_targets
from gpucodegen.build.folder import write_whole
from gpucodegen.build.project import BUNDLE
from gpucodegen.errors import UserError
from gpucodegen.model.tuning import Tuning

_HEADING = "# Written by `gpucodegen tune`, which ranked by "


class WinnersFile:
    def __init__(self, batch: Batch, kernel: str, target: str) -> None:
        self.path = batch.tuning.folder / f"{kernel.replace('/', '.')}.{target}.yaml"
        self._name, self._target = batch.kernels[kernel].as_posix().removesuffix(".mlir"), target
        entries = batch.tuning.entries(kernel, target)
        self.homes = {dispatch: batch.tuning.file_of(kernel, target, dispatch) for dispatch in entries}
        self.earlier = {name: entry for name, entry in entries.items() if self.homes[name] == self.path}
        self.fixed = {name: entry for name, entry in entries.items() if name not in self.earlier}
        self._text = self.path.read_text(errors="replace") if self.path.exists() else None

    @property
    def is_measured(self) -> bool:
        return self._text is not None and self._text.startswith(f"{_HEADING}time")

    def check_writable(self) -> None:
        if self.path.resolve().is_relative_to(BUNDLE):
            raise UserError("an installed copy keeps no winners of its own: name a folder with --tuning DIR")
        if self._text is not None and not (self._text.startswith(_HEADING) and self._is_only_ours()):
            raise UserError(f"{self.path}: holds entries of your own; rename it, and tune again")

    def write(self, entries: Mapping[str, Tuning], device: str | None) -> None:
        if not entries:
            self.path.unlink(missing_ok=True)
            return
        contents: dict[str, Any] = {"format": 1}
        if self._target not in known_targets():
            contents["own_targets"] = [self._target]
        dumped = {name: entry.model_dump(mode="json", exclude_none=True) for name, entry in entries.items()}
        contents["kernels"] = {self._name: {self._target: dict(sorted(dumped.items()))}}
        how = f"time on {' '.join(device.split())}" if device else "counters, not by time"
        text = f"{_HEADING}{how}.\n{yaml.safe_dump(contents, sort_keys=False, default_flow_style=None)}"
        write_whole(self.path, text.encode(), self.path.with_name(f".{self.path.name}.partial"))

    def _is_only_ours(self) -> bool:
        kernels = yaml.safe_load(self._text or "").get("kernels", {})
        return all((name, *targets) == (self._name, self._target) for name, targets in kernels.items())
