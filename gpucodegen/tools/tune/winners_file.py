"""The tuning file that holds one kernel's winners for one target. No other file is ever changed."""

import re
import shutil
from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

import yaml

from gpucodegen.build.batch import Batch
from gpucodegen.build.cache.keys import digest
from gpucodegen.build.folders.files import write_whole
from gpucodegen.build.inputs.config import known_targets
from gpucodegen.build.inputs.corpus import kernel_name
from gpucodegen.build.project import BUNDLE
from gpucodegen.errors import UserError
from gpucodegen.formats.tuning import Tuning

_HEADING = "# Written by `gpucodegen tune`, which ranked by "
_CHECKSUM = re.compile(r"(?m)^# Checksum, by which it knows an edit: (.*)\n")


class WinnersFile:
    def __init__(self, batch: Batch, kernel: str, target: str) -> None:
        self.path = batch.tuning.folder / f"{kernel.replace('/', '.')}.{target}.yaml"
        self._name, self._target = _as_written(kernel, batch.kernels[kernel]), target
        self.entries = batch.tuning.entries(kernel, target)  # Of all the files, by the names they have there.
        self.homes = {name: batch.tuning.file_of(kernel, target, name) for name in self.entries}
        self.own = {name for name, home in self.homes.items() if home == self.path}
        self._text = self._read()

    @property
    def is_measured(self) -> bool:
        return self._text is not None and self._text.startswith(f"{_HEADING}time")

    def check_writable(self) -> None:
        if self.path.resolve().is_relative_to(BUNDLE):
            raise UserError("an installed copy keeps no winners of its own: name a folder with --tuning DIR")
        if self._text is not None and not (self._text.startswith(_HEADING) and self._is_only_ours()):
            raise UserError(f"{self.path}: holds entries of your own; rename it, and tune again")

    def is_edited(self) -> bool:
        """Since `tune` wrote it, or during this search."""
        if (text := self._read()) != self._text:
            return text is not None
        found = _CHECKSUM.search(text or "")
        return bool(found and found[1] != _checksum(_CHECKSUM.sub("", found.string)))

    def write(self, entries: Mapping[str, Tuning], device: str | None) -> Path | None:
        """Returns the copy that is kept of an earlier file without a checksum, which may have been edited."""
        text, earlier = self._text_of(entries, device) if entries else "", self._read()
        is_doubtful = earlier and not _CHECKSUM.search(earlier) and earlier != _CHECKSUM.sub("", text)
        copy = self._set_aside() if is_doubtful else None
        if text:
            write_whole(self.path, text.encode(), self.path.with_name(f".{self.path.name}.partial"))
        else:
            self.path.unlink(missing_ok=True)
        return copy

    def _read(self) -> str | None:
        return self.path.read_text("utf-8-sig", errors="replace") if self.path.exists() else None

    def _set_aside(self) -> Path:
        """Under a name that builds do not read."""
        names = (self.path.with_name(f"{self.path.name}.{number}.saved") for number in count(1))
        return Path(shutil.copy2(self.path, next(name for name in names if not name.exists())))

    def _text_of(self, entries: Mapping[str, Tuning], device: str | None) -> str:
        contents: dict[str, Any] = {"format": 1}
        if self._target not in known_targets():
            contents["own_targets"] = [self._target]
        dumped = {name: entry.model_dump(mode="json", exclude_none=True) for name, entry in entries.items()}
        contents["kernels"] = {self._name: {self._target: dict(sorted(dumped.items()))}}
        how = f"time on {' '.join(device.split())}" if device else "counters, not by time"
        heading, body = (
            f"{_HEADING}{how}.\n",
            yaml.safe_dump(contents, sort_keys=False, default_flow_style=None),
        )
        return f"{heading}# Checksum, by which it knows an edit: {_checksum(heading + body)}\n{body}"

    def _is_only_ours(self) -> bool:
        kernels = yaml.safe_load(self._text or "").get("kernels", {})
        return all((name, *targets) == (self._name, self._target) for name, targets in kernels.items())


def _checksum(text: str) -> str:
    return digest(text.encode())[:12]


def _as_written(kernel: str, source: Path) -> str:
    """The shortest spelling of the source's path that a tuning file takes for this kernel."""
    spellings = (source.with_suffix("").as_posix(), source.as_posix(), f"{source.as_posix()}.mlir")
    return next(spelling for spelling in spellings if kernel_name(Path(spelling)) == kernel)
