"""A vector.multi_reduction: within each thread, then by butterfly shuffles, then through shared memory.

The layout says which bits of a thread's number tell apart the threads that share a row. Each such bit within
a warp is one shuffle, and those above it are one exchange between the warps.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import reduce

from mlir import ir

from gpucodegen.compiler.analysis.combiners import combiner_of
from gpucodegen.compiler.ir.build import create
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.layout import Digit, Layout, private
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ONE, Index, product, total
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment
from gpucodegen.compiler.transforms.distribute.per_thread.lanes import bit_of, shuffled
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles
from gpucodegen.compiler.transforms.distribute.per_thread.windows import reduce_alone
from gpucodegen.compiler.transforms.distribute.vector_ops import kept_dims

Combine = Callable[[ir.Value, ir.Value], ir.Value]


def reduce_tile(op: ir.OpView, layout: Layout, tiles: Tiles) -> tuple[Layout, list[Fragment]]:
    """The result's layout and its runs. Every thread that shared a row ends with the same value for it."""
    if layout.thread_count == 1:
        result = private([op.source.type.shape[dim] for dim in kept_dims(op)], layout.run)
        return result, reduce_alone(op, result, tiles)
    name, kept, target = combiner_of(op).op, kept_dims(op), tiles.target

    def combine(first: ir.Value, second: ir.Value) -> ir.Value:
        return create(name, [first, second], first.type)

    terms: dict[Point, list[ir.Value]] = defaultdict(list)
    for run, fragment in zip(layout.runs(tiles.thread), tiles.fragments(op.source, layout), strict=True):
        for point, element in zip(run, fragment, strict=True):
            terms[tuple(point[dim] for dim in kept)].append(element.scalar())
    partial = {row: reduce(combine, values) for row, values in terms.items()}

    # The bits of a thread's number that tell apart the threads that share a row.
    sharing = [weight << bit for digit, weight, bit in thread_bits(layout) if digit.dim not in (None, *kept)]
    for distance in (bit for bit in sharing if bit < target.warp_size):
        partial = {row: combine(value, shuffled(value, distance, target)) for row, value in partial.items()}
    if warps := [bit for bit in sharing if bit >= target.warp_size]:
        require(
            not tiles.dispatch.config.instruction, op, "cannot span warps in a dispatch with a contraction"
        )
        lanes = (less(bit_of(tiles.thread, bit), 1) for bit in sharing if bit < target.warp_size)
        is_writer = layout.is_owner(tiles.thread) * product(lanes)
        holders = [weight << bit for digit, weight, bit in thread_bits(layout) if digit.dim in kept]
        exchanged = across_warps(list(partial.values()), warps, holders, is_writer, tiles)
        partial = {
            row: reduce(combine, map(Element.scalar, fragment))
            for row, fragment in zip(partial, exchanged, strict=True)
        }

    def started(run: tuple[Point, ...]) -> Fragment:
        starts = zip(run, tiles.fragment(op.acc, run), strict=True)
        return tuple(Element(combine(start.scalar(), partial[row])) for row, start in starts)

    result = layout.keeping(kept)
    return result, [started(run) for run in result.runs(tiles.thread)]


def thread_bits(layout: Layout) -> list[tuple[Digit, int, int]]:
    """Each digit of a thread's number with its weight, once for each of its bits."""
    weighted = layout.weighted_threads()
    return [(digit, weight, bit) for digit, weight in weighted for bit in range(digit.size.bit_length() - 1)]


def _number(thread: Index, bits: Sequence[int]) -> Index:
    return total(bit_of(thread, bit) * (1 << n) for n, bit in enumerate(bits))


def across_warps(
    values: Sequence[ir.Value], warps: Sequence[int], holders: Sequence[int], is_writer: Index, tiles: Tiles
) -> list[Fragment]:
    """For each of a thread's values, that of every warp. The `holders` bits tell rows apart."""
    count, type_ = 1 << len(warps), values[0].type
    warp, holder = _number(tiles.thread, warps), _number(tiles.thread, holders)
    # Lanes with rows of their own lie side by side, in different banks. A warp with one row reads one vector.
    is_by_lane = bool(holders) and holders[0] < tiles.target.warp_size
    width = min(ACCESS_BYTES // bytes_of(type_), len(values)) if is_by_lane else 1
    sides = [count, 1 << len(holders)] if is_by_lane else [1 << len(holders), count]
    scratch = tiles.scratch([len(values) // width, *sides, width], type_)

    def places(group: int, of: Index) -> list[Point]:
        pair = (of, holder) if is_by_lane else (holder, of)
        return [(Index.of(group), *pair, Index.of(step)) for step in range(width)]

    groups = range(len(values) // width)
    for group in groups:
        fragment = tuple(map(Element, values[group * width : (group + 1) * width]))
        scratch.store(places(group, warp), [is_writer] * width, fragment)
    gathered = []
    for group in groups:
        points = [point for other in range(count) for point in places(group, Index.of(other))]
        fragment = scratch.load(points, [ONE] * len(points))
        gathered += [fragment[step::width] for step in range(width)]
    return gathered
