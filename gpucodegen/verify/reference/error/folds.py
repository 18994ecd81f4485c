"""Keeps upstream's folders from changing a value, as by merging two roundings or cancelling terms."""

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.rounding_rules import allow_reassociation

ROUNDING_MODE = "roundingmode"
_CAST = "builtin.unrealized_conversion_cast"


def pin_roundings(root: ir.Operation) -> None:
    """Upstream leaves a narrowing alone if it states its mode, and has no flags."""
    for op in ops.nested(root, "arith.truncf"):
        if ROUNDING_MODE not in op.attributes:
            op.attributes[ROUNDING_MODE] = ir.IntegerAttr.get(ir.IntegerType.get_signless(32), 0)
        if op.attributes[ROUNDING_MODE].value and "fastmath" in op.attributes:
            del op.attributes["fastmath"]


def expand_complex_arithmetic(root: ir.Operation) -> None:
    """No formula is prescribed for it, so its steps need not round as upstream's do."""
    if not any("fastmath" in op.attributes for op in _complex_ops(root)):
        return
    ops.run_passes(root, "linalg-generalize-named-ops")
    hidden = []
    for op in _complex_ops(root):
        if "fastmath" in op.attributes:
            allow_reassociation(op)
            with ir.InsertionPoint(op):  # A cast of two values to one is opaque to every folder.
                hidden += [ops.make(_CAST, [each, each], each.type) for each in op.operands]
            for position, value in enumerate(hidden[-len(op.operands) :]):
                op.operands[position] = value
    ops.run_passes(root, "convert-complex-to-standard")
    for op in ops.nested(root, _CAST):
        if len(op.operands) == 2 and op.operands[0] == op.operands[1]:
            ops.replace(op, op.operands[0])


def _complex_ops(root: ir.Operation) -> list[ir.Operation]:
    return [op for op in ops.nested(root) if op.name.startswith("complex.")]
