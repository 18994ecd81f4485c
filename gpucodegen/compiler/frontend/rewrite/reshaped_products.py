"""Reshaping a contraction that no tiling could make fast: ragged rows, or few results and a long sum."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence

from gpucodegen.compiler.frontend.graph.formulas import (
    applied,
    converted,
    guarded,
    is_literal,
    operands_of,
    unwidened,
)
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops, needed_for
from gpucodegen.compiler.frontend.graph.reductions import (
    combined,
    combined_value,
    combiner_name,
    factors,
    is_contraction,
    own_loops,
)
from gpucodegen.compiler.frontend.graph.scalars import Apply, Load, Loop, Node, Reduce, Scalar, rewrite, zero
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, BANK_ROW_BYTES, aligned
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point

_LEAST_REUSE = 512  # Of each element, for a copy of its tensor to pay.
_TILE = 64  # The side of a typical small tile, and the step of its sum.
_FEW_TILES = 32  # With more, a GPU is busy enough.
_WORKGROUPS = 128  # What a split aims at.
_LEAST_SHARE = 512  # Of k in each part, so that summing outweighs storing the partial results.


def with_products_reshaped(nodes: Sequence[Computed], results: Sequence[Node]) -> list[Computed]:
    """The nodes, operands first, with the new ones among them."""
    ordered: list[Computed] = []
    padded: set[Node] = set()
    for node in nodes:
        if is_contraction(node) and _is_plain(node):
            (reduce,) = node.reductions
            added = _padded(node, reduce)
            padded.update(each for each in added if each.reductions)
            ordered += added or _split(node, reduce)
        ordered += [*_rounded_early(node, padded), node]
    needed = set(needed_for(results))
    return [node for node in ordered if node in needed]


def _rounded_early(node: Computed, padded: Collection[Node]) -> list[Computed]:
    """If it only narrows a padded product, narrow that first: there is then less to store and to trim."""
    match operands_of(node.body, "arith.truncf") if padded else ():
        case (Load() as load,) if (
            isinstance(sums := load.node.load(load.point), Load) and sums.node in padded
        ):
            whole = sums.node
            rounded = Computed.of(
                whole.shape,
                lambda point: converted("arith.truncf", whole.load(point), node.type),
                node.source,
            )
            node.replace(node.body, rounded.load(sums.point))
            return [rounded]
    return []


def _is_plain(node: Computed) -> bool:
    summed = node.reductions[0].loops
    return len(summed) == 1 and all(loop.extent.constant for loop in (*node.loops, *summed))


def _length(loops: Sequence[Loop] | frozenset[Loop]) -> int:
    return math.prod(loop.extent.offset for loop in loops)


def _product_of(reduce: Reduce, changed: Callable[[Scalar], Scalar]) -> Scalar:
    """The reduction's term, with each factor changed under its widenings."""

    def factor(scalar: Scalar) -> Scalar:
        if scalar is unwidened(scalar):
            return changed(scalar)
        assert isinstance(scalar, Apply)
        return Apply(
            scalar.name, (factor(scalar.operands[0]),), scalar.type, scalar.attributes, scalar.source
        )

    term = combined_value(reduce)
    assert isinstance(term, Apply)
    return applied(term.name, *map(factor, term.operands))


def _split(node: Computed, reduce: Reduce) -> list[Computed]:
    """Split-K. The parts depend on the shape alone, so the result is the same on every run."""
    (k,), op, (rows, columns) = reduce.loops, combiner_name(reduce), map(_length, own_loops(node))
    tiles = _length(node.loops) // (rows * columns) * math.ceil(rows / _TILE) * math.ceil(columns / _TILE)
    most = min(_WORKGROUPS // tiles, _length([k]) // _LEAST_SHARE)
    if tiles > _FEW_TILES or most < 4:
        return []
    even = (count for count in range(most, most // 2, -1) if _length([k]) % (count * _TILE) == 0)
    share = aligned(math.ceil(_length([k]) / next(even, most)), _TILE)
    part = Loop(Index.of(math.ceil(_length([k]) / share)))

    def term(step: Point) -> Scalar:
        position = part.position * share + step[0]
        inside = less(position, k.extent)
        return _product_of(
            reduce, lambda each: guarded(inside, rewrite(each, {k: position}), zero(each.type))
        )

    parts = Computed(
        (part, *node.loops), combined(op, (Index.of(share),), term, reduce.source), node.source, node.label
    )
    point = [loop.position for loop in node.loops]
    node.replace(
        reduce,
        combined(op, (part.extent,), lambda n: parts.load([*n, *point]), reduce.source, reduce.starts[0]),
    )
    node.label = "combine"
    return [parts]


def _padded(node: Computed, reduce: Reduce) -> list[Computed]:
    """Copy operands whose rows are not whole accesses into longer rows, which end in zeros."""
    loads = [load for side in factors(reduce) if isinstance(load := unwidened(side), Load)]
    orders = {load: covering_loops(load, (*node.loops, *reduce.loops)) or [] for load in loads}
    if len(loads) < 2 or not all(orders.values()) or min(map(_length, own_loops(node))) < _LEAST_REUSE:
        return []
    longer = {
        order[-1]: Loop(Index.of(aligned(_length(order[-1:]), BANK_ROW_BYTES // bytes_of(load.type))))
        for load, order in orders.items()
        if _length(order[-1:]) * bytes_of(load.type) % ACCESS_BYTES
    }
    (k,), op = reduce.loops, combiner_name(reduce)
    # Padding would multiply the work of a short loop, and a factor without k has nowhere to put its zeros.
    if not longer or min(_length([loop]) for loop in (k, *longer)) < _LEAST_REUSE:
        return []
    if not all(k in order for order in orders.values()):
        return []
    copies = {
        load: _copy(load, order, longer, node.source)
        for load, order in orders.items()
        if longer.keys() & order
    }

    def term(step: Point) -> Scalar:
        def read(factor: Scalar) -> Scalar:
            assert isinstance(factor, Load)
            if factor not in copies:
                return rewrite(factor, {k: step[0]})
            return copies[factor].load(
                [step[0] if i is k else longer.get(i, i).position for i in orders[factor]]
            )

        return _product_of(reduce, read)

    depth = (longer.get(k, k).extent,)
    if longer.keys() == {k}:
        node.replace(reduce, combined(op, depth, term, reduce.source, reduce.starts[0]))
        return list(copies.values())
    loops = [longer.get(loop, loop) for loop in node.loops]
    (start,), point = reduce.starts, [loop.position for loop in node.loops]
    inside = start if is_literal(start) else None
    sums = Computed(loops, combined(op, depth, term, reduce.source, inside), node.source, node.label)
    node.replace(reduce, sums.load(point) if inside else applied(op, start, sums.load(point)))
    return [*copies.values(), sums]


def _copy(load: Load, order: Sequence[Loop], longer: Mapping[Loop, Loop], source: str | None) -> Computed:
    def element(point: Point) -> Scalar:
        inside = math.prod(
            (less(index, loop.extent) for index, loop in zip(point, order, strict=True)), start=Index.of(1)
        )
        return guarded(inside, rewrite(load, dict(zip(order, point, strict=True))), zero(load.type))

    copy = Computed.of(tuple(longer.get(loop, loop).extent for loop in order), element, source)
    copy.must_be_stored = True
    return copy
