"""A kernel's built folder, in which a file is either whole or absent."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from gpucodegen.build.check import Check, Step
from gpucodegen.model.stage import Files


def write_outputs(folder: Path, step: Step, files: Files) -> None:
    """All of the files, or none."""
    try:
        for name, content in files.items():
            write_whole(folder / name, content, folder / _partial(step))
    except BaseException:
        remove_outputs(folder, [step])
        raise


def write_whole(path: Path, content: bytes, partial: Path) -> None:
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(content)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    partial.replace(path)


def remove_outputs(folder: Path, steps: Iterable[Step], spared: Iterable[str] = ()) -> None:
    """Last first, so that an interruption never leaves a file without those that it came from."""
    present = names_in(folder).difference(spared)
    for step in reversed(list(steps)):
        copies = () if isinstance(step, Check) else step.optional_inputs
        for name in present.intersection((*step.outputs, *copies, _partial(step))):
            (folder / name).unlink(missing_ok=True)
        if not isinstance(step, Check) and step.side_files:
            for file in list(folder.glob(step.side_files)):
                file.unlink()
                remove_if_empty(file.parent)


def put_dates_in_order(folder: Path, steps: Sequence[Step], latest_ns: int) -> None:
    """Set back any file that is newer than a later step's, so that dates give Snakemake no reason to act."""
    for step in reversed(steps):
        limit = latest_ns
        for name in step.outputs:
            with suppress(OSError):
                if (date := (folder / name).stat().st_mtime_ns) > limit:
                    os.utime(folder / name, ns=(limit, limit))
                latest_ns = min(latest_ns, date)


def names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except FileNotFoundError:
        return set()


def remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()


def _partial(step: Step) -> str:
    return f".{step.name}.partial"
