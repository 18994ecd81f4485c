"""Preparing attention's two contractions for the layout engine."""

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import ops_in, producer
from gpucodegen.compiler.transforms.distribute.operands import is_k_first, is_staged
from gpucodegen.formats.target import Target


def chain_contractions(dispatch: Dispatch, _: Target) -> None:
    """A lane keeps the same queries throughout, so the softmax needs no shared memory."""
    contractions = ops_in(dispatch.function, "vector.contract")
    require(len(contractions) <= 2, dispatch.function, "must have no more than two vector.contract ops")
    for contraction, role in zip(contractions, ("scores", "sums"), strict=False):
        attributes.put(contraction, attributes.CHAINED, role)
    if contractions and not is_staged(contractions[0].lhs):
        queries = required(
            producer(contractions[0].lhs), contractions[0], "must not take queries that a loop carries"
        )
        require(not is_k_first(contractions[0], 0), contractions[0], "must have a row for each query")
        attributes.mark(queries, attributes.OPERAND)
        attributes.mark(queries, attributes.EARLY)
    # The scores and the weights are each read in two ways, and would be computed twice.
    for reduction in ops_in(dispatch.function, "vector.multi_reduction"):
        if source := producer(reduction.source):
            attributes.mark(source, attributes.EARLY)
    for allocation in ops_in(dispatch.function, "memref.alloc"):
        if is_shared(allocation.result.type):
            attributes.mark(allocation, attributes.SWIZZLED)
