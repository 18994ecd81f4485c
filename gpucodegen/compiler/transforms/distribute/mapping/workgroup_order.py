"""Workgroup reordering, or grid swizzling: workgroups that run together should share operands in a cache.

The configuration's `reordering` says which workgroup takes each tile:

    none            transpose       swizzle, in bands of 2 rows
     0  1  2  3      0  4  8 12      0  2  4  6
     4  5  6  7      1  5  9 13      1  3  5  7
     8  9 10 11      2  6 10 14      8 10 12 14
    12 13 14 15      3  7 11 15      9 11 13 15
"""

import math

from gpucodegen.compiler.symbolic.conditions import choose, less, minimum
from gpucodegen.compiler.symbolic.division import divide, floordiv
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point, Shape, delinearize
from gpucodegen.formats.lowering import LoweringConfig
from gpucodegen.formats.target import Target


def tile_of(number: Index, counts: Shape, config: LoweringConfig, target: Target) -> Point:
    """The order changes within the last two loops that have several tiles."""
    plane = [loop for loop, count in enumerate(counts) if count != 1][-2:]
    if config.reordering == "none" or len(plane) < 2:
        return delinearize(number, counts)
    rows, columns = (counts[loop] for loop in plane)
    if config.reordering == "swizzle" and target.chiplets > 1:
        number = _by_chiplet(number, product(counts), target.chiplets)
    *outer, position = delinearize(number, [*counts[: plane[0]], rows * columns])
    if config.reordering == "transpose":
        column, row = divide(position, rows)
    else:
        row, column = _in_bands(position, rows, columns, _band_height(rows, config, target))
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
    ideal = max(round(math.sqrt(target.compute_units / target.chiplets * n / m)), 1)
    divisors = [size for size in range(-(-ideal // 2), 2 * ideal) if rows.content % size == 0]
    return min(divisors, key=lambda size: abs(size - ideal), default=ideal)


def _in_bands(position: Index, rows: Index, columns: Index, height: int) -> Point:
    """Down each column of a band of rows in turn. The last band may be lower."""
    band, within = divide(position, columns * height)
    is_even = rows.content % height == 0
    column, row = divide(
        within, Index.of(height) if is_even else minimum(rows - band * height, Index.of(height))
    )
    return band * height + row, column
