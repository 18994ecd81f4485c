"""The ops with a body that combines elements. It may take a wider type than the operands have."""

from mlir import ir

from gpucodegen.frameworks.builders.casts import converted, converted_tensor
from gpucodegen.frameworks.builders.indices import (
    Indices,
    element_at,
    entries,
    indices,
    position,
    size_of,
    sizes_of,
    static_part,
    window_count,
)
from gpucodegen.frameworks.builders.ops import Values, function_named, signless, unwrapped, without_sign
from gpucodegen.frameworks.builders.tensors import (
    Access,
    empty,
    extents,
    filled,
    generic,
    loops,
    mapped,
    named_op,
    padded,
)
from gpucodegen.frameworks.stablehlo.bodies import applied_to_scalars, make_scalar
from gpucodegen.frameworks.stablehlo.movements import listed

_POOLINGS = {"arith.addf": "sum", "arith.maximumf": "max", "arith.minimumf": "min"}


def map_(op: ir.Operation) -> Values:
    operands, type_ = list(map(without_sign, op.operands)), signless(op.result.type.element_type)
    return [mapped(operands, type_, lambda *elements: applied_to_scalars(op, elements)[0])]


def sort(op: ir.Operation) -> Values:
    return _on_scalars(op, list(map(without_sign, op.operands)))


def scatter(op: ir.Operation) -> Values:
    count = len(op.results)
    targets, table, updates = op.operands[:count], op.operands[count], op.operands[count + 1 :]
    if table.type.element_type.is_unsigned:
        op.attributes["unsigned_indices"] = ir.UnitAttr.get()
    return _on_scalars(op, [*promoted(targets, op), without_sign(table), *promoted(updates, op)])


def _on_scalars(op: ir.Operation, operands: Values) -> Values:
    """The same op, with no signs in its types and a body on scalars. Upstream has no counterpart of it."""
    copy = op.clone().operation
    for number, operand in enumerate(operands):
        copy.operands[number] = operand
    for result in copy.results:
        result.set_type(signless(result.type))
    make_scalar(copy)
    return list(copy.results)


def promoted(values: Values, op: ir.Operation) -> Values:
    """Each with the element type of one of the op's results."""
    return [
        converted_tensor(without_sign(value), value.type.element_type, result.type.element_type)
        for value, result in zip(values, op.results, strict=True)
    ]


def _sources(op: ir.Operation) -> Values:
    return promoted(op.operands[: len(op.results)], op)


def starts_of(op: ir.Operation, first: int) -> Values:
    return [
        converted(unwrapped(start), start.type.element_type, result.type.element_type)
        for start, result in zip(op.operands[first:], op.results, strict=False)
    ]


def reduce(op: ir.Operation) -> Values:
    sources, gone, count = _sources(op), sorted(listed(op, "dimensions")), len(op.results)
    order = [dim for dim in range(sources[0].type.rank) if dim not in gone] + gone
    where = [ir.AffineDimExpr.get(order.index(dim)) for dim in range(len(order))]
    sizes = [size_of(sources[0], dim) for dim in order if dim not in gone]

    def combined(*elements: ir.Value) -> Values:
        return applied_to_scalars(op, [*elements[count:], *elements[:count]])

    outputs = [filled(sizes, start) for start in starts_of(op, count)]
    return generic([(source, where) for source in sources], outputs, combined, len(gone))


def reduce_window(op: ir.Operation) -> Values:
    ones = [1] * op.operands[0].type.rank
    names = ("window_dimensions", "window_strides", "base_dilations", "window_dilations")
    lists, edges = [indices(listed(op, name, ones)) for name in names], padding(op)
    return _by_windows(op, op, *lists, *edges)


def dynamic_reduce_window(call: ir.Operation) -> Values:
    """A custom call, with operands for the attributes and a function for the body."""
    *lists, edges = call.operands[2 * len(call.results) :]
    combiner = function_named(call.attributes["called_computations"][0].value, call)
    combiner.attributes["sym_visibility"] = ir.StringAttr.get("private")  # Or it would be a kernel too.
    return _by_windows(call, combiner, *map(entries, lists), entries(edges, 0), entries(edges, 1))


def padding(op: ir.Operation) -> tuple[Indices, Indices]:
    edges = indices(listed(op, "padding", [0, 0] * op.operands[0].type.rank))
    return edges[::2], edges[1::2]


def _by_windows(op: ir.Operation, combiner: ir.Operation, *lists: Indices) -> Values:
    window, strides, spacings, dilations, low, high = lists
    count, given, starts = len(op.results), _sources(op), starts_of(op, len(op.results))
    sources = [padded(*pair, low, high, spacings) for pair in zip(given, starts, strict=True)]
    sizes = list(map(window_count, sizes_of(sources[0]), window, dilations, strides))
    outputs, taps = [filled(sizes, start) for start in starts], tap_loops(window)
    if combiner is op and sources[0] is given[0] and (name := _pooling(op, window, strides)):
        steps = {"strides": static_part(strides[1:-1]), "dilations": static_part(dilations[1:-1])}
        return [named_op(name, [*sources, empty(window[1:-1], starts[0].type)], outputs[0], **steps)]
    is_affine = all(step.static for step in (*strides, *dilations))
    inputs = [windows_of(source, taps, strides, dilations) for source in sources if is_affine]

    def combined(*elements: ir.Value) -> Values:
        terms = elements[: len(inputs)] or [element_at(s, tapped(taps, strides, dilations)) for s in sources]
        return applied_to_scalars(combiner, [*elements[-count:], *terms])

    return generic(
        [*inputs, extents([window[dim] for dim in taps], len(window))], outputs, combined, len(taps)
    )


def tap_loops(window: Indices) -> dict[int, int]:
    """For each dimension along which a window has several elements, the loop that takes them."""
    longer = [dim for dim, size in enumerate(window) if size.static != 1]
    return {dim: len(window) + n for n, dim in enumerate(longer)}


def windows_of(source: ir.Value, taps: dict[int, int], strides: Indices, dilations: Indices) -> Access:
    where = [loop * stride for loop, stride in zip(loops(len(strides)), static_part(strides), strict=True)]
    for dim, loop in taps.items():
        where[dim] += ir.AffineDimExpr.get(loop) * dilations[dim].static
    return source, where


def tapped(taps: dict[int, int], strides: Indices, dilations: Indices) -> Indices:
    """In the body: where in the padded source this step reads."""
    corner = (position(dim) * stride for dim, stride in enumerate(strides))
    return [at + position(taps[dim]) * dilations[dim] if dim in taps else at for dim, at in enumerate(corner)]


def _pooling(op: ir.Operation, window: Indices, strides: Indices) -> str | None:
    """The name of linalg's op, for an f32 pool with channels last."""
    (body,), rank = op.regions[0].blocks, len(window)
    if rank not in (4, 5) or [result.type.element_type for result in op.results] != [ir.F32Type.get()]:
        return None
    if any(each[dim].static != 1 for each in (window, strides) for dim in (0, -1)):
        return None
    match [inner.operation for inner in body.operations]:
        case [_, step, end] if step.name == "linalg.generic" and end.operands[0] == step.result:
            first, *others = step.regions[0].blocks[0].operations
            is_plain = len(others) == 1 and set(step.operands[:-1]) == set(body.arguments)
            kind = _POOLINGS.get(first.operation.name) if is_plain else None
            return kind and f"pooling_n{'dhw'[5 - rank :]}c_{kind}"
    return None
