"""The list of what a bundle holds."""

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from math import prod
from typing import TypedDict

from gpucodegen import UserError
from gpucodegen.runtime.plan import Function

FORMAT = 1
MANIFEST = "bundle.json"
DEFAULT = "default"
_MOST_EMULATED_ELEMENTS = 2**20


class Manifest(TypedDict):
    """`kernels` has the labels of each kernel's builds, in kernels/<name>/<label>/, in the order to run."""

    format: int
    target: str
    kernels: dict[str, list[str]]


def can_be_emulated(function: Function) -> bool:
    extents = [[size for size in each["shape"] if isinstance(size, int)] for each in function["arguments"]]
    return sum(map(prod, extents)) <= _MOST_EMULATED_ELEMENTS


def select(names: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """A pattern is any part of a name, and may hold wildcards. With none, all names are taken."""
    names = list(names)
    chosen = set() if patterns else set(names)
    for pattern in patterns:
        if not (matches := {name for name in names if fnmatchcase(name, f"*{pattern}*")}):
            raise UserError(f"no kernel matches {pattern!r}")
        chosen |= matches
    return [name for name in names if name in chosen]
