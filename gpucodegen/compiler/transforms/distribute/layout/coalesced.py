"""The layout of a tile that no instruction or other tile has a claim on."""

import math
from collections.abc import Sequence

from gpucodegen.compiler.layouts.layout import Digit, Layout, coalesced


def spread(shape: Sequence[int], threads: int, width: int, across: int | None) -> Layout:
    """Coalesced, with at most `across` threads along a row. Those take the rest of the row in turns."""
    if threads == 1:
        return _private(shape, width)
    if across is None or len(shape) == 1 or across * width >= shape[-1]:
        return coalesced(shape, threads, width)
    first = coalesced([*shape[:-1], across * width], threads, width)
    run, *others = first.registers
    turns = Digit(shape[-1] // (across * width), len(shape) - 1, across * width)
    return Layout(first.rank, (run, turns, *others), first.threads, first.run)


def _private(shape: Sequence[int], width: int) -> Layout:
    """All of it, of any size. A run may span several short rows, which are often adjacent in memory."""
    registers = tuple(Digit(shape[dim], dim) for dim in reversed(range(len(shape))))
    return Layout(len(shape), registers, (), math.gcd(math.prod(shape), width))
