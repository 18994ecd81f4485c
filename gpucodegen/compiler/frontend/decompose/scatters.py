"""The scatters of StableHLO and torch-mlir, each by the first method that suits it. None uses atomics.

only overwrites             writes, by read/scatters.py
unique indices              y[at[u]] = y[at[u]] + x[u], which only overwrites
counts into few places      y[i] = sum(u: at[u] == i ? x[u] : 0), if any order gives the same bits
any other                   grouped_updates.py
"""

from dataclasses import replace

from mlir import ir

from gpucodegen.compiler.analysis.combiners import COMBINERS
from gpucodegen.compiler.frontend.decompose.grouped_updates import FEW, Combiner, GroupedUpdates, index_of
from gpucodegen.compiler.frontend.decompose.loop_nests import (
    Values,
    applied_body,
    carries_through,
    element,
    generated,
    require_equal,
    shape_of,
)
from gpucodegen.compiler.frontend.decompose.scatter_indexing import Indexing, overwritten
from gpucodegen.compiler.ir.walk import body_of, name_of
from gpucodegen.compiler.symbolic.index import product
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.formats.options import Options

_BOTH = "the indices and the updates of a scatter"
_ROUNDED = ("arith.addf", "arith.mulf")


def torch_scatter(op: ir.OpView, options: Options) -> Values:
    updates, indices, target = op.operands
    require_equal(shape_of(indices)[:1], shape_of(updates)[:1], _BOTH)
    indexing = Indexing.of_torch(op)
    if _only_overwrites(op, body_of(op).arguments[:1]):
        return [overwritten(indexing, target, indices, updates)]
    scatter = GroupedUpdates(op, indexing, [target], indices, [updates], options)
    return _combined(op, scatter, lambda old, new: applied_body(op, [*new, *old]))


def stablehlo_scatter(op: ir.OpView, options: Options) -> Values:
    count, operands, indexing = len(op.results), list(op.operands), Indexing.of_stablehlo(op)
    targets, indices, updates = operands[:count], operands[count], operands[count + 1 :]
    listed = [size for dim, size in enumerate(shape_of(indices)) if dim != indexing.along]
    require_equal(indexing.listed(shape_of(updates[0])), listed, _BOTH)

    def combine(old: Values, new: Values) -> Values:
        return applied_body(op, [*old, *new])

    if not _only_overwrites(op, body_of(op).arguments[count:]):
        rivals = [
            size
            for dim, size in enumerate(shape_of(indices))
            if dim not in (indexing.along, *indexing.index_batches)
        ]
        is_unique = product(rivals) == 1 or (indexing.claims_unique and product(listed).bounds[1] > FEW)
        if not (is_unique and carries_through(op)):
            return _combined(op, GroupedUpdates(op, indexing, targets, indices, updates, options), combine)
        updates = list(_each_alone(indexing, targets, indices, updates, combine))
        indexing = replace(indexing, is_unique=True)
    return [overwritten(indexing, old, indices, new) for old, new in zip(targets, updates, strict=True)]


def _only_overwrites(op: ir.OpView, new: Values) -> bool:
    *ops, end = body_of(op).operations
    return not ops and list(end.operands) == list(new) and carries_through(op)


def _each_alone(
    indexing: Indexing, targets: Values, indices: ir.Value, updates: Values, combine: Combiner
) -> Values:
    """What each update makes of its own element."""
    shape = shape_of(targets[0])

    def new(point: Point) -> Values:
        starts = indexing.starts(point, shape, lambda at: index_of(element(indices, at), indexing))
        old = [element(each, indexing.place(point, starts)) for each in targets]
        return combine(old, [element(each, point) for each in updates])

    return generated(shape_of(updates[0]), [each.type for each in targets], new)


def _combined(op: ir.OpView, scatter: GroupedUpdates, combine: Combiner) -> Values:
    *ops, end = body_of(op).operations
    is_one_op = len(ops) == 1 and list(end.operands) == list(ops[0].results)
    name = name_of(ops[0]) if is_one_op and set(ops[0].operands) == set(body_of(op).arguments) else None
    if name in COMBINERS and name not in _ROUNDED and scatter.has_few_places:
        return [scatter.reduced(COMBINERS[name])]
    return scatter.applied(combine)
