"""Finding and making ops by name, as unregistered ones must be."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, tensor

Values = Sequence[ir.Value]


def named(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """Inner ones first."""
    found = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        if op.name in names:
            found.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit)
    return found


def _enclosing_module(op: ir.Operation) -> ir.Operation:
    return op if op.name == "builtin.module" else _enclosing_module(op.parent)


def function_named(name: str, user: ir.Operation) -> ir.Operation:
    members = (op.operation for op in _enclosing_module(user).regions[0].blocks[0])
    return next(op for op in members if op.name == "func.func" and op.attributes["sym_name"].value == name)


def producer_name(value: ir.Value) -> str | None:
    return None if isinstance(value.owner, ir.Block) else str(value.owner.operation.name)


def make(name: str, operands: Values, result: ir.Type, **attributes: ir.Attribute) -> ir.Value:
    return ir.Operation.create(name, [result], list(operands), attributes).result


def constant(number: float, type_: ir.Type) -> ir.Value:
    if isinstance(type_, ir.ComplexType):
        return make("complex.create", [constant(part, type_.element_type) for part in (number, 0)], type_)
    kind = ir.FloatAttr if isinstance(type_, ir.FloatType) else ir.IntegerAttr
    return make("arith.constant", [], type_, value=kind.get(type_, number))


def compare(predicate: str, left: ir.Value, right: ir.Value | float) -> ir.Value:
    """The predicate is one of `arith.cmpi` or `arith.cmpf`."""
    right = right if isinstance(right, ir.Value) else constant(right, left.type)
    if isinstance(left.type, ir.FloatType):
        return arith.cmpf(arith.CmpFPredicate[predicate.upper()], left, right)
    return arith.cmpi(arith.CmpIPredicate[predicate], left, right)


def integer(width: int) -> ir.Type:
    return ir.IntegerType.get_signless(width)


def is_unsigned(type_: ir.Type) -> bool:
    """A boolean is too."""
    return isinstance(type_, ir.IntegerType) and (type_.is_unsigned or type_.width == 1)


def unwrapped(value: ir.Value) -> ir.Value:
    """The one element of a tensor with no dimensions."""
    return tensor.extract(without_sign(value), [])


def wrapped(scalar: ir.Value) -> ir.Value:
    return make("tensor.from_elements", [scalar], ir.RankedTensorType.get([], scalar.type))


def signless(type_: ir.Type) -> ir.Type:
    if isinstance(type_, ir.ShapedType):
        return ir.RankedTensorType.get(type_.shape, signless(type_.element_type))
    return integer(type_.width) if isinstance(type_, ir.IntegerType) else type_


def with_type(value: ir.Value, type_: ir.Type) -> ir.Value:
    return value if value.type == type_ else make("builtin.unrealized_conversion_cast", [value], type_)


def without_sign(value: ir.Value) -> ir.Value:
    return with_type(value, signless(value.type))


def as_declared(value: ir.Value, type_: ir.Type) -> ir.Value:
    """A signless tensor, with the static sizes and the sign of this type."""
    plain = signless(type_)
    return with_type(value if value.type == plain else tensor.cast(plain, value), type_)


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


def hoisted(block: ir.Block, arguments: Values, place: ir.Operation) -> list[ir.Value]:
    """Move a block's ops in front of an op, to work on these arguments. Gives what the block yields."""
    for old, new in zip(block.arguments, arguments, strict=True):
        old.replace_all_uses_with(new)
    *ops, end = block.operations
    for op in ops:
        op.move_before(place)
    return list(end.operands)


def supplant(op: ir.Operation, values: Values) -> None:
    for old, new in zip(op.results, values, strict=True):
        old.replace_all_uses_with(new)
    op.erase()
