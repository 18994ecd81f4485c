"""Rectangular parts of tensors."""

from collections.abc import Iterable, Iterator, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shape = tuple[int, ...]
Box = tuple[range, ...]
Wanted = Sequence[Box | None]  # The part of each of a function's results to compute, if any.
Positions = NDArray[np.int64]  # Of elements, in row-major order.
Points = NDArray[np.int64]  # A row of coordinates for each element.

_MOST_MERGED = 128


def whole(shape: Sequence[int]) -> Box:
    return tuple(map(range, shape))


def extents(box: Box) -> Shape:
    return tuple(map(len, box))


def volume(box: Box) -> int:
    return prod(extents(box))


def slices(box: Box) -> tuple[slice, ...]:
    return tuple(slice(side.start, side.stop) for side in box)


def within(array: NDArray[Any], box: Box) -> NDArray[Any]:
    """A view, even of a scalar."""
    return array[slices(box)] if box else array


def hull(first: Box | None, second: Box) -> Box:
    if first is None:
        return second
    return tuple(
        range(min(a.start, b.start), max(a.stop, b.stop)) for a, b in zip(first, second, strict=True)
    )


def merged(boxes: Iterable[Box]) -> list[Box]:
    """Fewer boxes that hold these, and little else unless there are very many."""
    kept: list[Box] = []
    for box in boxes:
        waste = [volume(hull(each, box)) - volume(each) - volume(box) for each in kept]
        if waste and (min(waste) <= 0 or len(kept) >= _MOST_MERGED):
            box = hull(kept.pop(waste.index(min(waste))), box)
        kept.append(box)
    return kept


def clipped(box: Box, shape: Sequence[int]) -> Box:
    return tuple(range(max(side.start, 0), min(side.stop, n)) for side, n in zip(box, shape, strict=True))


def reshaped(box: Box, shape: Sequence[int], new_shape: Sequence[int]) -> Box:
    """A box of `new_shape` that holds the elements of `box`, which must not be empty."""
    sides: list[range] = []
    for old, new in _matching_axes(shape, new_shape):
        first = last = 0
        for axis in old:
            first, last = first * shape[axis] + box[axis][0], last * shape[axis] + box[axis][-1]
        for axis in new:
            stride = prod(new_shape[axis + 1 : new.stop])
            sides.append(range(first // stride, last // stride + 1))
            first, last = (first % stride, last % stride) if len(sides[-1]) == 1 else (0, stride - 1)
    return tuple(sides)


def positions_in(box: Box, shape: Shape) -> Positions:
    return np.ravel(np.ravel_multi_index(np.ix_(*box), shape) if box else 0)


def points_of(positions: Positions, shape: Shape) -> Points:
    """The coordinates of these row-major positions."""
    if not shape:
        return np.zeros((len(positions), 0), np.int64)
    return np.column_stack(np.unravel_index(positions, shape))


def inside(box: Box, shape: Shape, positions: Positions) -> Positions:
    starts, stops = [side.start for side in box], [side.stop for side in box]
    points = points_of(positions, shape)
    return np.extract(((points >= starts) & (points < stops)).all(axis=1), positions)


def clusters(points: Points) -> Iterator[tuple[Box, Points]]:
    """Group distinct points into boxes that they at least half fill."""
    pending = [points] if len(points) else []
    while pending:
        group = pending.pop()
        box = tuple(range(int(column.min()), int(column.max()) + 1) for column in group.T)
        if 2 * len(group) > volume(box):
            yield box, group
        else:
            axis, cut = _best_cut(group, box)
            before = group[:, axis] < cut
            pending += [group[~before], group[before]]


def _best_cut(points: Points, box: Box) -> tuple[int, int]:
    """At an empty plane near the middle, or else through the middle of the outermost axis."""
    for axis in range(len(box)):
        used = np.sort(points[:, axis])  # A flag for each plane could take gigabytes.
        if (gaps := np.flatnonzero(np.diff(used) > 1)).size:
            return axis, int(used[gaps[gaps.size // 2]]) + 1
    axis = next(axis for axis, side in enumerate(box) if len(side) > 1)
    return axis, box[axis][len(box[axis]) // 2]


def _matching_axes(shape: Sequence[int], new_shape: Sequence[int]) -> Iterator[tuple[range, range]]:
    """The shortest runs of axes that hold as many elements in one shape as in the other."""
    start = new_start = 0
    for stop in range(1, len(shape)):
        for new_stop in range(new_start, len(new_shape) + 1):
            if prod(shape[:stop]) == prod(new_shape[:new_stop]):
                yield range(start, stop), range(new_start, new_stop)
                start, new_start = stop, new_stop
                break
    yield range(start, len(shape)), range(new_start, len(new_shape))
