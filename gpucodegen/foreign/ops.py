"""Finding and making ops by name, as unregistered ones must be."""

from collections.abc import Sequence

from mlir import ir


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


def last_in(block: ir.Block) -> ir.Operation:
    return block.operations[len(block.operations) - 1].operation


def supplant(op: ir.Operation, values: Sequence[ir.Value]) -> None:
    for old, new in zip(op.results, values, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
