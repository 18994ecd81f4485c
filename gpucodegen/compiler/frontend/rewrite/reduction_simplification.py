"""Reduction unrolling and merging: tiny reductions, and the inner ones of a chain, need no dispatch.

    sum(k < 2: x[i, k])          ->      x[i, 0] + x[i, 1]
    sum(j: sum(k: x[j, k]))      ->      sum(j, k: x[j, k])

Unrolling needs a few integers, or one float. Merging needs one associative op, no other reader of the inner
result, and an inner start that makes no difference.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from gpucodegen.compiler.frontend.graph.formulas import applied, is_literal
from gpucodegen.compiler.frontend.graph.nodes import Computed, covering_loops, needed_for
from gpucodegen.compiler.frontend.graph.reductions import (
    combined_value,
    combiner_name,
    is_row_reduction,
    neutral,
)
from gpucodegen.compiler.frontend.graph.scalars import Load, Loop, Node, Reduce, Scalar, zero
from gpucodegen.compiler.ir.types import is_float
from gpucodegen.compiler.symbolic.index import Index, Variable, product
from gpucodegen.compiler.symbolic.shapes import delinearize, estimate

_MOST_COORDINATES = 4  # Exporters sum and test the coordinates of a gather by a reduction.
_IDEMPOTENT = ("arith.max", "arith.min", "arith.andi", "arith.ori")


def simplify_reductions(results: Sequence[Node]) -> None:
    nodes = needed_for(results)
    readers = Counter([*results, *(operand for node in nodes for operand in node.operands)])
    for node in nodes:
        if is_row_reduction(node) and len(node.reductions) == 1:
            (reduce,) = node.reductions
            if better := _joined(reduce, node, readers) or _unrolled(reduce):
                node.replace(reduce, better)


def _unrolled(reduce: Reduce) -> Scalar | None:
    shape = [loop.extent for loop in reduce.loops]
    length = product(shape).constant
    if length is None or length > (1 if is_float(reduce.type) else _MOST_COORDINATES):
        return None
    (result,) = reduce.starts
    for position in range(length):
        rest = Reduce(reduce.loops, reduce.accumulators, (result,), reduce.updates, reduce.source)
        result = rest.first_step(delinearize(Index.of(position), shape))
    return result


def _joined(outer: Reduce, node: Computed, readers: Mapping[Node, int]) -> Reduce | None:
    """TOSA and torch-mlir reduce over several dimensions one at a time."""
    term, op = combined_value(outer), combiner_name(outer)
    if not (isinstance(term, Load) and isinstance(term.node, Computed) and readers[term.node] == 1):
        return None
    if covering_loops(term, (*node.loops, *outer.loops)) is None or not is_row_reduction(term.node):
        return None
    inner = term.node.at(term.point)
    if not isinstance(inner, Reduce) or combiner_name(inner) != op:
        return None
    # The inner start counts once for each element of the outer reduction, which must make no difference.
    (start,), (first,) = inner.starts, outer.starts
    is_harmless = op.startswith(_IDEMPOTENT) or (op.startswith("arith.add") and start is zero(start.type))
    if start is not neutral(op, start.type) and not (is_harmless and is_literal(start) and start is first):
        return None
    value = combined_value(inner)
    assert value is not None
    loops = sorted((*outer.loops, *inner.loops), key=lambda loop: -_stride(loop, value))
    return Reduce(
        tuple(loops), outer.accumulators, (first,), (applied(op, *outer.accumulators, value),), outer.source
    )


def _stride(loop: Loop, value: Scalar) -> int:
    """How far apart in memory its steps are."""
    step: dict[Variable, Index] = {loop: loop.index + 1}
    flats = (part.flat for part in value.walk() if isinstance(part, Load))
    return max((estimate(flat.substitute(step.get) - flat) for flat in flats), default=0)
