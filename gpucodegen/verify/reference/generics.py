"""linalg.generic, which is what every op that computes on tensors has become."""

from collections.abc import Callable, Sequence

from mlir import ir

from gpucodegen.verify.reference.ops import (
    behind,
    body_of,
    element_of,
    emit,
    empty_like,
    is_tensor,
    ops_of,
    shape_of,
    users,
)

GENERIC = "linalg.generic"


class Generic:
    def __init__(self, op: ir.Operation) -> None:
        self.op = op
        self.operands = list(op.operands)
        self.input_count = len(self.operands) - op.attributes["operandSegmentSizes"][1]
        self.maps = [entry.value for entry in op.attributes["indexing_maps"]]
        self.reduces = ["reduction" in str(kind) for kind in op.attributes["iterator_types"]]
        self.block = body_of(op)

    @property
    def outputs(self) -> range:
        """Their positions among the operands."""
        return range(self.input_count, len(self.operands))

    @property
    def yielded(self) -> list[ir.Value]:
        return list(ops_of(self.block)[-1].operands)

    def loops_of(self, operand: int) -> list[int | None]:
        """For each axis of the operand, the loop that alone indexes it."""
        return [
            each.position if isinstance(each, ir.AffineDimExpr) else None
            for each in self.maps[operand].results
        ]

    def axis_of(self, loop: int) -> tuple[ir.Value, int]:
        """An operand and an axis of it that is as long as the loop."""
        return next(
            (value, loops.index(loop))
            for operand, value in enumerate(self.operands)
            if loop in (loops := self.loops_of(operand))
        )

    def loop_extents(self) -> list[int]:
        return [shape_of(value)[axis] for value, axis in map(self.axis_of, range(len(self.reduces)))]

    def overwrites(self, output: int) -> bool:
        """Whether the result owes nothing to this operand's contents."""
        return self.maps[output].is_permutation and not users(self.block.arguments[output])


def create_generic(
    inputs: Sequence[ir.Value],
    outputs: Sequence[ir.Value],
    maps: Sequence[ir.AffineMap],
    reduces: Sequence[bool],
) -> ir.Operation:
    """Its block has arguments, and no ops yet."""
    kinds = ", ".join(f"#linalg.iterator_type<{'reduction' if each else 'parallel'}>" for each in reduces)
    attributes = {
        "indexing_maps": ir.ArrayAttr.get([ir.AffineMapAttr.get(each) for each in maps]),
        "iterator_types": ir.Attribute.parse(f"[{kinds}]"),
        "operandSegmentSizes": ir.DenseI32ArrayAttr.get([len(inputs), len(outputs)]),
    }
    results = [output.type for output in outputs if is_tensor(output)]
    op = ir.Operation.create(GENERIC, results, [*inputs, *outputs], attributes, regions=1)
    op.regions[0].blocks.append(*(element_of(value.type) for value in op.operands))
    return op.operation


def elementwise(inputs: Sequence[ir.Value], output: ir.Value, body: Callable[..., ir.Value]) -> ir.Operation:
    rank = output.type.rank
    op = create_generic(
        inputs, [output], [ir.AffineMap.get_identity(rank)] * (len(inputs) + 1), [False] * rank
    )
    with ir.InsertionPoint(body_of(op)):
        emit("linalg.yield", body(*list(body_of(op).arguments)[:-1]))
    return op


def copied(tensor: ir.Value) -> ir.Value:
    return elementwise([tensor], empty_like(tensor), lambda element: element).result


def with_only(generic: Generic, outputs: Sequence[int]) -> dict[int, ir.Value]:
    """The results of a copy that has only these outputs, which must not depend on the others."""
    inputs, kept = range(generic.input_count), [*range(generic.input_count), *outputs]
    with ir.InsertionPoint(generic.op):
        copy = Generic(generic.op.clone().operation)
        ins, outs = ([generic.operands[each] for each in side] for side in (inputs, outputs))
        op = create_generic(ins, outs, [generic.maps[each] for each in kept], generic.reduces)
    yielded = [copy.yielded[output - generic.input_count] for output in outputs]
    needed = {each for value in yielded for each in behind(value)}
    for moved in ops_of(copy.block)[:-1]:
        if not needed.isdisjoint(moved.results):
            body_of(op).append(moved)
    with ir.InsertionPoint(body_of(op)):
        emit("linalg.yield", *yielded)
    for position, argument in zip(kept, body_of(op).arguments, strict=True):
        copy.block.arguments[position].replace_all_uses_with(argument)
    copy.op.erase()
    return dict(zip(outputs, op.results, strict=True))
