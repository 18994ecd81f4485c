"""Scans, sorts and scatters as plain loops, one element after another."""

from collections.abc import Callable, Sequence
from math import prod

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.rounding_rules import allow_reassociation
from gpucodegen.verify.reference.lowering.guards import STRAY_SCATTER, require
from gpucodegen.verify.reference.lowering.loops import (
    Values,
    applied,
    at,
    combine,
    compare,
    each_point,
    filled,
    is_below,
    only_if,
    put,
    sizes,
)
from gpucodegen.verify.reference.lowering.serial_sorts import sort, top_k

DISTINCT = "gcg.distinct"  # On a tensor.insert whose indices must not repeat.
_FEW_INDICES = (4096, 32)


def replace_by_loops(root: ir.Operation) -> None:
    for op in reversed(ops.nested(root, *_LOOPS)):
        with ir.InsertionPoint(op):
            ops.replace(op, *_LOOPS[op.name](op))


def _scan(op: ir.Operation) -> Values:
    (terms, running, totals), axis = op.operands, op.attributes["dimension"].value
    for step_of_total in ops.nested(op, "arith.addf", "arith.mulf"):
        allow_reassociation(step_of_total)
    lag = ops.integer(int(not op.attributes["inclusive"].value))

    def step(point: Values, running: ir.Value, totals: ir.Value) -> Values:
        row = [*point[:axis], *point[axis + 1 :]]
        first = at(totals, row) if not op.attributes["inclusive"].value else at(terms, point)

        def following() -> Values:
            term = at(terms, [*point[:axis], combine("subi", point[axis], lag), *point[axis + 1 :]])
            return applied(op, [at(totals, row), term])

        (total,) = only_if(compare("<", ops.integer(0), point[axis]), following, [first])
        return put(total, running, point), put(total, totals, row)

    return each_point(sizes(terms), [running, totals], step)


def _torch_scatter(op: ir.Operation) -> Values:
    updates, indices, target = op.operands
    zero = ops.integer(0)

    def starts_for(point: Values) -> Values:
        starts = [zero] * target.type.rank
        for column, axis in enumerate(op.attributes["dimension_map"]):
            given = _as_index(at(indices, [point[0], ops.integer(column)]))
            from_the_end, is_forward = combine("addi", given, sizes(target)[axis]), compare("<=", zero, given)
            starts[axis] = ops.make("arith.select", [is_forward, given, from_the_end], given.type)
            require(is_below(starts[axis], sizes(target)[axis]), STRAY_SCATTER)
        return starts

    windows = [None] * (target.type.rank - updates.type.rank + 1) + [*range(1, updates.type.rank)]
    return _scatter([target], [updates], windows, starts_for, lambda a, b: applied(op, [*b, *a]))


def _stablehlo_scatter(op: ir.Operation) -> Values:
    operands, count = list(op.operands), len(op.results)
    indices, rank = operands[count], operands[0].type.rank
    window_axes, inserted, batched, index_batches, mapped, (vector_axis,) = (
        list(op.attributes[name])
        for name in (
            "update_window_dims",
            "inserted_window_dims",
            "input_batching_dims",
            "scatter_indices_batching_dims",
            "scattered_dims_to_operand_dims",
            "index_vector_dim",
        )
    )
    remaining = iter(window_axes)
    windows = [None if axis in inserted + batched else next(remaining) for axis in range(rank)]

    def starts_for(point: Values) -> Values:
        where = [each for axis, each in enumerate(point) if axis not in window_axes]
        where.insert(vector_axis, ops.integer(0))
        starts = [ops.integer(0)] * rank
        for axis, index_axis in zip(batched, index_batches, strict=True):
            starts[axis] = where[index_axis]
        for column, axis in enumerate(mapped):
            where[vector_axis] = ops.integer(column)
            starts[axis] = _as_index(
                at(indices, where[: indices.type.rank]), "unsigned_indices" in op.attributes
            )
        return starts

    targets, updates = operands[:count], operands[count + 1 :]
    if _needs_unique_indices(op, indices):
        _require_unique(targets[0], updates[0], windows, starts_for)
    return _scatter(targets, updates, windows, starts_for, lambda a, b: applied(op, [*a, *b]))


def _needs_unique_indices(op: ir.Operation, indices: ir.Value) -> bool:
    """A kernel relies on that claim only where it has many indices, and sooner if it combines."""
    is_claimed = "unique_indices" in op.attributes and op.attributes["unique_indices"].value
    most = _FEW_INDICES[len(ops.ops_of(ops.body_of(op))) > 1]
    return is_claimed and (not indices.type.has_static_shape or prod(indices.type.shape) > most)


def _require_unique(
    target: ir.Value, updates: ir.Value, windows: Sequence[int | None], starts_for: Callable[[Values], Values]
) -> None:
    byte = ir.IntegerType.get_signless(8)
    unseen, marks = (
        filled(ops.empty_like(like, byte), lambda _, n=n: ops.integer(n, byte))  # type: ignore[misc]
        for n, like in enumerate((target, updates))
    )

    def marked(seen: Values, mark: Values) -> Values:
        require(compare("!=", seen[0], mark[0]), "a scatter's unique_indices repeat")
        return mark

    (result,) = _scatter([unseen], [marks], windows, starts_for, marked)
    for insert in ops.nested(result.owner.operation, "tensor.insert"):
        insert.attributes[DISTINCT] = ir.UnitAttr.get()


def _scatter(
    targets: Values,
    updates: Values,
    windows: Sequence[int | None],
    starts_for: Callable[[Values], Values],
    combined: Callable[[Values, Values], Values],
) -> Values:
    """`windows` has, for each axis of the targets, the updates' axis. One that sticks out is dropped."""
    limits, extents, zero, one = sizes(targets[0]), sizes(updates[0]), ops.integer(0), ops.integer(1)

    def step(point: Values, *current: ir.Value) -> Values:
        place, fits = [], compare("<=", zero, zero)
        for start, window, limit in zip(starts_for(point), windows, limits, strict=True):
            last = combine("subi", limit, one if window is None else extents[window])
            fits = combine(
                "andi", fits, combine("andi", compare("<=", zero, start), compare("<=", start, last))
            )
            place.append(start if window is None else combine("addi", start, point[window]))

        def updated() -> Values:
            values = combined([at(each, place) for each in current], [at(each, point) for each in updates])
            return [put(value, each, place) for value, each in zip(values, current, strict=True)]

        return only_if(fits, updated, current)

    return each_point(extents, targets, step)


def _as_index(number: ir.Value, is_unsigned: bool = False) -> ir.Value:
    if number.type == (index := ir.IndexType.get()):
        return number
    return ops.make("arith.index_castui" if is_unsigned else "arith.index_cast", [number], index)


_LOOPS: dict[str, Callable[[ir.Operation], Values]] = {
    "stablehlo.scatter": _stablehlo_scatter,
    "stablehlo.sort": sort,
    "tm_tensor.scan": _scan,
    "tm_tensor.scatter": _torch_scatter,
    "tm_tensor.sort": sort,
    "tm_tensor.topk": top_k,
}
