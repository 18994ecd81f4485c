"""Reading the tuning files, which give entries by kernel, target and dispatch."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from gpucodegen.build.inputs.config import known_targets, yaml_files
from gpucodegen.build.inputs.corpus import kernel_name
from gpucodegen.build.inputs.target_names import suggestions, target_named
from gpucodegen.build.inputs.yaml_files import read_yaml
from gpucodegen.build.project import CONFIGS, shown
from gpucodegen.errors import UserError
from gpucodegen.formats.problems import validated
from gpucodegen.formats.tuning import Tuning


class _File(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    format: Literal[1] = Field(description="The version of this file's format, now 1")
    own_targets: tuple[str, ...] = Field((), description="Targets here that are not in configs/targets/")
    kernels: dict[str, dict[str, dict[str, dict[str, Any]]]] = Field(
        {}, description="Entries by kernel, then target, then dispatch"
    )


class TuningFiles:
    def __init__(self, folder: Path | None, targets: Collection[str], base: Path = Path()) -> None:
        """`targets` are the names of those being built. Without a folder, this reads configs/tuning/."""
        self.folder = shown(base / folder if folder else CONFIGS / "tuning")
        self._entries: dict[tuple[str, str], dict[str, Tuning]] = defaultdict(dict)
        self._files: dict[tuple[str, str, str], Path] = {}
        if not self.folder.is_dir():
            raise UserError(f"{folder or self.folder}: no such folder of tuning files")
        for file in yaml_files(self.folder):
            for kernel, target, dispatch, tuning in _entries_of(file, {*known_targets(), *targets}):
                name = kernel_name(Path(kernel))
                if earlier := self._files.get((name, target, dispatch)):
                    raise UserError(f"{file}: {kernel}: {target}: {dispatch}: also set in {earlier}")
                self._files[name, target, dispatch] = file
                self._entries[_composed(name), target][dispatch] = tuning

    def entries(self, kernel: str, target: str) -> dict[str, Tuning]:
        """By dispatch, in an order that does not depend on the files'."""
        return dict(sorted(self._entries.get((_composed(kernel), target), {}).items()))

    def file_of(self, kernel: str, target: str, dispatch: str) -> Path:
        """The folder, for an entry that is in no file."""
        return self._files.get((kernel, target, dispatch), self.folder)

    def kernels(self) -> dict[str, Path]:
        """Each kernel that has an entry, and a file that holds one."""
        return {kernel: file for (kernel, _, _), file in self._files.items()}

    def kernel_of(self, source: Path, corpus: Path) -> str:
        """The name of a file that is compiled alone: its path under `corpus`, or the longest end in use."""
        source = source.parent.resolve() / source.name
        if source.is_relative_to(corpus.resolve()):
            return kernel_name(source.relative_to(corpus.resolve()))
        ends = [kernel_name(Path(*source.parts[start:])) for start in range(1, len(source.parts))]
        return next(filter(self.kernels().__contains__, ends), ends[-1])


def _composed(kernel: str) -> str:
    """macOS may store an accent apart from its letter, where an editor types the two as one."""
    return unicodedata.normalize("NFC", kernel)


def _entries_of(file: Path, targets: set[str]) -> Iterator[tuple[str, str, str, Tuning]]:
    contents = validated(_File, read_yaml(file, needs="`format: 1` and its entries, or delete it"), file)
    allowed = sorted(targets.union(contents.own_targets))
    for kernel, by_target in contents.kernels.items():
        for typed, by_dispatch in by_target.items():
            if (target := target_named(typed, allowed)) is None:
                raise UserError(
                    f"{file}: {kernel}: unknown target {typed!r}; list it under own_targets, "
                    f"or use one of {suggestions(typed, allowed)}"
                )
            for dispatch, values in by_dispatch.items():
                origin = f"{file}: {kernel}: {typed}: {dispatch}"
                yield kernel, target, dispatch, validated(Tuning, values, origin)
