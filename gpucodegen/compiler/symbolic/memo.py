"""Remembering answers for the length of a stage: the lanes of a tile ask the same few questions."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

_clears: list[Callable[[], None]] = []


def remembered(function: Function) -> Function:
    cached = cache(function)
    _clears.append(cached.cache_clear)
    return cast(Function, cached)


def forget() -> None:
    """The variables in an answer keep the IR that they stand for alive."""
    for clear in _clears:
        clear()
