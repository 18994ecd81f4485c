"""Sizes, positions and elements of tensors, for ops that are spelt out element by element."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import arith, linalg, scf, tensor

from gpucodegen.foreign.ops import constant, signless, with_type

Values = Sequence[ir.Value]


def index(number: int) -> ir.Value:
    return constant(number, ir.IndexType.get())


def as_index(number: ir.Value) -> ir.Value:
    return number if number.type == (word := ir.IndexType.get()) else arith.index_cast(word, number)


def sizes_of(value: ir.Value) -> list[ir.Value]:
    return [tensor.dim(value, index(dim)) for dim in range(value.type.rank)]


def entries(numbers: ir.Value, *column: int) -> list[ir.Value]:
    """Of a short list of integers, or of one column of a table."""
    places = ([index(each) for each in (row, *column)] for row in range(numbers.type.shape[0]))
    return [as_index(tensor.extract(without_sign(numbers), place)) for place in places]


def without_sign(value: ir.Value) -> ir.Value:
    return with_type(value, signless(value.type))


def generated(sizes: Values, element: ir.Type, formula: Callable[[Values], ir.Value]) -> ir.Value:
    return _generic([], [tensor.empty(list(sizes), element)], lambda point, _: [formula(point)])[0]


def padded(source: ir.Value, filler: ir.Value, low: Values, high: Values, steps: Values) -> ir.Value:
    """The source's elements stand `steps` apart. Negative padding cuts."""
    spans = [_span(*pair) for pair in zip(sizes_of(source), steps, strict=True)]

    def element(point: Values) -> ir.Value:
        inside, inner = constant(1, ir.IntegerType.get_signless(1)), []
        for position, start, length, step in zip(point, low, spans, steps, strict=True):
            offset = arith.subi(position, start)
            inner.append(arith.floordivsi(offset, step))
            for test in (
                arith.cmpi(arith.CmpIPredicate.sge, offset, index(0)),
                arith.cmpi(arith.CmpIPredicate.slt, offset, length),
                arith.cmpi(arith.CmpIPredicate.eq, offset, arith.muli(inner[-1], step)),
            ):
                inside = arith.andi(inside, test)
        choice = scf.IfOp(inside, [filler.type], has_else=True)
        with ir.InsertionPoint(choice.then_block):
            scf.yield_([tensor.extract(source, inner)])
        with ir.InsertionPoint(choice.else_block):
            scf.yield_([filler])
        return choice.result

    sizes = [arith.addi(arith.addi(a, b), c) for a, b, c in zip(low, spans, high, strict=True)]
    return generated(sizes, filler.type, element)


def _span(count: ir.Value, step: ir.Value) -> ir.Value:
    """From the first to the last of some elements that stand `step` apart."""
    return arith.maxsi(arith.addi(arith.muli(arith.subi(count, index(1)), step), index(1)), index(0))


def window_count(length: ir.Value, window: ir.Value, dilation: ir.Value, stride: ir.Value) -> ir.Value:
    spare = arith.subi(length, _span(window, dilation))
    return arith.maxsi(arith.addi(arith.floordivsi(spare, stride), index(1)), index(0))


def reduced(
    sizes: Values, lengths: Values, starts: Values, body: Callable[[Values, Values, Values], Values]
) -> Values:
    """`body` takes a point of the results, one among the reduced `lengths`, and the totals so far."""
    outputs = [linalg.fill(start, outs=[tensor.empty(list(sizes), start.type)]) for start in starts]
    steps = tensor.empty(list(lengths), ir.IntegerType.get_signless(8))  # Gives those loops their extents.
    rank = len(sizes)
    return _generic([steps], outputs, lambda where, totals: body(where[:rank], where[rank:], totals))


def _generic(steps: Values, outputs: Values, body: Callable[[Values, Values], Values]) -> Values:
    """`body` takes the loops' positions, first those of the outputs, and the outputs' elements."""
    rank, more = outputs[0].type.rank, sum(each.type.rank for each in steps)
    loops = [ir.AffineDimExpr.get(loop) for loop in range(rank + more)]
    inner, outer = (ir.AffineMap.get(len(loops), 0, each) for each in (loops[rank:], loops[:rank]))
    maps, kinds = [inner] * len(steps) + [outer] * len(outputs), ["parallel"] * rank + ["reduction"] * more
    generic = linalg.GenericOp([output.type for output in outputs], list(steps), list(outputs), maps, kinds)
    block = generic.regions[0].blocks.append(*(each.type.element_type for each in (*steps, *outputs)))
    with ir.InsertionPoint(block):
        where = [linalg.IndexOp(loop).result for loop in range(len(loops))]
        linalg.YieldOp(list(body(where, list(block.arguments)[len(steps) :])))
    return list(generic.results)


def as_result(value: ir.Value, result: ir.Value) -> ir.Value:
    """With the static sizes and the sign that the result declares."""
    return with_type(tensor.cast(signless(result.type), value), result.type)
