"""A command may replace the file that it is told to write, but never one that it reads."""

from collections.abc import Iterable
from pathlib import Path

from gpucodegen.errors import UserError


def refuse_to_overwrite(inputs: Iterable[Path | None], output: Path, flag: str) -> None:
    """By what the paths lead to, so that neither a link nor another spelling hides an input."""
    for given in filter(None, inputs) if output.is_file() else ():
        if given.exists() and given.samefile(output):
            raise UserError(f"{given}: is an input, and would be overwritten; give {flag} another file")
