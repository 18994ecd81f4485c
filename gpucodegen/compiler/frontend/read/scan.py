"""Scan recognition: torch-mlir's scan op, and the sliding window that JAX writes for a cumsum.

    y[i] = sum(k < n: padded[i + k])      ->      y = scan(x)

The window must be as long as the tensor, and the padding must add nothing.
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.frontend.decompose.loop_nests import with_index
from gpucodegen.compiler.frontend.graph.formulas import applied, guarded, is_literal, storage_type
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined_value, combiner_name, neutral
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    rewrite,
    zero,
)
from gpucodegen.compiler.frontend.read.scalar import read_body
from gpucodegen.compiler.frontend.read.scope import Scope
from gpucodegen.compiler.frontend.rewrite.block_scan import BlockScan
from gpucodegen.compiler.frontend.rewrite.parallel_scan import Scan
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.formats.options import Options

_LEAST_WINDOW = 128  # A shorter one is quicker as it stands, in one launch.
_LEAST_FOR_WORKGROUPS = 17


def read_scan(op: ir.OpView, scope: Scope) -> list[Node]:
    """The running values, and the last of them. An exclusive scan starts from its accumulator."""
    terms, _, first = map(scope.node, op.operands)
    axis, source = op.attributes["dimension"].value, source_name(op.location)
    length = terms.shape[axis]
    for ours, theirs in zip(first.shape, (*terms.shape[:axis], *terms.shape[axis + 1 :]), strict=True):
        scope.checks.equal(op, ours, theirs)

    def shifted(point: Point) -> Scalar:
        earlier = terms.load(with_index(point, axis, point[axis] - 1))
        return guarded(less(ZERO, point[axis]), earlier, first.load((*point[:axis], *point[axis + 1 :])))

    def combine(total: Scalar, term: Scalar) -> Scalar:
        return read_body(body_of(op), (total, term), scope)[0]

    row = terms if op.attributes["inclusive"].value else Computed.of(terms.shape, shifted, source)
    total, term = (Accumulator(object(), terms.type) for _ in range(2))
    probe = Reduce((), (total,), (term,), (combine(total, term),), source)
    if combined_value(probe) is term:
        running = _scanned(row, axis, combiner_name(probe), source, scope.options)
    else:
        running = Scan(axis, source).sequential(row, combine)

    def last(point: Point) -> Scalar:
        return guarded(
            less(ZERO, length), running.load((*point[:axis], length - 1, *point[axis:])), first.load(point)
        )

    return [running, Computed.of(first.shape, last, source)]


def _scanned(terms: Node, axis: int, op: str, source: str | None, options: Options) -> Node:
    if options.workgroup_scans and storage_type(terms.type) == terms.type:
        return BlockScan(axis, op, source).of(terms)
    return Scan(axis, source).parallel(terms, op)


def as_a_scan(reduce: Reduce, rows: Sequence[Loop], options: Options) -> Scalar | None:
    """The result for a row, if a window as long as a tensor slides into it, or out, over idle padding."""
    term, (window, *others), (start, *_) = combined_value(reduce), reduce.loops, reduce.starts
    length = window.extent
    least = _LEAST_FOR_WORKGROUPS if options.workgroup_scans else _LEAST_WINDOW
    if others or length.bounds[1] < least or not isinstance(term, Load):
        return None
    if not isinstance(padded := term.node, Computed):
        return None
    op, point = combiner_name(reduce), [row.position for row in rows]

    def element(along: Loop, row: Sequence[Index], index: Index) -> Scalar:
        positions = dict(zip(rows, row, strict=True)) | {along: ZERO, window: index}
        moved = rewrite(term, positions)
        return padded.at(moved.point) if isinstance(moved, Load) else moved

    def is_idle(value: Scalar) -> bool:
        is_repeatable = op.startswith(("arith.max", "arith.min")) or (
            op == "arith.addf" and value is zero(value.type)
        )
        return value is neutral(op, value.type) or (is_literal(value) and value is start and is_repeatable)

    for axis, along in enumerate(rows):
        if (
            along.extent != length
            or rewrite(term, {along: ZERO, window: along.index + window.index}) is not term
        ):
            continue
        first = length - 1  # The one term that every window holds. The others lie to one side of it.
        for step in (1, -1):
            if is_idle(element(along, point, first - (Loop(length - 1).index + 1) * step)):
                loops = [Loop(row.extent) for row in rows]
                row = [loop.position for loop in loops]
                terms = Computed(loops, element(along, row, first + row[axis] * step), reduce.source)
                running = _scanned(terms, axis, op, reduce.source, options)
                at = along.index if step == 1 else length - 1 - along.index
                return applied(op, start, running.load(with_index(point, axis, at)))
    return None
