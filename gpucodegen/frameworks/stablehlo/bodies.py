"""StableHLO's comparators and combiners work on tensors of no dimensions. This puts them on scalars."""

from mlir import ir

from gpucodegen.frameworks.builders.ops import (
    Values,
    hoisted,
    last_in,
    named,
    signless,
    supplant,
    unwrapped,
    with_type,
    wrapped,
)


def applied_to_scalars(owner: ir.Operation, scalars: Values, region: int = 0) -> list[ir.Value]:
    """What a body of an op or of a function yields, from ops at the insertion point."""
    copy = owner.clone().operation
    make_scalar(copy)
    yielded = hoisted(copy.regions[region].blocks[0], scalars, copy)
    copy.erase()
    return yielded


def make_scalar(op: ir.Operation) -> None:
    """Of an op whose bodies have been lowered."""
    for generic in named(op, "linalg.generic"):
        if not len(generic.attributes["iterator_types"]):
            _inline(generic)
    for inner in named(op, "scf.if", "scf.while"):
        _unwrap_operands(inner)
        with ir.InsertionPoint.after(inner):
            _unwrap_values(inner.results)
        _unwrap_regions(inner)
    _unwrap_regions(op)


def _inline(generic: ir.Operation) -> None:
    with ir.InsertionPoint(generic):
        yielded = hoisted(generic.regions[0].blocks[0], list(map(unwrapped, generic.operands)), generic)
        supplant(generic, list(map(wrapped, yielded)))


def _is_wrapped(value: ir.Value) -> bool:
    return isinstance(value.type, ir.ShapedType) and not value.type.rank


def _unwrap_regions(op: ir.Operation) -> None:
    for block in (block for region in op.regions for block in region):
        with ir.InsertionPoint.at_block_begin(block):
            _unwrap_values(block.arguments)
        _unwrap_operands(last_in(block))


def _unwrap_operands(op: ir.Operation) -> None:
    with ir.InsertionPoint(op):
        for position, value in enumerate(op.operands):
            if _is_wrapped(value):
                op.operands[position] = unwrapped(value)


def _unwrap_values(values: Values) -> None:
    """Their users get them as they were, from ops at the insertion point."""
    for value in filter(_is_wrapped, values):
        uses, old = [(use.owner, use.operand_number) for use in value.uses], value.type
        value.set_type(signless(old.element_type))
        restored = with_type(wrapped(value), old)
        for user, position in uses:
            user.operands[position] = restored
