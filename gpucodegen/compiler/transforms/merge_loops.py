"""Implicit GEMM: coalesce a convolution's loops into the m, n and k of one matrix product.

    generic (b, h, w, n, r, s, c)                  generic (m, n, k)
      out[b, h, w, n] +=                    ->       b, h, w = delinearize(m); r, s, c = delinearize(k)
        x[b, h+r, w+s, c] * g[r, s, c, n]            out[m, n] += x[b, h+r, w+s, c] * g[k, n]

No im2col matrix is ever stored, but its form is noted if TMA could load it. Needs a dispatch that is one
contraction. Configure runs this too, on a copy.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.im2col_matching import find_im2col
from gpucodegen.compiler.analysis.implicit_gemm import merged_loops
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.generic import Generic, Loops, Operand, build_generic, copy_body, shape_only
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.reshape import collapsed, empty, expanded
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import producer, replace, users
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.symbolic.shapes import delinearize


def to_implicit_gemm(dispatch: Dispatch) -> None:
    rows, summed = merged_loops(dispatch)
    if windows := find_im2col(dispatch, [*rows, summed]):
        attributes.put(dispatch.function, attributes.IM2COL, windows.model_dump())
    for op in map(Generic, [each.op for each in dispatch.ops]):  # Each as its operands are by then.
        _merge(op, [*rows, summed] if op.reduced else rows, IndexReader(dispatch.function))
    erase_unused(dispatch.function)
    fold(dispatch.function)


def _merge(op: Generic, groups: Sequence[Loops], read: IndexReader) -> None:
    """An operand that lacks part of a group, or has it in another order, is gathered instead."""
    extents, write = op.extents(read), IndexWriter()
    sizes = tuple(product(extents[loop] for loop in group) for group in groups)

    def merged(operand: Operand) -> Operand | None:
        own = [group for loop in operand.loops for group in groups if group[0] == loop]
        if sum(own, ()) != operand.loops:
            return None
        loops = tuple(map(groups.index, own))
        if not own:
            return operand
        if producer(operand.value, "tensor.empty"):
            return Operand(empty(tuple(sizes[loop] for loop in loops), element_of(operand.value.type)), loops)
        return Operand(collapsed(operand.value, list(map(len, own))), loops)

    with before(op.op):
        used = [n for n in range(len(op.inputs)) if users(op.body.arguments[n])]
        plain = {n: operand for n in used if (operand := merged(op.inputs[n]))}
        outputs = list(filter(None, map(merged, op.outputs)))

        def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
            at: dict[int, ir.Value] = {}
            for number, group in enumerate(groups):
                position = unknown(linalg.IndexOp(number).result, (0, max(sizes[number].bounds[1] - 1, 0)))
                at.update(
                    zip(group, write.all(delinearize(position, [extents[i] for i in group])), strict=True)
                )
            given = dict(zip(plain, elements, strict=False)) | dict(
                enumerate(elements[-len(outputs) :], len(op.inputs))
            )
            for n in (n for n in used if n not in plain):
                given[n] = tensor.extract(op.inputs[n].value, [at[loop] for loop in op.inputs[n].loops])
            return copy_body(op, given, at)

        inputs = [*plain.values(), *shape_only([*plain.values(), *outputs], sizes)]
        results = build_generic(len(groups), inputs, outputs, body).results
        shape, lengths = extents[: len(op.outputs[0].loops)], [len(groups[loop]) for loop in outputs[0].loops]
        replace(op.op, *(expanded(result, lengths, shape) for result in results))
