"""Coalescing: global memory moves in whole sectors, however few of their bytes a request wants."""

import numpy as np

from gpucodegen.emulator.batch import Array


def bytes_and_sectors(starts: Array, sizes: Array, sector_bytes: int) -> tuple[Array, Array]:
    """The distinct ones that each request touches. The arguments are [request, lane]."""
    order = np.argsort(starts, axis=1, kind="stable")
    starts, sizes = np.take_along_axis(starts, order, 1), np.take_along_axis(sizes, order, 1)
    ends = np.where(sizes > 0, starts + sizes, 0)
    return _covered(starts, ends), _covered(starts // sector_bytes, -(-ends // sector_bytes))


def runs(starts: Array, sizes: Array) -> tuple[Array, Array]:
    """Join the pieces that follow on from the one before."""
    firsts = np.flatnonzero(np.append(True, starts[1:] != (starts + sizes)[:-1]))
    return starts[firsts], np.add.reduceat(sizes, firsts)


def _covered(starts: Array, ends: Array) -> Array:
    """The length of the union of each row's intervals, which are sorted by their starts."""
    reached = np.zeros_like(ends)
    np.maximum.accumulate(ends[:, :-1], axis=1, out=reached[:, 1:])
    lengths: Array = np.maximum(ends - np.maximum(starts, reached), 0).sum(axis=1)
    return lengths
