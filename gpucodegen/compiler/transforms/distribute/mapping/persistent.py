"""Persistent workgroups: one for each of the device's compute units, which takes tile after tile.

Three workgroups take eight tiles in waves. Tiles that get shorter are dealt to and fro, which evens out the
sums:

    cyclic      0 1 2       snaking     0 1 2
                3 4 5                   5 4 3
                6 7                     6 7

The kernel reads the grid's size, so it is right on a grid of any size.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.loops import counting
from gpucodegen.compiler.symbolic.conditions import choose, less, maximum, minimum
from gpucodegen.compiler.symbolic.division import ceildiv, floordiv, mod
from gpucodegen.compiler.symbolic.index import ZERO, Index


@contextmanager
def dealt(tiles: Index, own: Index, workgroups: Index, snakes: bool, read: IndexReader) -> Iterator[Index]:
    """Build inside a loop over the tiles of workgroup `own`, and give each one's number."""

    def place(wave: Index) -> Index:
        return choose(less(mod(wave, 2), 1), own, workgroups - 1 - own) if snakes else own

    count = ceildiv(tiles - place(floordiv(tiles, workgroups)), workgroups)
    with counting(count, read) as wave:
        # The limits change nothing. They show later steps that the tile exists.
        yield minimum(maximum(wave * workgroups + place(wave), ZERO), tiles - 1)
