"""Numbering the elements of a tile as they lie in memory, whatever its sides."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.analysis.access_patterns import AccessPattern, Mode, adjacent, positions_in
from gpucodegen.compiler.ir.build import index_constant
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.division import divide, floordiv, mod
from gpucodegen.compiler.symbolic.index import ZERO, Index, product, total
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize, strides_of
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Points, Tiles


@dataclass(frozen=True)
class MemoryOrder:
    """Runs of `width` elements are dealt to the threads cyclically."""

    modes: Sequence[Mode]  # From the outermost. Each one's `loop` is a dimension of the vector.
    unbroken: int  # So many of the last are adjacent in memory.
    rank: int
    width: int

    @property
    def counts(self) -> list[Index]:
        return [mode.count for mode in self.modes]

    @property
    def size(self) -> int:
        return product(self.counts).offset

    @property
    def pitches(self) -> list[int]:
        return [pitch.offset for pitch in strides_of(self.counts)[:-1]]

    def point(self, number: Index) -> Point:
        """The stretch is found first, so that addresses within it plainly follow on."""
        split = max(len(self.modes) - self.unbroken, 0)
        outer, inner = self.counts[:split], self.counts[split:]
        stretch, within = divide(number, product(inner)) if outer else (ZERO, number)
        steps = list(zip(self.modes, delinearize(stretch, outer) + delinearize(within, inner), strict=True))
        return tuple(
            total(n * mode.unit for mode, n in steps if mode.loop == dim) for dim in range(self.rank)
        )

    def number(self, point: Point) -> Index:
        digits = [mod(floordiv(point[mode.loop], mode.unit), mode.count) for mode in self.modes]
        return linearize(digits, self.counts)

    def starts(self, tiles: Tiles) -> list[Index]:
        """Of a thread's runs. The last may lie beyond the tile."""
        stride = tiles.dispatch.config.threads * self.width
        return [tiles.thread * self.width + start for start in range(0, self.size, stride)]

    def numbers(self, start: Index) -> list[Index]:
        return [start + step for step in range(self.width)]

    def run(self, start: Index) -> Points:
        return tuple(map(self.point, self.numbers(start)))


def order_of(access: ir.OpView, type_: ir.VectorType, tiles: Tiles) -> MemoryOrder | None:
    """Of a load or a store, found by asking where it would access an unknown element."""
    shape = tuple(map(Index.of, type_.shape))
    positions = positions_in(shape, index_constant(0))
    with tiles.nested():
        memory, (site,), _ = tiles.sites(access, (positions,))
    address = view_of(memory.base, tiles.read).address(site)
    modes = AccessPattern(address, positions, shape, bytes_of(type_)).modes()
    if (
        modes is None
        or any(mode.stride == 0 for mode in modes)
        or product(n.count for n in modes) != product(shape)
    ):
        return None
    unbroken = adjacent(modes)
    corner = address.substitute(lambda variable: ZERO if variable.index in positions else None)
    steps = [
        corner,
        product(mode.count for mode in unbroken),
        *(mode.stride for mode in modes[len(unbroken) :]),
    ]
    widest = math.gcd(tiles.dispatch.config.vector_width, ACCESS_BYTES // bytes_of(type_))
    return MemoryOrder(
        modes[::-1], len(unbroken), len(shape), math.gcd(widest, *(step.content for step in steps))
    )
