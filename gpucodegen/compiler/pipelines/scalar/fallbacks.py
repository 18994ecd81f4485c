"""Telling when a dispatch in scalar code is large enough for the user to hear of it."""

from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.formats.options import PipelineName

# Points of an op's loops that take a few microseconds, as a launch does.
_LARGE = {"distribute": 1 << 18, "base": 1 << 10}
_UNKNOWN_SIZE = 1 << 20


def missed_pipeline(dispatch: Dispatch, taken_by: PipelineName) -> PipelineName | None:
    """The one for work of its kind, whose refusal says why a large dispatch is in scalar code."""
    if taken_by not in _LARGE or _work(dispatch) < _LARGE[taken_by]:
        return None
    if not dispatch.reductions:
        return "vectorize"
    return "matmul_simt" if find_contraction(dispatch) else "warp_reduction"


def _work(dispatch: Dispatch) -> int:
    """Each loop inside a body counts as if all of them were nested."""
    read, sizes = IndexReader(dispatch.function), []
    for op in dispatch.ops:
        spans = (read(loop.upperBound) - read(loop.lowerBound) for loop in ops_in(op.op, "scf.for"))
        sizes.append(product([*op.extents(read), *spans]))
    return max(_UNKNOWN_SIZE if size.constant is None else size.constant for size in sizes)
