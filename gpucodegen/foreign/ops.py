"""Finding and making ops by name, as unregistered ones must be."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith


def named(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """Inner ones first."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name in names:
            found.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit)
    return found


def make(name: str, operands: Sequence[ir.Value], result: ir.Type, **attributes: ir.Attribute) -> ir.Value:
    return ir.Operation.create(name, [result], list(operands), attributes).result


def constant(number: int, type_: ir.Type) -> ir.Value:
    return make("arith.constant", [], type_, value=ir.IntegerAttr.get(type_, number))


def unwrapped(tensor: ir.Value) -> ir.Value:
    return make("tensor.extract", [tensor], tensor.type.element_type)


def wrapped(scalar: ir.Value) -> ir.Value:
    return make("tensor.from_elements", [scalar], ir.RankedTensorType.get([], scalar.type))


def signless(type_: ir.Type) -> ir.Type:
    if not isinstance(type_.element_type, ir.IntegerType):
        return type_
    return ir.RankedTensorType.get(type_.shape, ir.IntegerType.get_signless(type_.element_type.width))


def with_type(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else make("builtin.unrealized_conversion_cast", [value], type_)


def resized(value: ir.Value, element: ir.Type) -> ir.Value:
    """A float, or a tensor of them, at another width."""
    is_tensor = isinstance(value.type, ir.ShapedType)
    old = value.type.element_type if is_tensor else value.type
    type_ = ir.RankedTensorType.get(value.type.shape, element) if is_tensor else element
    return (
        value if old == element else (arith.extf if old.width < element.width else arith.truncf)(type_, value)
    )


def last_in(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


def supplant(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    for old, new in zip(op.results, values, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
