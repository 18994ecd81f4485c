"""Operand padding: a matmul's rows that are not whole accesses are copied to aligned ones, ending in zeros.

    a[999, 1021] @ b[1021, 1021]      ->      (pad(a)[999, 1024] @ pad(b)[1024, 1024])[:, :1021]

Needs static sizes, operands that are read plainly, and enough reuse of each element to pay for the copy.
"""

from collections.abc import Collection, Mapping, Sequence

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
    combiner_name,
    factors,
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
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, BANK_ROW_BYTES, aligned
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point

_LEAST_REUSE = 512  # Of each element, for a copy of its tensor to pay.


def with_operands_padded(nodes: Sequence[Computed], results: Sequence[Node]) -> list[Computed]:
    """The nodes, operands first, with the new ones among them."""
    ordered: list[Computed] = []
    padded: set[Node] = set()
    for node in nodes:
        if is_static_matmul(node):
            (reduce,) = node.reductions
            added = _padded(node, reduce)
            padded.update(each for each in added if each.reductions)
            ordered += added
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


def _padded(node: Computed, reduce: Reduce) -> list[Computed]:
    """Copy operands whose rows are not whole accesses into longer rows, which end in zeros."""
    loads = [load for side in factors(reduce) if isinstance(load := unwidened(side), Load)]
    layouts = {load: covering_loops(load, (*node.loops, *reduce.loops)) or [] for load in loads}
    if (
        len(loads) < 2
        or not all(layouts.values())
        or min(trip_count(own).offset for own in own_loops(node)) < _LEAST_REUSE
    ):
        return []
    longer = {
        layout[-1]: Loop(Index.of(aligned(layout[-1].extent.offset, BANK_ROW_BYTES // bytes_of(load.type))))
        for load, layout in layouts.items()
        if layout[-1].extent.offset * bytes_of(load.type) % ACCESS_BYTES
    }
    (k,), op = reduce.loops, combiner_name(reduce)
    # Padding would multiply the work of a short loop, and a factor without k has nowhere to put its zeros.
    if not longer or min(loop.extent.offset for loop in (k, *longer)) < _LEAST_REUSE:
        return []
    if not all(k in layout for layout in layouts.values()):
        return []
    copies = {
        load: _copy(load, layout, longer, node.source)
        for load, layout in layouts.items()
        if longer.keys() & layout
    }

    def term(step: Point) -> Scalar:
        def read(factor: Scalar) -> Scalar:
            assert isinstance(factor, Load)
            if factor not in copies:
                return rewrite(factor, {k: step[0]})
            return copies[factor].load(
                [step[0] if i is k else longer.get(i, i).position for i in layouts[factor]]
            )

        return term_with_factors(reduce, read)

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


def _copy(load: Load, layout: Sequence[Loop], longer: Mapping[Loop, Loop], source: str | None) -> Computed:
    def element(point: Point) -> Scalar:
        inside = product(less(index, loop.extent) for index, loop in zip(point, layout, strict=True))
        return guarded(inside, rewrite(load, dict(zip(layout, point, strict=True))), zero(load.type))

    copy = Computed.of(tuple(longer.get(loop, loop).extent for loop in layout), element, source)
    copy.must_be_stored = True
    return copy
