"""A vector.scan: within each thread, then across a warp by shuffles, then across warps in shared memory.

The layout's digits along the scanned dimension are taken from the least stride up. Each joins neighbouring
parts of a row into one, and gives every part the total of those before it. For one bit of a lane's number:

    other = shuffle(total, bit)
    before = bit is set ? other + before : before
    total = total + other

All the warps of a row are joined in one exchange. What each part has before it is added on the way back down.
"""

from collections.abc import Sequence
from itertools import accumulate

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.ir.build import constant, create
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bits_of, element_of
from gpucodegen.compiler.ir.walk import users
from gpucodegen.compiler.layouts.layout import Digit, Layout
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ZERO, product, total
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment
from gpucodegen.compiler.transforms.distribute.per_thread.lanes import bit_of, shuffled
from gpucodegen.compiler.transforms.distribute.per_thread.reductions import across_warps, thread_bits
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles

# A value for each part of a row that a thread knows of, by the offset of the part's first register.
Parts = dict[tuple[int, ...], ir.Value]
Level = Digit | list[int]  # A digit of a register's number, or bits of a thread's.


def scan_tile(op: ir.OpView, layout: Layout, tiles: Tiles) -> list[Fragment]:
    is_plain = op.inclusive.value and not users(op.accumulated_value)
    require(is_plain, op, "must be inclusive, with no reader of its accumulated value")
    scan, offsets = _Scan(op, layout, tiles), layout.offsets()
    elements = (each.scalar() for fragment in tiles.fragments(op.source, layout) for each in fragment)
    terms = dict(zip(offsets, elements, strict=True))
    earlier = scan.exclusive(terms, scan.levels())
    results = [Element(scan.combine(earlier[offset], terms[offset])) for offset in offsets]
    return [tuple(results[start : start + layout.run]) for start in range(0, len(results), layout.run)]


class _Scan:
    def __init__(self, op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
        self._layout, self._tiles, self._dim = layout, tiles, op.reduction_dim.value
        self._combiner, type_ = combiner_of(op), element_of(op.source.type)
        self._nothing = constant(type_, self._combiner.neutral(bits_of(type_)))

    def combine(self, first: ir.Value, second: ir.Value) -> ir.Value:
        if self._nothing in (first, second):
            return first if second == self._nothing else second
        return create(self._combiner.op, [first, second], first.type)

    def levels(self) -> list[Level]:
        """From the least stride up."""
        layout, warp = self._layout, self._tiles.target.warp_size
        found: list[tuple[int, Level]] = [(d.stride, d) for d in layout.registers if d.dim == self._dim]
        found += [(d.stride << n, [bit << n]) for d, bit, n in thread_bits(layout) if d.dim == self._dim]
        levels: list[Level] = []
        for _, level in sorted(found, key=lambda each: each[0]):
            last = levels[-1] if levels else None
            if isinstance(level, list) and isinstance(last, list) and min(*level, *last) >= warp:
                last += level
            else:
                levels.append(level)
        return levels

    def exclusive(self, parts: Parts, levels: Sequence[Level]) -> Parts:
        """For each part, the total of all those before it in its row."""
        if not levels:
            return dict.fromkeys(parts, self._nothing)
        level, *higher = levels
        if isinstance(level, Digit):
            return self._in_registers(parts, level, higher)
        is_in_a_warp = level[0] < self._tiles.target.warp_size
        earlier, totals = (
            self._across_lanes(parts, *level) if is_in_a_warp else self._across_warps(parts, level)
        )
        outer = self.exclusive(totals, higher)
        return {offset: self.combine(outer[offset], earlier[offset]) for offset in parts}

    def _in_registers(self, parts: Parts, digit: Digit, higher: Sequence[Level]) -> Parts:
        def members(first: tuple[int, ...]) -> list[tuple[int, ...]]:
            moved = (first[self._dim] + n * digit.stride for n in range(digit.size))
            return [(*first[: self._dim], at, *first[self._dim + 1 :]) for at in moved]

        firsts = [offset for offset in parts if offset[self._dim] // digit.stride % digit.size == 0]
        running = {
            first: list(
                accumulate(map(parts.__getitem__, members(first)), self.combine, initial=self._nothing)
            )
            for first in firsts
        }
        outer = self.exclusive({first: sums[-1] for first, sums in running.items()}, higher)
        return {
            offset: self.combine(outer[first], earlier)
            for first, sums in running.items()
            for offset, earlier in zip(members(first), sums, strict=False)
        }

    def _across_lanes(self, parts: Parts, bit: int) -> tuple[Parts, Parts]:
        is_second = IndexWriter().condition(less(ZERO, bit_of(self._tiles.thread, bit)))
        others = {offset: shuffled(value, bit, self._tiles.target) for offset, value in parts.items()}
        earlier = {offset: arith.select(is_second, other, self._nothing) for offset, other in others.items()}
        return earlier, {offset: self.combine(parts[offset], other) for offset, other in others.items()}

    def _across_warps(self, parts: Parts, warps: Sequence[int]) -> tuple[Parts, Parts]:
        layout, thread = self._layout, self._tiles.thread
        bits = [(digit, bit << n) for digit, bit, n in thread_bits(layout) if bit << n not in warps]
        least = min(d.stride << n for d, bit, n in thread_bits(layout) if bit << n in warps)
        joined = [
            bit << n for d, bit, n in thread_bits(layout) if d.dim == self._dim and d.stride << n < least
        ]
        holders = [bit for digit, bit in bits if digit.dim is not None and bit not in joined]
        is_writer = layout.is_owner(thread) * product(less(bit_of(thread, bit), 1) for bit in joined)
        exchanged = across_warps(list(parts.values()), warps, holders, is_writer, self._tiles)
        own = total(bit_of(thread, bit) * (1 << n) for n, bit in enumerate(warps))
        are_earlier = [IndexWriter().condition(less(ZERO + n, own)) for n in range((1 << len(warps)) - 1)]
        earlier, totals = dict.fromkeys(parts, self._nothing), Parts()
        for offset, fragment in zip(parts, exchanged, strict=True):
            *sums, totals[offset] = accumulate(map(Element.scalar, fragment), self.combine)
            for is_earlier, so_far in zip(are_earlier, sums, strict=True):
                earlier[offset] = arith.select(is_earlier, so_far, earlier[offset])
        return earlier, totals
