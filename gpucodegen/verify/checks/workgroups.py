"""Chooses workgroups to run, knowing nothing of a kernel's tiling but what its first workgroup wrote."""

import random
from math import prod

from gpucodegen.verify.boxes import Shape

_AFFORDABLE = 200_000_000  # In the reference's units of cost.
_MOST = 48


def choose_workgroups(count: int, shape: Shape, tile: Shape, cost_of_one: int, seed: int) -> list[int]:
    """The first, the last, those on a ragged edge, and as many others as are affordable, in that order."""
    tiles = [-(-extent // side) for extent, side in zip(shape, tile, strict=True)]
    last_tile = (prod(tiles) - 1) % count
    if prod(tiles) >= 2 * count and cost_of_one > _AFFORDABLE:
        # Each takes many tiles in turn, some at the edges, so the last is the one that takes the last tile.
        return list(dict.fromkeys([0, last_tile or count - 1]))
    ragged, even = list[int](), list[int]()
    for axis, (extent, side) in enumerate(zip(shape, tile, strict=True)):
        # The last tile along this axis alone, if the workgroups take the tiles in row-major order.
        (ragged if extent % side else even).append((tiles[axis] - 1) * prod(tiles[axis + 1 :]) % count)
    required = [0, count - 1, last_tile, *ragged]
    spare = random.Random(seed).sample(range(count), min(count, _MOST))
    chosen = list(dict.fromkeys([*required, spare[0], (count - 2) % count, 1 % count, *even, *spare]))
    affordable = min(_MOST, _AFFORDABLE // max(cost_of_one, 1))
    return chosen[: max(len(set(required)), affordable, 3)]


def near_the_ends(count: int, distance: int) -> list[int]:
    return sorted({step % count for step in range(-distance - 1, distance + 1)})
