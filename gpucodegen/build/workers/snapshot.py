"""Making sure that workers run the very code that the keys describe, or the store would keep a lie."""

import os
import py_compile
from collections.abc import Iterable
from contextlib import suppress
from importlib.util import cache_from_source
from pathlib import Path

from gpucodegen.build.project import PACKAGE


class Snapshot:
    """When each of the package's files last changed. Unlike its date, no program can set that time."""

    def __init__(self) -> None:
        self._times: dict[str, int | None] = {}
        for folder, subfolders, names in os.walk(PACKAGE, followlinks=True):
            subfolders[:] = (name for name in subfolders if name != "__pycache__")
            self._times |= {(file := os.path.join(folder, name)): _changed_at(file) for name in names}

    def renew_doubtful_bytecode(self) -> None:
        """Python trusts bytecode if its source has the same size and date, which an edit may leave alone."""
        for file, changed in self._times.items():
            if changed and file.endswith(".py"):
                bytecode = cache_from_source(file)
                if (_changed_at(bytecode) or changed) < changed:
                    with suppress(OSError, py_compile.PyCompileError):
                        os.unlink(bytecode)
                        py_compile.compile(file, doraise=True)

    def first_changed(self, files: Iterable[Path]) -> Path | None:
        return next((file for file in files if _changed_at(file) != self._times.get(str(file))), None)


def _changed_at(file: str | Path) -> int | None:
    try:
        return os.stat(file).st_ctime_ns
    except OSError:
        return None
