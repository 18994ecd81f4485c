"""Flash decoding: attention of a few queries, arranged so that the whole GPU reads each key once.

    for h < 32, e: y[h, e] = attention(q[h], k[h // 4, :], v[h // 4, :, e])
        ->      for p < 16, g < 8, r < 4, e: o, m, l = attention(q[4g + r], k[g, part p], v[g, part p, e])
                for h < 32, e: y[h, e] = sum(p: o * exp(m - max(p: m))) / sum(p: l * exp(m - max(p: m)))

The queries that share keys become one loop, which is the rows of a tile. If the tiles are few, the keys are
split too: each part leaves its sums o, its maximum m and its weights' sum l, and a second kernel joins them
as the online softmax does its steps. The parts depend on the shapes alone, so every run gives the same bits.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from gpucodegen.compiler.frontend.attention.weights import averaged, weight_of
from gpucodegen.compiler.frontend.fusion.loop_coalescing import split_heads
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import Attention
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, guarded, operands_of, truth
from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.nodes import Computed, reductions_in
from gpucodegen.compiler.frontend.graph.numbering import span_of
from gpucodegen.compiler.frontend.graph.reductions import combined
from gpucodegen.compiler.frontend.graph.scalars import (
    Load,
    Loop,
    Scalar,
    Symbolic,
    number,
    rebuilt,
    rewrite,
    trip_count,
    zero,
)
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, estimate, linearize

_TILE = 64  # The queries of a workgroup, and the keys of its step.
_WARP_ROWS, _WARPS = 16, 768  # The queries of a warp, and how many warps with any a split aims at.
_LEAST_SHARE, _MOST_PARTS, _UNROLLED_PARTS = 128, 256, 8
_UNITS = 128
_TYPICAL_BATCH, _TYPICAL_KEYS = 4, 4096


def with_flash_decoding(kernels: Sequence[Kernel]) -> list[Kernel]:
    return [each for kernel in kernels for each in (_arranged(kernel) if _decoding_in(kernel) else [kernel])]


def _decoding_in(kernel: Kernel) -> Attention | None:
    parts = (part for body in kernel.bodies.values() for part in reductions_in(body))
    return next((part for part in parts if isinstance(part, Attention) and part.is_decoding), None)


def _arranged(kernel: Kernel) -> list[Kernel]:
    split_heads(kernel)
    attention = _decoding_in(kernel)
    assert attention is not None
    query, key, value, score = (each.free_loops for each in attention.updates)
    rows = [loop for loop in kernel.loops if loop in query - key - value]
    rows = [loop for loop in rows if estimate(loop.extent) >= _TILE][-1:] or rows
    columns = [loop for loop in kernel.loops if loop in value - query - key - score]
    heads = [loop for loop in kernel.loops if loop not in (*rows, *columns) and loop.extent != 1]
    row = Loop(trip_count(rows))
    packed = dict(zip(rows, delinearize(row.position, [loop.extent for loop in rows]), strict=True))

    longer = [loop for loop in kernel.loops if loop.extent != 1]
    first = longer.index(rows[0]) if rows else 0
    are_adjacent = longer[first : first + len(rows)] == rows
    count = _count_of_parts(attention, trip_count(heads), row.extent, is_needed=not are_adjacent)
    if count > 1 and trip_count(columns).constant:
        return _split(kernel, attention, count, (*heads, row, *columns), columns, packed)
    if are_adjacent:
        kernel.loops = (*longer[:first], row, *longer[first + len(rows) :])
        kernel.bodies = {node: rewrite(body, packed) for node, body in kernel.bodies.items()}
        kernel.rows, kernel.keeps_unit_loop, kernel.is_packed = frozenset(kernel.loops), not rows, True
    return [kernel]


def _count_of_parts(attention: Attention, heads: Index, rows: Index, is_needed: bool) -> int:
    """A split `is_needed` where the rows can be joined only in a tensor whose order is ours to choose."""
    keys, queries = attention.loops[0].extent, estimate(rows)
    length, tiles = (
        estimate(keys, _TYPICAL_KEYS),
        estimate(heads, _TYPICAL_BATCH) * math.ceil(queries / _TILE),
    )
    warps = tiles * math.ceil(min(queries, _TILE) / _WARP_ROWS)
    # A part's results move as many bytes as 4 keys and values for each query. Only idle units are worth more.
    cheap = min(_WARPS // warps, length // (32 * queries))
    wanted = max(cheap, _UNITS // tiles, 2 * is_needed)
    most = min(wanted, _MOST_PARTS, length // max(_LEAST_SHARE, 2 * queries))
    if most < 2 or keys.constant is None:
        return most
    even = (count for count in range(most, most // 2, -1) if keys.constant % (count * _TILE) == 0)
    return next(even, math.ceil(keys.constant / _share(keys, most).offset))


def _share(keys: Index, count: int) -> Index:
    return ceildiv(keys, count * _TILE) * _TILE


def _split(
    kernel: Kernel,
    attention: Attention,
    count: int,
    loops: Sequence[Loop],
    columns: Sequence[Loop],
    packed: Mapping[Loop, Index],
) -> list[Kernel]:
    """`loops` are those of a part's results. `packed` gives the kernel's rows in terms of the joined one."""
    part, source = Loop(Index.of(count)), attention.source
    partial = _of_one_part(rewrite(attention, packed), part)
    # Every result of a dispatch has one shape, so the first column holds m and the others hold l.
    is_first = less(linearize([each.position for each in columns], [each.extent for each in columns]), 1)
    both = (partial.giving(each) for each in ("maximum", "weight_sum"))
    sums, statistics = (
        Computed((part, *loops), body, source)
        for body in (partial, applied("arith.select", truth(is_first), *both))
    )
    first = Kernel(
        sums.loops, {sums: sums.body, statistics: statistics.body}, labels.ATTENTION, is_packed=True
    )
    first.rows, first.is_sealed, first.keeps_unit_loop = frozenset(sums.loops), True, not packed
    first.roundings, first.span = kernel.roundings, 0

    *heads, _ = loops[: -len(columns)]
    row = linearize([loop.position for loop in packed], [loop.extent for loop in packed])

    def stored(node: Computed, which: Point, column: int | None = None) -> Scalar:
        sizes = [each.extent for each in columns]
        at = [each.position for each in columns] if column is None else delinearize(Index.of(column), sizes)
        return node.load([*which, *(loop.position for loop in heads), row, *at])

    def total(node: Computed, column: int | None) -> Scalar:
        def term(which: Point) -> Scalar:
            weight = weight_of(stored(statistics, which, 0), maximum, attention)
            return applied("arith.mulf", weight, stored(node, which, column))

        return _over_parts("arith.addf", count, term, source)

    maximum = _over_parts("arith.maxnumf", count, lambda which: stored(statistics, which, 0), source)
    joined = averaged(total(sums, None), maximum, total(statistics, 1), attention)
    kernel.bodies = {
        node: rebuilt(body, None, lambda old, new: joined if old is attention else new)
        for node, body in kernel.bodies.items()
    }
    kernel.label, kernel.span, kernel.roundings = labels.COMBINE, span_of(kernel), {}
    if count <= _UNROLLED_PARTS:
        kernel.rows, kernel.is_sealed = None, False
    return [first, kernel]


def _over_parts(op: str, count: int, term: Callable[[Point], Scalar], source: str | None) -> Scalar:
    if count > _UNROLLED_PARTS:
        return combined(op, (Index.of(count),), term, source)
    return reduce(lambda a, b: applied(op, a, b), (term((Index.of(part),)) for part in range(count)))


def _of_one_part(attention: Scalar, part: Loop) -> Attention:
    """Where the last part reaches past the keys, nothing is read, and the scores are minus infinity."""
    assert isinstance(attention, Attention)
    keys, head = attention.loops
    own = Loop(_share(keys.extent, part.extent.offset))
    position = part.position * own.extent + own.position
    inside = less(position, keys.extent)

    def moved(formula: Scalar) -> Scalar:
        def read(old: Scalar, new: Scalar) -> Scalar:
            is_read = isinstance(old, Load) and keys in old.free_loops
            return guarded(inside, new, zero(new.type)) if is_read else new

        return rebuilt(formula, {keys: position}, read)

    query, key, value, score = attention.updates
    score, nothing = moved(score), number(-math.inf, score.type)
    match operands_of(score, "arith.select"):
        case (Symbolic(visible), shown, hidden) if hidden is nothing:
            score = applied("arith.select", truth(visible * inside), shown, nothing)
        case _ if inside != 1:
            score = applied("arith.select", truth(inside), score, nothing)
    key, value = (_padded(rewrite(each, {keys: position}), inside) for each in (key, value))
    return attention.over((own, head), (query, key, value, score), "sums")


def _padded(operand: Scalar, inside: Index) -> Scalar:
    """Under its widening, so that it can still be copied as it is."""
    if narrow := operands_of(operand, "arith.extf"):
        return cast(_padded(narrow[0], inside), operand.type)
    return guarded(inside, operand, zero(operand.type))
