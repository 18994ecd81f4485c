"""Split-K: a matmul with few results and a long sum is shared among more workgroups (split-k GEMM).

    c[i, j] = sum(k < 4096: a[i, k] * b[k, j])
        ->      partial[p, i, j] = sum(k < 512: a[i, 512p + k] * b[512p + k, j])
                c[i, j] = sum(p < 8: partial[p, i, j])

A convolution's weight gradient sums over several loops, and its parts share out the outermost, which is the
batch. They have the image's channels last. Needs static sizes. The parts depend on the shape alone, so every
run gives the same result.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import (
    guarded,
    unwidened,
)
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import (
    combined,
    combiner_name,
    factors,
    is_contraction,
    is_left_to_sliced_k,
    is_static_matmul,
    own_loops,
    term_with_factors,
)
from gpucodegen.compiler.frontend.graph.scalars import (
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    rewrite,
    trip_count,
    zero,
)
from gpucodegen.compiler.frontend.graph.weights import reads_dequantized
from gpucodegen.compiler.frontend.rewrite.channels_last import channels_to_move
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point, Shape

_TILE = 64  # The side of a typical small tile, and the step of its sum.
_FEW_TILES = 32  # With more, a GPU is busy enough.
_WORKGROUPS = 128  # What a split aims at.
_UNPACKING_WORKGROUPS = 512  # Quantised weights pass through registers, so more threads must load them.
_LONG_NEST = 6000  # Over 3 x 3 x 512.
_LEAST_SHARE = 512  # Of k in each part, so that summing outweighs storing the partial results.


def with_split_k(nodes: Sequence[Computed]) -> list[Computed]:
    """The nodes, operands first, with the partial results among them."""
    products = list(filter(is_static_matmul, nodes))
    alongside = Counter[Node]()  # The tiles of the products of each operand, which may share a launch.
    for node in products:
        alongside.update(dict.fromkeys(_shareable(node), _tiles(node)))
    parts = {
        node: _split(node, max(map(alongside.__getitem__, _shareable(node)), default=0)) for node in products
    }
    parts |= {node: _split_outermost(node) for node in nodes if _sums_over_a_nest(node)}
    return [each for node in nodes for each in (*parts.get(node, ()), node)]


def _tiles(node: Computed) -> int:
    rows, columns = (trip_count(own).offset for own in own_loops(node))
    return node.size.offset // (rows * columns) * math.ceil(rows / _TILE) * math.ceil(columns / _TILE)


def _shareable(node: Computed) -> list[Node]:
    """Its smaller operand. Weights are shared only by products that wait for each other."""
    loads = [load for side in factors(node.reductions[0]) if isinstance(load := unwidened(side), Load)]
    return (
        sorted((each.node for each in loads), key=lambda each: each.size.offset)[:1]
        if len(loads) == 2
        else []
    )


def _split(node: Computed, alongside: int) -> list[Computed]:
    """Make `node` combine its start with the partial results, which are returned."""
    (reduce,), tiles = node.reductions, _tiles(node)
    (k,) = reduce.loops
    rows, columns = (trip_count(own).offset for own in own_loops(node))
    most = min(_WORKGROUPS // tiles, k.extent.offset // _LEAST_SHARE)
    weights = next(filter(reads_dequantized, factors(reduce)), None) if min(rows, columns) <= _TILE else None
    if weights and is_left_to_sliced_k(node):
        return []  # The warps of each workgroup share k instead.
    if weights:
        most = min(
            _UNPACKING_WORKGROUPS // tiles, k.extent.offset // max(_LEAST_SHARE, 16 * min(rows, columns))
        )
    elif max(tiles, alongside) > _FEW_TILES:
        return []
    if most < 4:
        return []
    even = (count for count in range(most, most // 2, -1) if k.extent.offset % (count * _TILE) == 0)
    share = aligned(math.ceil(k.extent.offset / next(even, most)), _TILE)
    part = Loop(Index.of(math.ceil(k.extent.offset / share)))

    def term(step: Point) -> Scalar:
        position = part.position * share + step[0]
        inside = less(position, k.extent)
        return term_with_factors(
            reduce, lambda each: guarded(inside, rewrite(each, {k: position}), zero(each.type))
        )

    return _in_parts(node, part, (Index.of(share),), term)


def _sums_over_a_nest(node: Computed) -> bool:
    summed = node.reductions[0].loops if is_contraction(node) and type(node.reductions[0]) is Reduce else ()
    is_static = all(loop.extent.constant for loop in (*node.loops, *summed))
    return len(summed) > 1 and is_static


def _split_outermost(node: Computed) -> list[Computed]:
    """Even in one part, if that lets the image be loaded along its channels."""
    (reduce,), tiles, channels = node.reductions, _tiles(node), channels_to_move(node)
    is_long = trip_count(reduce.loops).offset >= _LONG_NEST and tiles <= 2 * _FEW_TILES
    if not (is_long or channels):
        return []
    place = next(number for number, loop in enumerate(reduce.loops) if loop.extent != 1)
    outer, length = reduce.loops[place], reduce.loops[place].extent.offset
    most = min(4 * _WORKGROUPS // tiles, trip_count(reduce.loops).offset // _LEAST_SHARE)
    count = next((each for each in range(most, 1, -1) if length % each == 0), 1) if is_long else 1
    if count == 1 and not channels:
        return []
    part, shape = Loop(Index.of(count)), [loop.extent for loop in reduce.loops]
    shape[place] = Index.of(length // count)

    def term(step: Point) -> Scalar:
        at = dict(zip(reduce.loops, step, strict=True)) | {outer: part.position * shape[place] + step[place]}
        return term_with_factors(reduce, lambda each: rewrite(each, at))

    return _in_parts(node, part, tuple(shape), term, channels)


def _in_parts(
    node: Computed, part: Loop, shape: Shape, term: Callable[[Point], Scalar], last: Loop | None = None
) -> list[Computed]:
    (reduce,), loops = node.reductions, sorted(node.loops, key=lambda loop: loop is last)
    op = combiner_name(reduce)
    parts = Computed((part, *loops), combined(op, shape, term, reduce.source), node.source, node.label)
    parts.must_be_stored = last is not None
    point = [loop.position for loop in loops]
    node.replace(
        reduce,
        combined(op, (part.extent,), lambda n: parts.load([*n, *point]), reduce.source, reduce.starts[0]),
    )
    node.label = labels.COMBINE
    return [parts]
