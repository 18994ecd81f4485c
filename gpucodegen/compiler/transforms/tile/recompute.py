"""Attention as scalar code: each result computes the scores that it needs, and stores none."""

from collections.abc import Mapping, Sequence

from mlir import ir
from mlir.dialects import linalg, scf, tensor

from gpucodegen.compiler.analysis.attention import AttentionOps, Part
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.generic import build_generic, copy_body
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import producer, replace
from gpucodegen.compiler.symbolic.index import ONE, ZERO


def recompute_scores(dispatch: Dispatch) -> None:
    if not dispatch.is_attention:
        return
    attention = AttentionOps(dispatch)
    parts = {part.op.op.result: part for part in attention.parts}

    def element(part: Part, at: Mapping[int, ir.Value], known: Mapping[Part, ir.Value]) -> ir.Value:
        if part in known:
            return known[part]
        if not part.op.reduced:
            return evaluated(part, at, known)
        axis, start = part.axes[-1], producer(part.op.outputs[0].value).inputs[0]  # type: ignore[union-attr]
        loop = scf.ForOp(*IndexWriter().all([ZERO, attention.extents[axis], ONE]), [start])
        with ir.InsertionPoint(loop.body):
            scf.yield_([evaluated(part, {**at, axis: loop.induction_variable}, known, loop.inner_iter_args)])
        return loop.result

    def evaluated(
        part: Part,
        at: Mapping[int, ir.Value],
        known: Mapping[Part, ir.Value],
        running: Sequence[ir.Value] = (),
    ) -> ir.Value:
        point = [at[axis] for axis in part.axes]
        inputs = [
            element(parts[each.value], at, known)
            if each.value in parts
            else tensor.extract(each.value, [point[loop] for loop in each.loops])
            for each in part.op.inputs
        ]
        return copy_body(part.op, dict(enumerate([*inputs, *running])), dict(enumerate(point)))[0]

    def body(_: Sequence[ir.Value]) -> list[ir.Value]:
        at = {axis: linalg.IndexOp(axis).result for axis in attention.result.axes}
        return [element(attention.result, at, {attention.greatest: element(attention.greatest, at, {})})]

    result = attention.result.op
    with before(result.op):
        replace(result.op, build_generic(result.rank, [], result.outputs, body).result)
    erase_unused(dispatch.function)
