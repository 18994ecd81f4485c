"""The reference's values for scattered elements, computed a box at a time."""

from collections import deque
from collections.abc import Sequence

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Points, Positions, Shape, clusters, points_of, volume, whole
from gpucodegen.verify.reference.function import Reference

_AFFORDABLE = 600_000_000  # In the reference's units of cost.
_OVERHEAD = 10_000_000  # Of one evaluation.


def only(box: Box | None, place: int, count: int) -> list[Box | None]:
    """Wants this box of one result, and nothing of the others."""
    return [box if each == place else None for each in range(count)]


def last_row(shape: Shape, length: int = 128) -> Box | None:
    """The last elements, which depend on no more than they must."""
    box = (*(side[-1:] for side in whole(shape[:-1])), *(side[-length:] for side in whole(shape[-1:])))
    return box if volume(box) else None


class Tiles:
    """As many of `written`, positions in one result, as are affordable: from both ends towards the middle."""

    def __init__(
        self, reference: Reference, place: int, count: int, shape: Shape, written: Positions
    ) -> None:
        self._reference, self._place, self._count = reference, place, count
        self._parts: list[tuple[Box, Points]] = []
        pending, spent = deque(clusters(points_of(written, shape))), 0
        while pending and (spent < _AFFORDABLE or len(self._parts) < 2):
            box, points = pending.popleft()
            cost = self._cost(box)
            if cost > _AFFORDABLE // 2 and (halves := self._cheaper_halves(box, points, cost)):
                pending.extendleft(reversed(halves) if len(self._parts) % 2 == 0 else halves)
                continue
            self._parts.append((box, points))
            spent += cost + _OVERHEAD
            pending.reverse()
        strides = np.cumprod((1, *shape[:0:-1]))[::-1][: len(shape)]
        positions = np.concatenate([written[:0], *(points @ strides for _, points in self._parts)])
        self._order = np.argsort(positions)
        self.positions: Positions = positions[self._order]

    def expected(self, arguments: Sequence[Array], lean: float) -> Array:
        values = []
        for box, points in self._parts:
            wanted = only(box, self._place, self._count)
            tile = self._reference.evaluate(arguments, wanted, lean).results[self._place]
            values.append(np.atleast_1d(tile[tuple((points - [side.start for side in box]).astype(int).T)]))
        return np.concatenate(values)[self._order]

    def _cost(self, box: Box) -> int:
        return self._reference.cost(only(box, self._place, self._count))

    def _cheaper_halves(self, box: Box, points: Points, cost: int) -> list[tuple[Box, Points]]:
        for axis, side in enumerate(box):
            middle = len(side) // 2
            if middle and self._cost((*box[:axis], side[:middle], *box[axis + 1 :])) < cost * 0.7:
                before = points[:, axis] < side[middle]
                return [*clusters(points[before]), *clusters(points[~before])]
        return []
