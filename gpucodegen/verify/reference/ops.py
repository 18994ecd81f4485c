"""Reading and creating operations."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.passmanager import PassManager


def run_passes(module: ir.Operation, *passes: str) -> None:
    PassManager.parse(f"builtin.module({','.join(passes)})").run(module)


def nested(root: ir.Operation, *names: str) -> list[ir.Operation]:
    """The ops inside `root`, each before those inside it. With `names`, only those."""
    found: list[ir.Operation] = []

    def visit(op: ir.Operation) -> ir.WalkResult:
        found.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(visit, ir.WalkOrder.PRE_ORDER)
    return [op for op in found[1:] if not names or op.name in names]


def block_arguments(op: ir.Operation) -> list[ir.Value]:
    return [each for region in op.regions for block in region.blocks for each in block.arguments]


def values_in(root: ir.Operation) -> list[ir.Value]:
    return [each for op in (root, *nested(root)) for each in (*block_arguments(op), *op.results)]


def body_of(op: ir.Operation) -> ir.Block:
    return op.regions[0].blocks[0]


def ops_of(block: ir.Block) -> list[ir.Operation]:
    return [op.operation for op in block.operations]


def producer(value: ir.Value) -> ir.Operation | None:
    return None if isinstance(value.owner, ir.Block) else value.owner.operation


def users(value: ir.Value) -> list[ir.Operation]:
    return [use.owner.operation for use in value.uses]


def behind(value: ir.Value) -> set[ir.Value]:
    """It, and all that it is computed from."""
    found, pending = {value}, [value]
    while pending:
        if op := producer(pending.pop()):
            operands = {each for reader in (op, *nested(op)) for each in reader.operands}
            pending += operands - found
            found |= operands
    return found


def after(op: ir.Operation) -> ir.InsertionPoint:
    return ir.InsertionPoint.after(op)


def make(name: str, operands: Sequence[ir.Value], result: ir.Type, **attributes: ir.Attribute) -> ir.Value:
    return ir.Operation.create(name, [result], list(operands), attributes).result


def emit(name: str, *operands: ir.Value) -> None:
    ir.Operation.create(name, [], list(operands))


def replace(op: ir.Operation, *values: ir.Value) -> None:
    for result, value in zip(op.results, values, strict=True):
        result.replace_all_uses_with(value)
    op.erase()


def intercept(value: ir.Value, change: Callable[[ir.Value], ir.Value]) -> ir.Value:
    """Give the value's users `change(value)` instead."""
    uses = [(use.owner, use.operand_number) for use in value.uses]
    changed = change(value)
    for user, position in uses:
        user.operands[position] = changed
    return changed


def integer(number: int, type_: ir.Type | None = None) -> ir.Value:
    type_ = type_ or ir.IndexType.get()
    return make("arith.constant", [], type_, value=ir.IntegerAttr.get(type_, number))


def integer_attribute(number: int) -> ir.Attribute:
    return ir.IntegerAttr.get(ir.IntegerType.get_signless(64), number)


def function(name: str, arguments: Sequence[ir.Type], results: Sequence[ir.Type]) -> ir.Operation:
    """A private function with no body yet."""
    attributes = {
        "sym_name": ir.StringAttr.get(name),
        "sym_visibility": ir.StringAttr.get("private"),
        "function_type": ir.TypeAttr.get(ir.FunctionType.get(list(arguments), list(results))),
    }
    return ir.Operation.create("func.func", attributes=attributes, regions=1)


def retype_function(op: ir.Operation) -> None:
    """Make the signature agree with the body."""
    arguments = [argument.type for argument in body_of(op).arguments]
    results = [value.type for value in nested(op, "func.return")[-1].operands]
    op.attributes["function_type"] = ir.TypeAttr.get(ir.FunctionType.get(arguments, results))


def is_shaped(type_: ir.Type) -> bool:
    return isinstance(type_, ir.RankedTensorType | ir.MemRefType)


def is_tensor(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType)


def is_static(value: ir.Value) -> bool:
    return not is_shaped(value.type) or bool(value.type.has_static_shape)


def shape_of(value: ir.Value) -> tuple[int, ...]:
    return tuple(value.type.shape) if is_shaped(value.type) else ()


def element_of(type_: ir.Type) -> ir.Type:
    return type_.element_type if is_shaped(type_) else type_


def is_float(value: ir.Value) -> bool:
    """Whether it is a float, or a tensor of them."""
    return isinstance(element_of(value.type), ir.FloatType)


def with_element(type_: ir.Type, element: ir.Type) -> ir.Type:
    if isinstance(type_, ir.MemRefType):
        return ir.MemRefType.get(type_.shape, element, type_.layout, type_.memory_space)
    return ir.RankedTensorType.get(type_.shape, element) if is_shaped(type_) else element


def extent(tensor: ir.Value, axis: int) -> ir.Value:
    if not tensor.type.is_dynamic_dim(axis):
        return integer(tensor.type.shape[axis])
    return make("tensor.dim", [tensor, integer(axis)], ir.IndexType.get())


def empty_like(tensor: ir.Value, element: ir.Type | None = None) -> ir.Value:
    sizes = [extent(tensor, axis) for axis in range(tensor.type.rank) if tensor.type.is_dynamic_dim(axis)]
    return make("tensor.empty", sizes, with_element(tensor.type, element or tensor.type.element_type))
