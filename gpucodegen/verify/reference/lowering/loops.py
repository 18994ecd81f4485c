"""Writing loops over tensors by hand."""

from collections.abc import Callable, Sequence

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import elementwise

Values = Sequence[ir.Value]

_PREDICATES = {"==": 0, "!=": 1, "<": 2, "<=": 3, "unsigned <": 6}


def combine(name: str, a: ir.Value, b: ir.Value) -> ir.Value:
    return ops.make(f"arith.{name}", [a, b], a.type)


def compare(sign: str, a: ir.Value, b: ir.Value) -> ir.Value:
    predicate = ops.integer_attribute(_PREDICATES[sign])
    return ops.make("arith.cmpi", [a, b], ir.IntegerType.get_signless(1), predicate=predicate)


def negated(truth: ir.Value) -> ir.Value:
    return compare("==", truth, ops.integer(0, truth.type))


def is_below(index: ir.Value, stop: ir.Value) -> ir.Value:
    """And not negative."""
    return combine("andi", compare("<=", ops.integer(0), index), compare("<", index, stop))


def choose(condition: ir.Value, a: ir.Value, b: ir.Value) -> ir.Value:
    return ops.make("arith.select", [condition, a, b], a.type)


def sizes(tensor: ir.Value) -> list[ir.Value]:
    return [ops.extent(tensor, axis) for axis in range(tensor.type.rank)]


def at(tensor: ir.Value, point: Values) -> ir.Value:
    return ops.make("tensor.extract", [tensor, *point], tensor.type.element_type)


def put(value: ir.Value, tensor: ir.Value, point: Values) -> ir.Value:
    return ops.make("tensor.insert", [value, tensor, *point], tensor.type)


def filled(empty: ir.Value, formula: Callable[[Values], ir.Value]) -> ir.Value:
    def body() -> ir.Value:
        axes = map(ops.integer_attribute, range(empty.type.rank))
        return formula([ops.make("linalg.index", [], ir.IndexType.get(), dim=axis) for axis in axes])

    return elementwise([], empty, body).result


def loop(count: ir.Value, firsts: Values, step: Callable[..., Values]) -> Values:
    types = [each.type for each in firsts]
    op = ir.Operation.create("scf.for", types, [ops.integer(0), count, ops.integer(1), *firsts], regions=1)
    with ir.InsertionPoint(block := op.regions[0].blocks.append(count.type, *types)):
        ops.emit("scf.yield", *step(*block.arguments))
    return list(op.results)


def each_point(extents: Values, firsts: Values, step: Callable[..., Values], outer: Values = ()) -> Values:
    """In row-major order. `step` takes the point, and then the values so far."""
    if not extents:
        return step(outer, *firsts)
    return loop(
        extents[0], firsts, lambda index, *so_far: each_point(extents[1:], so_far, step, [*outer, index])
    )


def only_if(condition: ir.Value, then: Callable[[], Values], otherwise: Values) -> Values:
    op = ir.Operation.create("scf.if", [each.type for each in otherwise], [condition], regions=2)
    with ir.InsertionPoint(op.regions[0].blocks.append()):
        ops.emit("scf.yield", *then())
    with ir.InsertionPoint(op.regions[1].blocks.append()):
        ops.emit("scf.yield", *otherwise)
    return list(op.results)


def applied(op: ir.Operation, arguments: Values) -> Values:
    """What the op's region gives for these."""
    copy = op.clone()
    block = ops.body_of(copy.operation)
    for parameter, argument in zip(block.arguments, arguments, strict=True):
        parameter.replace_all_uses_with(argument)
    *inside, end = ops.ops_of(block)
    for inner in inside:
        inner.move_before(copy)
    results = list(end.operands)
    copy.erase()
    return results
