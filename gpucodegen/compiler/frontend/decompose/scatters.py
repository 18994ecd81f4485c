"""Scatter as a gather: each element of the result takes its own updates, in their order, with no atomics.

    for u: y[at[u]] += x[u]      ->      for i: y[i] += sum(u where at[u] == i: x[u])

To find them, the updates are sorted by where they go. Dimensions that no index moves along stay out of that.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith, cf

from gpucodegen.compiler.frontend.decompose.loop_nests import (
    Values,
    applied_body,
    element,
    for_loop,
    generated,
    index_ir,
    position,
    require_equal,
    shape_of,
)
from gpucodegen.compiler.frontend.decompose.merge_sort import first_that_fails, sorted_along
from gpucodegen.compiler.ir.build import compare
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.types import is_index
from gpucodegen.compiler.ir.walk import name_of
from gpucodegen.compiler.symbolic.conditions import choose, less, within
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize

_BOTH = "the indices and the updates of a scatter"
_FEW = 32  # So few updates that each element may as well look at them all.


@dataclass(frozen=True)
class _Scatter:
    targets: Values
    updates: Values
    windows: Mapping[int, int]  # For a dimension of the targets, that of the updates which runs along it.
    indexed: list[int]  # The dimensions of the targets along which a window may start anywhere.
    starts: Callable[[Point], Point]  # Along those, for a point in the updates.
    combined: Callable[[Values, Values], Values]  # Of the values so far, and an update's.
    complaint: str | None = None  # Without one, an update that lies outside is dropped.


def torch_scatter(op: ir.OpView) -> Values:
    updates, indices, target = op.operands
    indexed, missing = list(op.attributes["dimension_map"]), target.type.rank - updates.type.rank
    windows = {dim + missing: dim for dim in range(1, updates.type.rank)}
    require_equal(shape_of(indices)[:1], shape_of(updates)[:1], _BOTH)

    def starts(point: Point) -> Point:
        """torch-mlir hands on PyTorch's negative indices, which count from the end."""
        given = (_index(element(indices, (point[0], Index.of(n)))) for n in range(len(indexed)))
        return tuple(
            choose(less(start, 0), start + shape_of(target)[dim], start)
            for start, dim in zip(given, indexed, strict=True)
        )

    def combined(old: Values, new: Values) -> Values:
        return applied_body(op, [*new, *old])

    complaint = f"{name_of(op)} has an index outside its tensor"
    return _gathered(_Scatter([target], [updates], windows, indexed, starts, combined, complaint))


def stablehlo_scatter(op: ir.OpView) -> Values:
    def dims(name: str) -> list[int]:
        return list(op.attributes[name])

    count, operands = len(op.results), list(op.operands)
    targets, indices, updates = operands[:count], operands[count], operands[count + 1 :]
    (along,) = dims("index_vector_dim")
    indexed, batches = dims("scattered_dims_to_operand_dims"), dims("input_batching_dims")
    spanned = [
        dim for dim in range(targets[0].type.rank) if dim not in dims("inserted_window_dims") + batches
    ]
    windows = dict(zip(spanned, dims("update_window_dims"), strict=True))
    listed = [size for dim, size in enumerate(shape_of(updates[0])) if dim not in windows.values()]
    require_equal(listed, [size for dim, size in enumerate(shape_of(indices)) if dim != along], _BOTH)

    def starts(point: Point) -> Point:
        which = [index for dim, index in enumerate(point) if dim not in windows.values()]
        places = [(*which[:along], Index.of(n), *which[along:]) for n in range(max(len(indexed), 1))]
        found = (element(indices, place[: indices.type.rank]) for place in places[: len(indexed)])
        numbers = [_index(each, "unsigned_indices" in op.attributes) for each in found]
        return (*numbers, *(places[0][dim] for dim in dims("scatter_indices_batching_dims")))

    return _gathered(
        _Scatter(
            targets,
            updates,
            windows,
            indexed + batches,
            starts,
            lambda old, new: applied_body(op, [*old, *new]),
        )
    )


def _index(value: ir.Value, is_unsigned: bool = False) -> Index:
    cast = arith.index_castui if is_unsigned else arith.index_cast
    return unknown(value if is_index(value.type) else cast(ir.IndexType.get(), value))


def _gathered(scatter: _Scatter) -> Values:
    shape, sizes, word = shape_of(scatter.targets[0]), shape_of(scatter.updates[0]), ir.IndexType.get()
    free = {source: dim for dim, source in scatter.windows.items() if dim not in scatter.indexed}
    keyed = [dim for dim in range(len(shape)) if dim not in free.values()]
    listed = [dim for dim in range(len(sizes)) if dim not in free]
    count, places = product(sizes[dim] for dim in listed), product(shape[dim] for dim in keyed)

    def update_at(number: Index, point: Point) -> Point:
        where = dict(zip(listed, delinearize(number, [sizes[dim] for dim in listed]), strict=True))
        return tuple(where[dim] if dim in where else point[free[dim]] for dim in range(len(sizes)))

    def place_of(point: Point) -> Index:
        return linearize([point[dim] for dim in keyed], [shape[dim] for dim in keyed])

    def destination(number: Point) -> Values:
        """Past all the places, if any of its window lies outside."""
        source, point, fits = update_at(number[0], (ZERO,) * len(shape)), [ZERO] * len(shape), ONE
        for dim, start in zip(scatter.indexed, scatter.starts(source), strict=True):
            along = scatter.windows.get(dim)
            offset, width = (ZERO, ONE) if along is None else (source[along], sizes[along])
            point[dim], fits = start + offset, fits * within(start, shape[dim] - width + 1)
        if scatter.complaint:
            cf.assert_(index_ir.condition(fits), scatter.complaint)
        return index_ir.all((choose(fits, place_of(tuple(point)), places), number[0]))

    keys, order = generated((count,), [word, word], destination)
    ends = None
    if count.bounds[1] > _FEW:
        keys, order = sorted_along(0, [keys, order], lambda left, right: compare("slt", left[0], right[0]))

        def first_for(place: Point) -> Values:
            def is_earlier(number: Index) -> ir.Value:
                return compare("slt", element(keys, [number]), index_ir(place[0]))

            return [first_that_fails(ZERO, count, count, is_earlier)]

        (ends,) = generated((places + 1,), [word], first_for)

    def result(point: Point) -> Values:
        def updated(number: Index, *old: ir.Value) -> Values:
            source = update_at(number if ends is None else position(element(order, [number])), point)
            new = scatter.combined(old, [element(each, source) for each in scatter.updates])
            if ends is not None:
                return new
            is_ours = compare("eq", element(keys, [number]), index_ir(place_of(point)))
            return [arith.select(is_ours, *pair) for pair in zip(new, old, strict=True)]

        start, stop = (
            (ZERO, count)
            if ends is None
            else (position(element(ends, [place_of(point) + n])) for n in (0, 1))
        )
        is_covered = product(less(point[dim], sizes[source]) for source, dim in free.items())
        return for_loop(
            start, choose(is_covered, stop, ZERO), [element(each, point) for each in scatter.targets], updated
        )

    return generated(shape, [each.type for each in scatter.targets], result)
