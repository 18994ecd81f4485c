"""Short ways to make linalg and tensor ops whose sizes may be static or dynamic."""

from collections.abc import Callable, Sequence
from functools import reduce

from mlir import ir
from mlir.dialects import arith, linalg, scf, tensor

from gpucodegen.frameworks.builders.indices import (
    Index,
    Indices,
    dynamic_part,
    element_at,
    indices,
    position,
    sizes_of,
    span,
    static_part,
)
from gpucodegen.frameworks.builders.ops import Values

Access = tuple[ir.Value, Sequence[ir.AffineExpr]]  # A tensor, and where in it each step of the loops reads.


def loops(count: int, first: int = 0) -> list[ir.AffineExpr]:
    return [ir.AffineDimExpr.get(first + loop) for loop in range(count)]


def tensor_type(sizes: Indices, element: ir.Type) -> ir.Type:
    return ir.RankedTensorType.get(static_part(sizes), element)


def empty(sizes: Indices, element: ir.Type) -> ir.Value:
    return ir.Operation.create("tensor.empty", [tensor_type(sizes, element)], dynamic_part(sizes)).result


def filled(sizes: Indices, filler: ir.Value) -> ir.Value:
    return named_op("fill", [filler], empty(sizes, filler.type))


def extents(sizes: Indices, first: int) -> Access:
    """An input that is never read, which gives its sizes to the loops from `first` on."""
    return empty(sizes, ir.IntegerType.get_signless(8)), loops(len(sizes), first)


def generic(
    inputs: Sequence[Access], outputs: Values, body: Callable[..., Values], reductions: int = 0
) -> list[ir.Value]:
    """The outputs' loops come first. `body` takes an element of each input, and then of each output."""
    rank = outputs[0].type.rank
    accesses = [*inputs, *((output, loops(rank)) for output in outputs)]
    op = linalg.GenericOp(
        [output.type for output in outputs],
        [value for value, _ in inputs],
        list(outputs),
        [ir.AffineMap.get(rank + reductions, 0, list(where)) for _, where in accesses],
        ["parallel"] * rank + ["reduction"] * reductions,
    )
    block = op.regions[0].blocks.append(*(value.type.element_type for value, _ in accesses))
    with ir.InsertionPoint(block):
        linalg.YieldOp(list(body(*block.arguments)))
    return list(op.results)


def named_op(name: str, inputs: Values, output: ir.Value, **lists: Sequence[int]) -> ir.Value:
    """`lists` are the strides and dilations of a window."""
    attributes = {"operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(inputs), 1])}
    for key, numbers in lists.items():
        attributes[key] = ir.Attribute.parse(f"dense<{list(numbers)}> : tensor<{len(numbers)}xi64>")
    op = ir.Operation.create(f"linalg.{name}", [output.type], [*inputs, output], attributes, regions=1)
    linalg.fill_builtin_region(op)
    return op.result


def mapped(operands: Values, element: ir.Type, formula: Callable[..., ir.Value]) -> ir.Value:
    """Element by element. An operand with no dimensions is the same everywhere."""
    output = empty(sizes_of(max(operands, key=lambda operand: int(operand.type.rank))), element)
    inputs = [(operand, loops(operand.type.rank)) for operand in operands]
    return generic(inputs, [output], lambda *elements: [formula(*elements[:-1])])[0]


def generated(sizes: Indices, element: ir.Type, formula: Callable[[Indices], ir.Value]) -> ir.Value:
    def body(_: ir.Value) -> Values:
        return [formula([position(loop) for loop in range(len(sizes))])]

    return generic([], [empty(sizes, element)], body)[0]


def rearranged(source: Access, sizes: Indices) -> ir.Value:
    """A broadcast or a transpose."""
    return generic([source], [empty(sizes, source[0].type.element_type)], lambda element, _: [element])[0]


def guarded(condition: ir.Value, then: Callable[[], ir.Value], otherwise: ir.Value) -> ir.Value:
    """The ops that `then` makes run only under the condition."""
    choice = scf.IfOp(condition, [otherwise.type], has_else=True)
    with ir.InsertionPoint(choice.then_block):
        scf.yield_([then()])
    with ir.InsertionPoint(choice.else_block):
        scf.yield_([otherwise])
    return choice.result


def sliced(source: ir.Value, offsets: Indices, sizes: Indices, strides: Indices) -> ir.Value:
    window, type_ = (offsets, sizes, strides), tensor_type(sizes, source.type.element_type)
    return tensor.extract_slice(type_, source, *map(dynamic_part, window), *map(static_part, window))


def inserted(part: ir.Value, whole: ir.Value, offsets: Indices, strides: Indices) -> ir.Value:
    window = (offsets, sizes_of(part), strides)
    return tensor.insert_slice(part, whole, *map(dynamic_part, window), *map(static_part, window))


def padded(source: ir.Value, filler: ir.Value, low: Indices, high: Indices, steps: Indices) -> ir.Value:
    """The source's elements stand `steps` apart. Negative padding cuts."""
    if any(step.static != 1 for step in steps):
        gaps = filled(list(map(span, sizes_of(source), steps)), filler)
        source = inserted(source, gaps, indices([0] * len(steps)), steps)
    if all(edge.static == 0 for edge in (*low, *high)):
        return source
    limits = sizes_of(source)
    sizes = [before + size + after for before, size, after in zip(low, limits, high, strict=True)]

    def element(point: Indices) -> ir.Value:
        inner = [at - before for at, before in zip(point, low, strict=True)]
        is_inside = reduce(arith.andi, map(Index.is_within, inner, limits))
        return guarded(is_inside, lambda: element_at(source, inner), filler)

    if any(edge.static is None or edge.static < 0 for edge in (*low, *high)):  # tensor.pad cannot cut.
        return generated(sizes, filler.type, element)
    pad = tensor.PadOp(tensor_type(sizes, filler.type), source, [], [], static_part(low), static_part(high))
    with ir.InsertionPoint(pad.region.blocks.append(*[ir.IndexType.get()] * len(sizes))):
        tensor.yield_(filler)
    return pad.result


def split(source: ir.Value, dim: int, parts: int) -> ir.Value:
    """With two dimensions in place of one, of which the first counts the parts."""
    sizes = sizes_of(source)
    sizes[dim : dim + 1] = [Index(parts), sizes[dim] // parts]
    return expanded(source, sizes, _pairing(dim, len(sizes)))


def merged(source: ir.Value, dim: int) -> ir.Value:
    """With one dimension in place of this and the next."""
    sizes = sizes_of(source)
    sizes[dim : dim + 2] = [sizes[dim] * sizes[dim + 1]]
    return collapsed(source, sizes, _pairing(dim, source.type.rank))


def expanded(source: ir.Value, sizes: Indices, groups: Sequence[Sequence[int]]) -> ir.Value:
    type_ = tensor_type(sizes, source.type.element_type)
    return tensor.expand_shape(type_, source, _grouping(groups), dynamic_part(sizes), static_part(sizes))


def collapsed(source: ir.Value, sizes: Indices, groups: Sequence[Sequence[int]]) -> ir.Value:
    return tensor.collapse_shape(tensor_type(sizes, source.type.element_type), source, _grouping(groups))


def _pairing(dim: int, rank: int) -> list[list[int]]:
    return [[each, each + 1] if each == dim else [each] for each in range(rank) if each != dim + 1]


def _grouping(groups: Sequence[Sequence[int]]) -> ir.Attribute:
    return ir.Attribute.parse(str(list(map(list, groups))))
