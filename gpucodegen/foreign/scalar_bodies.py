"""StableHLO's comparators and combiners work on tensors of no dimensions. This puts them on scalars."""

from collections.abc import Sequence

from mlir import ir
from mlir.passmanager import PassManager

from gpucodegen.foreign.ops import last_in, named, signless, supplant, unwrapped, with_type, wrapped


def make_bodies_scalar(module: ir.Module) -> None:
    for op in named(module.operation, "stablehlo.scatter", "stablehlo.sort"):
        with op.location:
            _drop_signedness(op)
            _make_scalar(op)
    PassManager.parse("builtin.module(canonicalize)").run(module.operation)


def applied_to_scalars(owner: ir.Operation, scalars: Sequence[ir.Value]) -> list[ir.Value]:
    """What the body of an op or of a function yields, from ops at the insertion point."""
    copy = owner.clone().operation
    _make_scalar(copy)
    (block,) = copy.regions[0].blocks
    for argument, scalar in zip(block.arguments, scalars, strict=True):
        argument.replace_all_uses_with(scalar)
    *ops, end = block.operations
    for op in ops:
        op.move_before(copy)
    yielded = list(end.operands)
    copy.erase()
    return yielded


def _make_scalar(op: ir.Operation) -> None:
    _on_scalars(op.regions[0].blocks[0])
    for generic in named(op, "linalg.generic"):
        if not len(generic.attributes["iterator_types"]):
            _inline(generic)


def _retype(value: ir.Value, type_: ir.Type) -> None:
    """Its users get it as it was, from ops at the insertion point."""
    uses, old = [(use.owner, use.operand_number) for use in value.uses], value.type
    value.set_type(type_)
    restored = with_type(value if isinstance(type_, ir.ShapedType) else wrapped(value), old)
    for user, position in uses:
        user.operands[position] = restored


def _drop_signedness(op: ir.Operation) -> None:
    """The body has made its comparisons unsigned already. Of a scatter's indices, a mark must tell."""
    if op.name == "stablehlo.scatter" and op.operands[len(op.results)].type.element_type.is_unsigned:
        op.attributes["unsigned_indices"] = ir.UnitAttr.get()
    with ir.InsertionPoint(op):
        for position, operand in enumerate(op.operands):
            op.operands[position] = with_type(operand, signless(operand.type))
    with ir.InsertionPoint.after(op):
        for result in op.results:
            _retype(result, signless(result.type))


def _on_scalars(block: ir.Block) -> None:
    with ir.InsertionPoint.at_block_begin(block):
        for argument in block.arguments:
            _retype(argument, signless(argument.type).element_type)
    with ir.InsertionPoint(end := last_in(block)):
        for position, value in enumerate(end.operands):
            end.operands[position] = unwrapped(with_type(value, signless(value.type)))


def _inline(generic: ir.Operation) -> None:
    (block,) = generic.regions[0].blocks
    with ir.InsertionPoint(generic):
        for argument, operand in zip(block.arguments, generic.operands, strict=True):
            argument.replace_all_uses_with(
                unwrapped(operand) if isinstance(operand.type, ir.ShapedType) else operand
            )
        *ops, end = block.operations
        for op in ops:
            op.move_before(generic)
        supplant(generic, list(map(wrapped, end.operands)))
