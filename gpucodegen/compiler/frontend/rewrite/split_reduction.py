"""Split reduction: a few long rows become partial results and a second, small reduction.

    y = sum(k < 2^20: x[k])      ->      partial[p] = sum(k < 2^13: x[p * 2^13 + k])
                                         y = sum(p < 2^7: partial[p])

Needs an associative op and no contraction; split_k.py has those. Import does not know the target, so it aims
at enough workgroups for any GPU. The parts depend on the shape alone, so every run gives the same result.
"""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph.formulas import guarded
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import (
    combined,
    combined_value,
    combiner_name,
    is_row_reduction,
    neutral,
)
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Node, Reduce, Scalar, rewrite, trip_count
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, estimate

_WORKGROUPS = 1024
_FEW_WORKGROUPS = 256
_MOST_WORK = 1 << 15  # Elements that a workgroup gets through in the time of another launch or two.
_LEAST_WORK = 1 << 13
_ROWS_ACROSS = 32  # That share a workgroup, where memory runs across the rows.


def leaves_the_gpu_idle(rows: Sequence[Loop], columns: Sequence[Loop]) -> bool:
    """Whether a workgroup for each row is too few. Of dynamic length, only a single row counts as that."""
    count, length = trip_count(rows).constant, trip_count(columns).constant
    if count is None or length is None:
        return count == 1
    return count <= _FEW_WORKGROUPS and length > _MOST_WORK


def with_long_reductions_split(nodes: Sequence[Computed]) -> list[Computed]:
    """The nodes, operands first, with the partial results among them."""
    broadcast = _broadcast(nodes)
    result: list[Computed] = []
    for node in nodes:
        if is_row_reduction(node) and len(node.reductions) == 1:
            (reduce,) = node.reductions
            is_across = runs_across(reduce)
            # Splitting makes several launches of a softmax or a norm, so it must be clearly needed.
            stays_fused = node in broadcast and not leaves_the_gpu_idle(node.loops, reduce.loops)
            if not stays_fused and (share := _share(node.size, trip_count(reduce.loops), is_across)):
                result.append(_split(node, reduce, share, is_across))
        result.append(node)
    return result


def _broadcast(nodes: Sequence[Computed]) -> set[Node]:
    """The tensors that a larger one is computed from, directly or after elementwise steps."""
    found: set[Node] = set()
    for node in reversed(nodes):
        for operand in node.operands:
            if estimate(operand.size) < estimate(node.size) or (node in found and operand.size == node.size):
                found.add(operand)
    return found


def runs_across(reduce: Reduce) -> bool:
    """Whether neighbours in the largest tensor that it reads belong to different rows."""
    parts = (part for part in reduce.updates[0].walk() if not part.free_loops.isdisjoint(reduce.loops))
    loads = [part for part in parts if isinstance(part, Load)]
    largest = max(loads, key=lambda load: estimate(load.node.size), default=None)
    return largest is not None and any(
        largest.flat.terms.get((row,)) == 1 for row in largest.free_loops.difference(reduce.loops)
    )


def _share(rows: Index, length: Index, is_across: bool) -> int | None:
    """How many elements of a row go to each part, if there should be several."""
    if rows.constant is None and not is_across:
        return None
    together = min(estimate(rows), _ROWS_ACROSS) if is_across else 1
    workgroups = -(-estimate(rows) // together)
    if workgroups > _FEW_WORKGROUPS or length.bounds[1] * together <= _MOST_WORK:
        return None
    even = _MOST_WORK // together if length.constant is None else length.constant * workgroups // _WORKGROUPS
    return 1 << (max(even, _LEAST_WORK // together) - 1).bit_length()


def _split(node: Computed, reduce: Reduce, share: int, is_across: bool) -> Computed:
    """Make `node` combine its start with the partial results, which are returned."""
    op, term, length = combiner_name(reduce), combined_value(reduce), trip_count(reduce.loops)
    assert term is not None
    part = Loop(ceildiv(length, share))

    def element(step: Point) -> Scalar:
        position = part.position * share + step[0]
        point = delinearize(position, [loop.extent for loop in reduce.loops])
        value = rewrite(term, dict(zip(reduce.loops, point, strict=True)))
        return guarded(less(position, length), value, neutral(op, term.type))

    loops = (part, *node.loops) if is_across else (*node.loops, part)
    body = combined(op, (Index.of(share),), element, reduce.source)
    parts = Computed(loops, body, node.source, "partial")

    def partial(which: Point) -> Scalar:
        return parts.load([which[0] if loop is part else loop.position for loop in loops])

    whole = combined(op, (part.extent,), partial, reduce.source, reduce.starts[0])
    node.replace(reduce, whole)
    return parts
