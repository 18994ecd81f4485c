"""Sorts by an integer key, of which workgroups do as much as they can. rewrite/workgroup_sort.py has how.

    a row of up to 8,192            one launch
    only the first k are read       selection, in three
    any other                       runs of 4,096, and then the passes of merge_sort.py

Each stands as a cast, which is the one op of upstream's that carries any operands through inlining.
"""

from mlir import ir
from mlir.dialects import builtin

from gpucodegen.compiler.frontend.decompose.loop_nests import Values, carries_through, cast_to, shape_of
from gpucodegen.compiler.frontend.decompose.merge_sort import merged_along, sorted_along
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, compare
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace, users
from gpucodegen.compiler.symbolic.index import product

IN_RUNS = "gcg.in_runs"  # On a cast of keys and tensors: their `axis`, and the length of a sorted `run`.
SELECTED = "gcg.selected"  # Likewise, with the `group` of selection. The results are only the first of a row.
_UNDECIDED = "gcg.sorted_along"

_CAST = "builtin.unrealized_conversion_cast"
_RUN, _RUN_OF_UNKNOWN = 4096, 1024
_ONE_LAUNCH = 8192
_MOST_CANDIDATES = 16384
_MANY, _LONG = 1 << 20, 512  # With so many elements, selection pays in rows this long.


def sorted_later(axis: int, keys: ir.Value, tensors: Values) -> Values:
    """Only after inlining is it known what reads the results."""
    return _cast(keys, tensors, [each.type for each in tensors], _UNDECIDED, axis=axis)


def decide_sorts(root: ir.OpView) -> bool:
    """Returns whether there were any."""
    sorts = [op for op in ops_in(root, _CAST) if _UNDECIDED in op.attributes]
    for op in sorts:
        (keys, *tensors), axis = op.operands, attributes.get(op, _UNDECIDED)["axis"]
        with before(op):
            if not carries_through(op):
                results = sorted_along(axis, [keys, *tensors], _is_less)[1:]
            elif (selected := _selected(op, axis)) is not None:
                replace(op, *selected)
                continue
            else:
                results = sorted_by(axis, keys, tensors)
            replace(op, *map(cast_to, results, op.results.types))
    return bool(sorts)


def sorted_by(axis: int, keys: ir.Value, tensors: Values) -> Values:
    length = shape_of(keys)[axis]
    if length.bounds[1] <= _ONE_LAUNCH:
        return _cast(keys, tensors, [each.type for each in tensors], IN_RUNS, axis=axis, run=_ONE_LAUNCH)
    run, tensors = _RUN if length.constant else _RUN_OF_UNKNOWN, [keys, *tensors]
    runs = _cast(keys, tensors, [each.type for each in tensors], IN_RUNS, axis=axis, run=run)
    return merged_along(axis, runs, _is_less, run)[1:]


def _is_less(left: Values, right: Values) -> ir.Value:
    return compare("slt", left[0], right[0])


def _selected(op: ir.OpView, axis: int) -> Values | None:
    keys, *tensors = op.operands
    for size in (user for result in op.results for user in users(result) if name_of(user) == "tensor.dim"):
        size.operands[0] = keys  # Which have the same shape.
    shape, ends = shape_of(keys), [_end_of(user, axis) for result in op.results for user in users(result)]
    length, count = shape[axis].constant, max(filter(None, ends), default=0)
    if None in ends or not length or not 0 < count < length:
        return None
    sizes = {group: max(-(-length // group), count * group) for group in (1 << n for n in range(1, 32))}
    group = min(sizes, key=sizes.__getitem__)
    is_large = length > _RUN or (length >= _LONG and product(shape).bounds[1] >= _MANY)
    if not is_large or sizes[group] > min(length // 2, _MOST_CANDIDATES):
        group = 1
    if group == 1 and length > _ONE_LAUNCH:
        return None
    types = [
        ir.RankedTensorType.get(
            [count if dim == axis else n for dim, n in enumerate(t.shape)], t.element_type
        )
        for t in op.results.types
    ]
    return _cast(keys, tensors, types, SELECTED, axis=axis, group=group)


def _end_of(reader: ir.OpView, axis: int) -> int | None:
    """Of what it reads of a row."""
    if name_of(reader) != "tensor.extract_slice":
        return None
    start, size, step = (
        each[axis] for each in (reader.static_offsets, reader.static_sizes, reader.static_strides)
    )
    return start + (size - 1) * step + 1 if min(start + 1, size, step) > 0 else None


def _cast(keys: ir.Value, tensors: Values, types: list[ir.Type], mark: str, **facts: int) -> Values:
    op = builtin.UnrealizedConversionCastOp(types, [keys, *tensors])
    attributes.put(op, mark, facts)
    return list(op.results)
