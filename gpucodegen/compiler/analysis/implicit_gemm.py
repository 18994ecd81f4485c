"""Seeing a convolution as one matrix product, whose left or right operand is gathered."""

from gpucodegen.compiler.analysis.bodies import contiguous_loop, inputs_behind, loops_behind
from gpucodegen.compiler.analysis.contraction import Contraction, find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.groups import find_groups
from gpucodegen.compiler.ir.generic import Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import backward_slice, name_of


def has_windows(dispatch: Dispatch) -> bool:
    """Whether it is a contraction that gathers a factor, and has more loops than a matrix product needs."""
    contraction = find_contraction(dispatch)
    if contraction is None or find_groups(contraction):
        return False
    behind = backward_slice([side.value for side in contraction.sides], contraction.op.body)
    is_gathered = any(name_of(op) == "linalg.index" for op in behind)
    return is_gathered and any(
        len(group) > 1 for group in (*_row_groups(contraction), contraction.op.reduced)
    )


def merged_loops(dispatch: Dispatch) -> tuple[list[Loops], Loops]:
    """The runs of the result's loops that can each be one, and the summed loops in the filter's order."""
    contraction = find_contraction(dispatch)
    assert contraction is not None
    op = contraction.op
    operands = (op.inputs[n] for n in inputs_behind(op, [side.value for side in contraction.sides]))
    orders = (tuple(loop for loop in operand.loops if loop in op.reduced) for operand in operands)
    # A filter that is gathered too, as a flipped one is, has no order. The image's channels then come last.
    fastest = contiguous_loop(op, contraction.sides[0].value, IndexReader(dispatch.function))
    otherwise = tuple(sorted(op.reduced, key=lambda loop: loop == fastest))
    return _row_groups(contraction), next(
        (each for each in orders if len(each) == len(op.reduced)), otherwise
    )


def _row_groups(contraction: Contraction) -> list[Loops]:
    """Neighbours that the same one of the two sides varies along."""
    left, right = (loops_behind(contraction.op, side.value) for side in contraction.sides)
    groups: list[Loops] = []
    for loop in contraction.op.outputs[0].loops:
        if any({loop - 1, loop} <= own for own in (left - right, right - left)):
            groups[-1] += (loop,)
        else:
            groups.append((loop,))
    return groups
