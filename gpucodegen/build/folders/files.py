"""Small operations on files and folders."""

import errno
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from gpucodegen.build.check import Task

LARGEST_INPUT = 4 * 10**9  # Bytes.


def check_size(path: Path) -> None:
    if path.stat().st_size > LARGEST_INPUT:
        raise OSError(errno.EFBIG, f"is over {LARGEST_INPUT // 10**9} GB, which is the limit", str(path))


def read_whole(path: Path) -> bytes:
    """A file that the user may have written. One that is over the limit is refused unread."""
    check_size(path)
    return path.read_bytes()


def write_whole(path: Path, content: bytes, partial: Path) -> None:
    """By renaming a finished copy, so that the file is never partial and no link to the old one changes."""
    if not path.parent.is_dir():
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        partial.write_bytes(content)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None
    partial.replace(path)


def put_dates_in_order(folder: Path, tasks: Sequence[Task], latest_ns: int) -> None:
    """Set back any file that is newer than a later task's, so that dates give Snakemake no reason to act."""
    for task in reversed(tasks):
        limit = latest_ns
        for name in task.outputs:
            with suppress(OSError):
                if (date := (folder / name).stat().st_mtime_ns) > limit:
                    os.utime(folder / name, ns=(limit, limit))
                latest_ns = min(latest_ns, date)


def names_in(folder: Path) -> set[str]:
    try:
        return set(os.listdir(folder))
    except FileNotFoundError:
        return set()


def remove_empty_folders(root: Path, name: str | Path) -> None:
    """The folder `root / name` and those above it, short of `root`, as far as they are empty."""
    for folder in (Path(name), *Path(name).parents)[:-1]:
        with suppress(OSError):
            (root / folder).rmdir()
