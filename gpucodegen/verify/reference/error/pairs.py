"""Turns each float that a function computes into a pair: its value in f64, and a variance.

Arguments and constants, and mere copies of them, are exact. They keep their types, to save memory.
"""

from mlir import ir

from gpucodegen.verify.float_formats import FLOATS
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.reals import exactly, f64, pack, pair_type, real
from gpucodegen.verify.reference.error.relaxations import Relaxations, round_what_enters
from gpucodegen.verify.reference.error.rounding_rules import mark_rules
from gpucodegen.verify.reference.error.scalars import Helpers
from gpucodegen.verify.reference.error.sums import part_sums_from_the_rest, spell_as_additions, split_sums
from gpucodegen.verify.reference.generics import GENERIC, Generic, elementwise

RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.reshape", "tensor.cast")
_VIEWS = (*RESHAPES, "tensor.extract_slice")
# Marks the scalar ops of the source, whose operands will be pairs by the time they are replaced.
_OPERAND_TYPES = "operand_types"
ROUNDOFFS = "roundoffs"  # Of the type that each result of a linalg op had, or 0 if that was no float.


def compute_in_pairs(entry: ir.Operation, relaxations: Relaxations) -> None:
    """Adds an argument, the lean: see rounding.py."""
    round_what_enters(entry, relaxations)
    helpers = Helpers(entry, ops.body_of(entry).add_argument(f64(), ir.Location.current), relaxations)
    for op in ops.nested(entry, GENERIC):
        spell_as_additions(Generic(op))
        part_sums_from_the_rest(Generic(op))
    mark_rules(entry, fuses=relaxations.fast_math)
    for op in filter(_is_float_math, ops.nested(entry)):
        op.attributes[_OPERAND_TYPES] = ir.ArrayAttr.get([ir.TypeAttr.get(each.type) for each in op.operands])
    for op in ops.nested(entry, GENERIC):
        split_sums(Generic(op), helpers)
    for op in ops.nested(entry, GENERIC):
        types = (each.type.element_type for each in op.results)
        roundoffs = [relaxations.format_of(each).roundoff if str(each) in FLOATS else 0.0 for each in types]
        op.attributes[ROUNDOFFS] = ir.DenseF64ArrayAttr.get(roundoffs)
    _convert_regions(entry, helpers)
    ops.retype_function(entry)


def _is_float_math(op: ir.Operation) -> bool:
    is_math = op.name.startswith(("arith.", "math.")) and op.name != "arith.select"
    return is_math and any(map(ops.is_float, (*op.operands, *op.results)))


def _convert_regions(parent: ir.Operation, helpers: Helpers) -> None:
    for op in [op for region in parent.regions for block in region.blocks for op in ops.ops_of(block)]:
        if _OPERAND_TYPES in op.attributes:
            _convert_math(op, helpers)
        elif op.name in _VIEWS:
            op.result.set_type(ops.with_element(op.result.type, ops.element_of(op.operands[0].type)))
        elif op.name == "tensor.extract" and ops.is_float(op.operands[0]):
            with ops.after(op):
                ops.intercept(op.result, exactly)
        elif not (_is_added(op) or op.name == "tensor.dim" or _stays_exact(op)):
            _convert_types(op)
            _convert_regions(op, helpers)


def _is_added(op: ir.Operation) -> bool:
    """Whether it is part of the arithmetic on pairs."""
    return op.name.startswith("complex.") or op.name == "func.call" or _is_float_math(op)


def _convert_math(op: ir.Operation, helpers: Helpers) -> None:
    if not any(ops.users(result) for result in op.results):
        op.erase()
    elif op.name != "arith.constant":
        helpers.replace(op, [each.value for each in op.attributes[_OPERAND_TYPES]])
    elif ops.is_tensor(op.result):
        del op.attributes[_OPERAND_TYPES]
    else:
        with ir.InsertionPoint(op):
            ops.replace(op, pack(real(op.attributes["value"].value), 0.0))


def _stays_exact(op: ir.Operation) -> bool:
    """Whether it is a copy of exact floats, or the tensor that one is about to fill."""
    if op.name == "tensor.empty":
        users = ops.users(op.result)
        return len(users) == 1 and users[0].name == GENERIC and _stays_exact(users[0])
    if op.name != GENERIC or len(op.operands) != 2 or not all(map(ops.is_float, op.operands)):
        return False
    generic = Generic(op)
    if generic.input_count != 1 or not ops.is_tensor(op.operands[0]) or not generic.overwrites(1):
        return False
    (value,), body = generic.yielded, ops.ops_of(generic.block)[:-1]
    if [each.name for each in body] == ["arith.extf"] and body[0].operands[0].type.width > 8:
        value = body[0].operands[0] if value == body[0].result else None
    return (
        len(body) <= 1 and bool(value == generic.block.arguments[0]) and len(ops.users(op.operands[1])) == 1
    )


def _convert_types(op: ir.Operation) -> None:
    read_in_place = Generic(op).input_count if op.name == GENERIC else 0
    for position, operand in list(enumerate(op.operands))[read_in_place:]:
        if ops.is_tensor(operand) and ops.is_float(operand):
            with ir.InsertionPoint(op):
                pairs = ops.empty_like(operand, pair_type())
                op.operands[position] = elementwise([operand], pairs, exactly).result
    for position, value in enumerate([*ops.block_arguments(op), *op.results]):
        if position < read_in_place and ops.is_float(op.operands[position]):
            with ir.InsertionPoint.at_block_begin(ops.body_of(op)):
                ops.intercept(value, exactly)
        elif ops.is_float(value):
            value.set_type(ops.with_element(value.type, pair_type()))
