"""Chained contractions, as in flash attention: the first's accumulators are the second's left operand.

    %q = vector.transfer_read                     %q = vector.transfer_read {gcg.layout = <a left operand's>}
    %s = vector.contract %q, %k             ->    %s = vector.contract {gcg.chained = "scores"} %q, %k
    %p = softmax of %s                            %p = softmax of %s
    %o = vector.contract %p, %v                   %o = vector.contract {gcg.chained = "sums"} %p, %v

A lane then keeps the same queries throughout, so the softmax needs no shared memory. A gradient has up to
two contractions of each kind. Needs queries that are in shared memory, or else have a row each.
"""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.compiler.transforms.distribute.layout.attribute import put_layouts
from gpucodegen.compiler.transforms.distribute.marks import CHAINED, EARLY, LAYOUT
from gpucodegen.compiler.transforms.distribute.operands import (
    first_products,
    is_in_shared_memory,
    is_k_first,
    left_layout,
)
from gpucodegen.formats.target import Target


def chain_contractions(dispatch: Dispatch, _: Target) -> None:
    """Have attention's two contractions agree on the rows that a lane holds."""
    if not dispatch.is_attention:
        return
    contractions = ops_in(dispatch.function, "vector.contract")
    is_few = len(contractions) <= 2 or dispatch.is_rescored
    require(is_few, dispatch.function, "must have no more than two vector.contract ops")
    firsts = first_products(dispatch)
    for contraction in contractions:
        attributes.put(contraction, CHAINED, "scores" if contraction in firsts else "sums")
    for scores in (each for each in firsts if not is_in_shared_memory(each.lhs)):
        queries = required(producer(scores.lhs), scores, "must not take queries that a loop carries")
        require(not is_k_first(scores, 0), scores, "must have a row for each query")
        if LAYOUT not in queries.attributes:
            put_layouts(queries, [left_layout(scores, dispatch.config)])
    # The scores and the weights are each read in two ways, and would be computed twice.
    for reduction in ops_in(dispatch.function, "vector.multi_reduction"):
        if source := producer(reduction.source):
            attributes.mark(source, EARLY)
