"""Loop peeling: only the last step of a loop is partial, so only that one keeps its masks.

    for i:                        for i:
      body(mask(n - i))     ->      if n - i >= lanes: body(all true)
                                    else: body(mask(n - i))

The partial step is a branch, and not a copy after the loop. A mask is left alone unless its size changes with
this loop's counter, and with nothing that the loop computes from memory or in an inner loop.
"""

from mlir import ir
from mlir.dialects import scf

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import set_yielded
from gpucodegen.compiler.ir.walk import clone_all, ops_in, replace
from gpucodegen.compiler.symbolic.conditions import at_least, every
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.formats.target import Target

_FULL = "gcg.full"  # Tells a mask's copy.


def peel_masked_steps(dispatch: Dispatch, _: Target) -> None:
    """Give the full steps of each loop a copy of its body without masks."""
    for op in ops_in(dispatch.function, "vector.create_mask"):
        if _is_full(op, IndexReader(dispatch.function)) == 1:
            _fill(op)
    for loop in ops_in(dispatch.function, "scf.for"):
        read = IndexReader(dispatch.function)
        masks = [op for op in ops_in(loop, "vector.create_mask") if _is_settled_by(op, loop, read)]
        if masks:
            _split(loop, masks, every(_is_full(op, read) for op in masks))
    erase_unused(dispatch.function)


def _split(loop: ir.OpView, masks: list[ir.OpView], is_full: Index) -> None:
    *ops, end = loop.body.operations
    with before(ops[0]):
        choice = scf.IfOp(
            IndexWriter().condition(is_full), [each.type for each in end.operands], has_else=True
        )
    for op in masks:
        attributes.mark(op, _FULL)
    with ir.InsertionPoint(choice.then_block):
        copies: dict[ir.Value, ir.Value] = {}
        clone_all(ops, copies)
        scf.yield_([copies.get(value, value) for value in end.operands])
    for op in masks:
        del op.attributes[_FULL]
    for op in ops_in(choice, "vector.create_mask"):
        if _FULL in op.attributes:
            _fill(op)
    for op in ops:
        choice.else_block.append(op)
    with ir.InsertionPoint(choice.else_block):
        scf.yield_(list(end.operands))
    set_yielded(loop, choice.results)


def _is_full(mask: ir.OpView, read: IndexReader) -> Index:
    return product(map(at_least, map(read, mask.operands), mask.result.type.shape))


def _is_settled_by(mask: ir.OpView, loop: ir.OpView, read: IndexReader) -> bool:
    """Whether its size changes with this loop, and with none inside it."""
    origins = {variable.origin for size in mask.operands for variable in read(size).variables}
    inside = {result for op in ops_in(loop) for result in op.results}
    inside |= {each for inner in ops_in(loop, "scf.for") for each in inner.body.arguments}
    return loop.induction_variable in origins and not origins & inside


def _fill(mask: ir.OpView) -> None:
    with before(mask):
        replace(mask, constant(mask.result.type, 1))
