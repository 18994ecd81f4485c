"""Attention as scalar code, by rematerialisation: each result computes the scores that it needs.

    s = generic { q . k }             root = generic {
    m = generic { max(s) }      ->      m = for j: max(for d: q * k)
    o = generic { sum(f(s, m)) }        o = for j: sum(f(for d: q * k, m))
    root = generic { g(o) }             g(o) }

Needs only the form of analysis/attention_ops.py, and so takes what an online softmax cannot.
"""

from collections.abc import Mapping, Sequence

from mlir import ir
from mlir.dialects import linalg, scf, tensor

from gpucodegen.compiler.analysis.attention_ops import Part, parts_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.generic import build_generic, copy_body
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import replace
from gpucodegen.compiler.symbolic.index import ONE, ZERO

Position = Mapping[int, ir.Value]  # Along each axis.
Known = dict[Part, ir.Value]  # The elements at that position.


def recompute_scores(dispatch: Dispatch) -> None:
    """Inline attention's ops into its root as scalar loops, so that no score is stored."""
    if not dispatch.is_attention:
        return
    (*parts, root), read = parts_of(dispatch), IndexReader(dispatch.function)

    def element(part: Part, at: Position, known: Known) -> ir.Value:
        if part not in known:
            known[part] = reduced(part, at, known) if part.op.reduced else evaluated(part, at, known)
        return known[part]

    def reduced(part: Part, at: Position, known: Known) -> ir.Value:
        axis, needed = part.axes[-1], part.behind()
        for invariant in (each for each in parts if each in needed and {*each.kept} <= {*part.kept}):
            element(invariant, at, known)
        loop = scf.ForOp(*IndexWriter().all([ZERO, part.op.extents(read)[-1], ONE]), [part.start])
        with ir.InsertionPoint(loop.body):
            inside = {each: value for each, value in known.items() if axis not in each.kept}
            scf.yield_([evaluated(part, {**at, axis: loop.induction_variable}, inside, loop.inner_iter_args)])
        return loop.result

    def evaluated(part: Part, at: Position, known: Known, running: Sequence[ir.Value] = ()) -> ir.Value:
        point = [at[axis] for axis in part.axes]
        inputs = [
            element(part.sources[number], at, known)
            if number in part.sources
            else tensor.extract(each.value, [point[loop] for loop in each.loops])
            for number, each in enumerate(part.op.inputs)
        ]
        return copy_body(part.op, dict(enumerate([*inputs, *running])), dict(enumerate(point)))[0]

    def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
        at, known = {axis: linalg.IndexOp(axis).result for axis in root.axes}, Known()
        computed = {number: element(source, at, known) for number, source in root.sources.items()}
        return copy_body(root.op, dict(zip(loaded, elements, strict=False)) | computed, at)

    loaded = {number: each for number, each in enumerate(root.op.inputs) if number not in root.sources}
    with before(root.op.op):
        replace(root.op.op, *build_generic(root.op.rank, [*loaded.values()], root.op.outputs, body).results)
    erase_unused(dispatch.function)
