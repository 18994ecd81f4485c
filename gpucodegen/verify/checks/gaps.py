"""Finds elements that sampled workgroups seem to have skipped. Only running the others can settle it."""

from math import prod

import numpy as np
from numpy.typing import NDArray

from gpucodegen.verify.boxes import Positions, Shape, clusters, extents, points_of

_WIDEST_HOLE = 64


def tile_of(written: Positions, shape: Shape) -> Shape:
    """The extents of the first block of what a workgroup wrote."""
    box = next((box for box, _ in clusters(points_of(written, shape))), None)
    return (1,) * len(shape) if box is None else extents(box)


def holes(written: Positions, shape: Shape, tile: Shape) -> Positions:
    """The first element of each gap in one workgroup's writes that is too narrow for another's tile."""
    points, found = points_of(written, shape), [written[:0]]
    for axis, side in enumerate(tile):
        stride = prod(shape[axis + 1 :])
        before_gap = ~_among(written + stride, written)
        edge, room = written[before_gap], shape[axis] - points[before_gap, axis]
        for step in range(2, min(side, _WIDEST_HOLE)):
            found.append(edge[(step < room) & _among(edge + step * stride, written)] + stride)
    return np.unique(np.concatenate(found))


def missed_corners(written: Positions, shape: Shape, tile: Shape) -> Positions:
    """The first and the last element, if unwritten though the writes come within a tile of them."""
    corners, points = np.array([0, prod(shape) - 1]), points_of(written, shape)
    near = [(np.abs(points - corner) < tile).all(axis=1).any() for corner in points_of(corners, shape)]
    return np.setdiff1d(corners[near], written)


def _among(positions: Positions, written: Positions) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = (
        written[np.searchsorted(written, positions).clip(max=written.size - 1)] == positions
    )
    return found
