"""Partial im2col, for a first layer: with 3 channels no pixel fills an access, but a row of its window does.

    y[p, q] = sum(c, r, s: x[c, 2p + r, 2q + s] * f[c, r, s])
        ->      t[h, q, 8c + s] = x[c, h, 2q + s]; u[r, 8c + s] = f[c, r, s]
                y[p, q] = sum(r, j: t[2p + r, q, j] * u[r, j])

Both copies have zeros in their padding, so no pixel meets a weight that it did not. Needs a convolution in
two dimensions, of static sizes, with enough filters and work to pay for the copies.
"""

import math
from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import guarded, unwidened
from gpucodegen.compiler.frontend.graph.nodes import Computed, dense_order
from gpucodegen.compiler.frontend.graph.reductions import (
    combined,
    combiner_name,
    factors,
    is_contraction,
    term_with_factors,
)
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Scalar, rewrite, trip_count, zero
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, aligned
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point, delinearize

_MOST_CHANNELS = 4
_LEAST_FILTERS = 32
_LEAST_WORK = 1 << 28  # Multiply-adds.


def with_thin_windows_packed(nodes: Sequence[Computed]) -> list[Computed]:
    """The nodes, operands first, with the copies among them."""
    return [each for node in nodes for each in (*(_packed(node) if is_contraction(node) else ()), node)]


def _packed(node: Computed) -> list[Computed]:
    (reduce,) = node.reductions
    every = (*node.loops, *reduce.loops)
    sides = [side for side in map(unwidened, factors(reduce)) if isinstance(side, Load)]
    if len(sides) != 2 or (trip_count(every).constant or 0) < _LEAST_WORK:
        return []
    image, filters = sorted(sides, key=lambda side: dense_order(side.flat, every) is not None)
    sliding = [dim for dim, index in enumerate(image.point) if len(index.variables) == 2]
    taps = [loop for dim in sliding for loop in reduce.loops if loop in image.point[dim].variables]
    channels = [loop for loop in reduce.loops if loop not in taps]
    own = [loop for loop in node.loops if loop in filters.free_loops]
    is_thin = len(sliding) == len(taps) == 2 and trip_count(channels).offset <= _MOST_CHANNELS
    if not is_thin or trip_count(own).offset < _LEAST_FILTERS or image.free_loops.intersection(own):
        return []
    if dense_order(filters.flat, every) is None or any(
        taps[0] in each.variables for each in image.point[sliding[0] + 1 :]
    ):
        return []

    down, folded = sliding[0], [loop for loop in reduce.loops if loop is not taps[0]]
    row, width = Loop(image.node.shape[down]), ACCESS_BYTES // bytes_of(image.type)
    sizes = [loop.extent.offset for loop in folded]
    run, roomy = Loop(Index.of(aligned(math.prod(sizes), width))), [*sizes[:-1], aligned(sizes[-1], width)]
    # Where it costs no room, an access has the taps of one channel, whose addresses need no division.
    point = delinearize(run.position, list(map(Index.of, roomy if math.prod(roomy) == run.extent else sizes)))
    at, is_inside = dict(zip(folded, point, strict=True)), product(map(less, point, sizes))
    lines = Load(image.node, (*image.point[:down], row.position, *image.point[down + 1 :]))
    kept = [loop for loop in node.loops if loop in lines.free_loops]

    def copy(element: Scalar, loops: Sequence[Loop], number: int) -> Computed:
        body = guarded(is_inside, rewrite(element, at), zero(element.type))
        made = Computed((*loops, run), body, node.source, f"{labels.TRANSPOSED}{number}")
        made.must_be_stored = True
        return made

    pixels, weights = copy(lines, [*kept[:-1], row, *kept[-1:]], 0), copy(filters, [*own, taps[0]], 1)

    def term(step: Point) -> Scalar:
        tap, place = step
        line = image.point[down].substitute(lambda each: tap if each is taps[0] else None)
        *others, last = (loop.position for loop in kept)
        reads = (
            pixels.load([*others, line, last, place]),
            weights.load([*(each.position for each in own), *step]),
        )
        return term_with_factors(reduce, lambda side: reads[side is filters])

    node.replace(
        reduce,
        combined(combiner_name(reduce), (taps[0].extent, run.extent), term, reduce.source, reduce.starts[0]),
    )
    return [pixels, weights]
