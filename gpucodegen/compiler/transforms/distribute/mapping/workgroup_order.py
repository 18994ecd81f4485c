"""Workgroup reordering, or grid swizzling: workgroups that run together should share operands in a cache.

The configuration's `reordering` says which workgroup takes each tile:

    none            transpose       swizzle, in bands of 2 rows
     0  1  2  3      0  4  8 12      0  2  4  6
     4  5  6  7      1  5  9 13      1  3  5  7
     8  9 10 11      2  6 10 14      8 10 12 14
    12 13 14 15      3  7 11 15      9 11 13 15

`longest_first` is for causal attention, where later tiles of queries see more keys. It takes the heads in
bands, whose keys stay in the L2 cache. The last band goes from the longest tiles to the shortest, so that no
long one starts late, and those before it go each way in turn. With a row for each head:

     0  2  4  6
     1  3  5  7
    14 12 10  8
    15 13 11  9

The workgroups of a cluster take neighbouring tiles, and count as one here.
"""

import math

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.symbolic.conditions import choose, less, maximum, minimum
from gpucodegen.compiler.symbolic.division import ceildiv, divide, floordiv, mod
from gpucodegen.compiler.symbolic.index import ONE, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, Shape, delinearize
from gpucodegen.formats.lowering import LoweringConfig
from gpucodegen.formats.target import Target

_WAVES_IN_A_BAND = 3  # With fewer, the workgroups end further apart. With more, the keys outgrow the cache.


class TileOrder:
    """Of the scf.forall over a dispatch's tiles, which has `counts` iterations."""

    def __init__(
        self, loop: ir.OpView, counts: Shape, dispatch: Dispatch, target: Target, read: IndexReader
    ) -> None:
        self._config, self._target = dispatch.config, target
        sides = [n for n, size in enumerate(self._config.workgroup_tile) if size > 1][-2:]
        along = dict(zip(sides, self._config.cluster, strict=False))
        self._counts, self._cluster = counts, [along.get(n, 1) for n in range(len(counts))]
        is_whole = math.prod(self._cluster) == math.prod(self._config.cluster) and all(
            count.content % size == 0 for count, size in zip(counts, self._cluster, strict=True)
        )
        dispatch.require_config(is_whole, "a cluster that divides its numbers of tiles")
        lengths = {
            variable.origin for op in ops_in(loop, "scf.for") for variable in read(op.upperBound).variables
        }
        self._growing = [n for n, counter in enumerate(loop.induction_variables) if counter in lengths]

    def tile(self, number: Index, rank: Index) -> Point:
        """For the workgroup of that rank in cluster `number`."""
        counts = tuple(map(floordiv, self._counts, self._cluster))
        if self._config.reordering == "longest_first" and self._growing:
            point = _longest_first(number, counts, self._growing[-1], self._target)
        else:
            point = _in_plane(number, counts, self._config, self._target)
        return tuple(each * size + rank * (size > 1) for each, size in zip(point, self._cluster, strict=True))


def _longest_first(number: Index, counts: Shape, growing: int, target: Target) -> Point:
    others, length = [*counts[:growing], *counts[growing + 1 :]], maximum(counts[growing], ONE)
    heads = maximum(product(others), ONE)
    least = ceildiv(Index.of(_WAVES_IN_A_BAND * target.compute_units), length)
    height = maximum(ceildiv(heads, maximum(floordiv(heads, least), ONE)), ONE)
    head, place = _in_bands(number, heads, length, height)
    is_falling = less(mod(floordiv(heads - 1, height) - floordiv(number, length * height), 2), 1)
    place = minimum(place, length - 1)  # These limits only show the bounds.
    point = list(delinearize(minimum(head, heads - 1), others))
    return *point[:growing], choose(is_falling, length - 1 - place, place), *point[growing:]


def _in_plane(number: Index, counts: Shape, config: LoweringConfig, target: Target) -> Point:
    """The order changes within the last two loops that have several tiles."""
    plane = [loop for loop, count in enumerate(counts) if count != 1][-2:]
    if config.reordering in ("none", "longest_first") or len(plane) < 2:
        return delinearize(number, counts)
    rows, columns = (counts[loop] for loop in plane)
    if config.reordering == "swizzle" and target.chiplets > 1:
        number = _by_chiplet(number, product(counts), target.chiplets)
    *outer, position = delinearize(number, [*counts[: plane[0]], rows * columns])
    if config.reordering == "transpose":
        column, row = divide(position, rows)
    else:
        row, column = _in_bands(position, rows, columns, Index.of(_band_height(rows, config, target)))
    placed = dict(enumerate(outer)) | dict(zip(plane, (row, column), strict=True))
    return tuple(placed.get(loop, Index.of(0)) for loop in range(len(counts)))


def _by_chiplet(number: Index, count: Index, chiplets: int) -> Index:
    """The dies are dealt workgroups cyclically. Give each a stretch of neighbouring tiles."""
    round_, die = divide(number, Index.of(chiplets))
    share = floordiv(count, chiplets)
    return choose(less(round_, share), die * share + round_, number)


def _band_height(rows: Index, config: LoweringConfig, target: Target) -> int:
    """In tiles, such that the workgroups behind one cache cover a square; a divisor if one is near."""
    *_, m, n = [1, 1, *(size for size in config.workgroup_tile if size > 1)]
    down, across = config.cluster
    clusters = target.compute_units / target.chiplets / (down * across)
    ideal = max(round(math.sqrt(clusters * n * across / (m * down))), 1)
    divisors = [size for size in range(-(-ideal // 2), 2 * ideal) if rows.content % size == 0]
    return min(divisors, key=lambda size: abs(size - ideal), default=ideal)


def _in_bands(position: Index, rows: Index, columns: Index, height: Index) -> Point:
    """Down each column of a band of rows in turn. The last band may be lower."""
    band, within = divide(position, columns * height)
    whole_bands, rest = divide(rows, height)
    if rest.constant is None:
        column, row = divide(within, minimum(rows - band * height, height))
    else:  # Two divisions by constants cost less than one by a variable.
        is_whole = less(band, whole_bands) if rest.constant else ONE
        column, row = map(choose, [is_whole] * 2, divide(within, height), divide(within, rest))
    return band * height + row, column
