"""Reduction fission: half of a complex matrix product sums two products, and a matmul's tiles hold one.

    sum(k: a * c - b * d)      ->      sum(k: a * c) - sum(k: b * d)

Both must be contractions, in f32 or f64.
"""

from collections.abc import Sequence

from gpucodegen.compiler.frontend.graph.formulas import applied, operands_of
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import (
    combined_value,
    combiner_name,
    is_contraction,
    neutral,
)
from gpucodegen.compiler.frontend.graph.scalars import Apply, Loop, Reduce, Scalar
from gpucodegen.compiler.ir.types import is_half


def as_two_contractions(reduce: Reduce, rows: Sequence[Loop]) -> Scalar | None:
    term = combined_value(reduce)
    if not isinstance(term, Apply) or combiner_name(reduce) != "arith.addf" or is_half(reduce.type):
        return None
    (total,), starts = reduce.accumulators, (*reduce.starts, neutral("arith.addf", reduce.type))
    sums = [
        Reduce(reduce.loops, (total,), (start,), (applied("arith.addf", total, side),), reduce.source)
        for start, side in zip(starts, operands_of(term, "arith.addf", "arith.subf"), strict=False)
    ]
    nodes = [Computed(rows, each, reduce.source, "matmul") for each in sums]
    if not nodes or not all(map(is_contraction, nodes)):
        return None
    return applied(term.name, *(node.load([row.position for row in rows]) for node in nodes))
