"""The files that `gpucodegen run` reads and writes: arrays named in0, in1... and out0, out1..."""

import os
import re
import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import Function


def read_inputs(path: Path, function: Function, count: int | None = None) -> list[Array]:
    """Other arrays may share the file, such as the expected outputs. `count` leaves out parameters."""
    wanted = [f"in{index}" for index in range(len(function["arguments"]) if count is None else count)]
    try:
        with path.open("rb") as file:
            if not zipfile.is_zipfile(file):
                raise UserError(f"{path} is not a .npz file: write it with numpy.savez(path, in0=...)")
            file.seek(0)
            archive = np.load(file, allow_pickle=False)
            if {key for key in archive.files if re.fullmatch(r"in\d+", key)} != set(wanted):
                raise UserError(
                    f"{function['name']} takes {', '.join(wanted) or 'no arguments'}, "
                    f"but {path} holds {', '.join(archive.files) or 'nothing'}"
                )
            return [archive[key] for key in wanted]
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror or error}") from None
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise UserError(f"cannot read the arrays in {path}: {error}") from None


def write_outputs(path: Path, results: Sequence[Array]) -> None:
    """Write the whole file or none of it."""
    arrays: dict[str, Any] = {
        f"out{index}": result.view(f"u{result.itemsize}") if _is_foreign(result.dtype) else result
        for index, result in enumerate(map(np.asarray, results))
    }
    if path.exists() and not path.is_file():  # Renaming onto /dev/null would replace it.
        raise UserError(f"cannot write {path}: it is not a regular file")
    partial = path.with_name(f".gpucodegen-{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        file = partial.open("wb")  # Given a name instead, NumPy would add .npz to it.
        try:
            with file:
                np.savez(file, **arrays)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror}") from None


def _is_foreign(dtype: np.dtype[Any]) -> bool:
    """NumPy cannot read these back, so they are written as their bits."""
    return dtype.name.startswith(("bfloat16", "float8", "float4", "void"))
