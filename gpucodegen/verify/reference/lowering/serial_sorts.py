"""The textbook merge sort, on the positions of a row's elements."""

from collections.abc import Callable

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.lowering.loops import (
    Values,
    applied,
    at,
    choose,
    combine,
    compare,
    each_point,
    filled,
    loop,
    negated,
    only_if,
    put,
    sizes,
)

_UNORDERED = 14  # As arith.cmpf numbers it.


def sort(op: ir.Operation) -> Values:
    tensors = list(op.operands)
    axis = (op.attributes["dimension"].value if "dimension" in op.attributes else -1) % tensors[0].type.rank

    def holds(first: Values, second: Values) -> ir.Value:
        values = [at(each, point) for each in tensors for point in (first, second)]
        return applied(op, [*_nan_last(*values[:2]), *values[2:]] if op.name == "tm_tensor.sort" else values)[
            0
        ]

    def overtakes(later: Values, earlier: Values) -> ir.Value:
        return combine("andi", holds(later, earlier), negated(holds(earlier, later)))

    order = _order(tensors[0], axis, overtakes)
    return [_in_order(each, each, order, axis) for each in tensors]


def top_k(op: ir.Operation) -> Values:
    (values, *given, best, best_indices), axis = op.operands, op.attributes["dimension"].value
    integer_type = best_indices.type.element_type
    (indices,) = given or [
        filled(
            ops.empty_like(values, integer_type),
            lambda p: ops.make("arith.index_cast", [p[axis]], integer_type),
        )
    ]
    shape = [
        ir.ShapedType.get_dynamic_size() if each == axis else n for each, n in enumerate(values.type.shape)
    ]
    keys, ties = (
        ops.make(
            "tensor.concat",
            pair,
            ir.RankedTensorType.get(shape, pair[0].type.element_type),
            dim=ops.integer_attribute(axis),
        )
        for pair in ([best, values], [best_indices, indices])
    )

    def overtakes(later: Values, earlier: Values) -> ir.Value:
        a, b = _nan_last(at(keys, later), at(keys, earlier))
        (forwards,), (backwards,) = applied(op, [a, b]), applied(op, [b, a])
        return choose(
            compare("==", forwards, backwards), compare("<", at(ties, later), at(ties, earlier)), forwards
        )

    order = _order(keys, axis, overtakes)
    return [_in_order(keys, best, order, axis), _in_order(ties, best_indices, order, axis)]


def _nan_last(a: ir.Value, b: ir.Value) -> Values:
    """If either is NaN, each becomes whether it is."""
    if not ops.is_float(a):
        return a, b
    truth, unordered = ir.IntegerType.get_signless(1), ops.integer_attribute(_UNORDERED)
    flags = [ops.make("arith.cmpf", [each, each], truth, predicate=unordered) for each in (a, b)]
    return only_if(
        combine("ori", *flags), lambda: [ops.make("arith.uitofp", [f], a.type) for f in flags], [a, b]
    )


def _moved(point: Values, axis: int, index: ir.Value) -> Values:
    return [index if each == axis else old for each, old in enumerate(point)]


def _in_order(tensor: ir.Value, like: ir.Value, order: ir.Value, axis: int) -> ir.Value:
    return filled(ops.empty_like(like), lambda point: at(tensor, _moved(point, axis, at(order, point))))


def _order(like: ir.Value, axis: int, overtakes: Callable[[Values, Values], ir.Value]) -> ir.Value:
    index, extents, one = ir.IndexType.get(), sizes(like), ops.integer(1)
    length = extents[axis]

    def merged(done: ir.Value, order: ir.Value) -> Values:
        width = combine("shli", one, done)

        def next_element(point: Values, k: ir.Value, result: ir.Value, left: ir.Value) -> Values:
            start = combine("subi", k, combine("remui", k, combine("addi", width, width)))
            middle = combine("minsi", combine("addi", start, width), length)
            end = combine("minsi", combine("addi", middle, width), length)
            left = choose(compare("==", k, start), start, left)
            right = combine("subi", combine("addi", middle, k), left)

            def right_is_first() -> Values:
                points = (_moved(point, axis, at(order, _moved(point, axis, each))) for each in (right, left))
                return [overtakes(*points)]

            has_right = compare("<", right, end)
            (takes_right,) = only_if(
                combine("andi", compare("<", left, middle), has_right), right_is_first, [has_right]
            )
            taken = at(order, _moved(point, axis, choose(takes_right, right, left)))
            return put(taken, result, _moved(point, axis, k)), choose(
                takes_right, left, combine("addi", left, one)
            )

        def row(point: Values, result: ir.Value) -> Values:
            return loop(length, [result, one], lambda *so_far: next_element(point, *so_far))[:1]

        return each_point(_moved(extents, axis, one), [ops.empty_like(order)], row)

    integer_type = ir.IntegerType.get_signless(64)
    zeros = ops.make("math.ctlz", [ops.make("arith.index_cast", [length], integer_type)], integer_type)
    passes = ops.make("arith.index_cast", [combine("subi", ops.integer(64, integer_type), zeros)], index)
    return loop(passes, [filled(ops.empty_like(like, index), lambda point: point[axis])], merged)[0]
