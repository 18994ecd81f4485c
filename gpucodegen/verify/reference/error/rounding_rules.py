"""The few places where a right kernel need not round as the source is written.

Each scalar op there gets a mark, by which scalars.py chooses its rule.
"""

from enum import StrEnum

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.factors import elementwise_sources
from gpucodegen.verify.reference.generics import GENERIC, Generic

_MARK = "rounding_rule"
ARITHMETIC = ("arith.addf", "arith.subf", "arith.mulf")
_MASKINGS = ("arith.addf", "arith.subf", "arith.select")
_CARRIERS = ("arith.extf", "arith.truncf", "tensor.cast", "tensor.collapse_shape", "tensor.expand_shape")


class RoundingRule(StrEnum):
    AS_WRITTEN = "as_written"
    FUSED = "fused"  # A product that may go unrounded into a sum.
    REASSOCIATED = "reassociated"  # A step of an accumulation, which may be taken in another order.
    SHIFT = "shift"  # A softmax's x - max(x).
    SCALED_SHIFT = "scaled_shift"  # The same, where x was masked and then scaled.


def rule_of(op: ir.Operation) -> RoundingRule:
    return RoundingRule(op.attributes[_MARK].value) if _MARK in op.attributes else RoundingRule.AS_WRITTEN


def allow_reassociation(op: ir.Operation) -> None:
    """As a flag, which upstream's passes keep, and hand on to the ops that they expand one to."""
    op.attributes["fastmath"] = ir.Attribute.parse("#arith.fastmath<reassoc>")


def mark_rules(entry: ir.Operation, *, fuses: bool) -> None:
    marks = {}
    for op in ops.nested(entry, *ARITHMETIC):
        flags = str(op.attributes["fastmath"]).partition("<")[2]
        if "reassoc" in flags or "fast" in flags:
            marks[op] = RoundingRule.REASSOCIATED
        elif op.name == "arith.mulf" and (fuses or "contract" in flags):
            marks[op] = RoundingRule.FUSED
        elif op.name == "arith.subf" and _is_a_maximum(op.operands[1]):
            marks[op] = RoundingRule.SCALED_SHIFT if _is_scaled_mask(op.operands[0]) else RoundingRule.SHIFT
    for generic in map(Generic, ops.nested(entry, GENERIC)):
        for op in _accumulation(generic):
            marks[op] = RoundingRule.REASSOCIATED
    for op, rule in marks.items():
        op.attributes[_MARK] = ir.StringAttr.get(rule)


def _accumulation(generic: Generic) -> list[ir.Operation]:
    """The ops of a reduction that depend on its totals, and the products that they take."""
    if not any(generic.reduces):
        return []
    carried, found = {generic.block.arguments[output] for output in generic.outputs}, []
    for op in ops.nested(generic.op):
        if not carried.isdisjoint(op.operands):
            carried.update(op.results)
            if op.name in ARITHMETIC:
                found += [op, *(each for operand in op.operands for each in _products_in(operand))]
    return found


def _products_in(term: ir.Value) -> list[ir.Operation]:
    """The term itself, or the two that make a part of a complex product."""
    if (op := ops.producer(term)) is None or op.name not in ARITHMETIC:
        return []
    parts = [op] if op.name == "arith.mulf" else list(map(ops.producer, op.operands))
    return parts if all(each and each.name == "arith.mulf" for each in parts) else []


def _is_a_maximum(value: ir.Value) -> bool:
    producers = map(ops.producer, elementwise_sources(tensor)) if (tensor := _read_from(value)) else ()
    return any(
        op.name == GENERIC and any(Generic(op).reduces) and ops.nested(op, "arith.maximumf", "arith.maxnumf")
        for op in filter(None, producers)
    )


def _is_scaled_mask(value: ir.Value) -> bool:
    if (op := _computed_by(value)) is None or op.name not in ("arith.mulf", "arith.divf"):
        return False
    return any(each.name in _MASKINGS for each in filter(None, map(_computed_by, op.operands)))


def _computed_by(value: ir.Value) -> ir.Operation | None:
    """The last scalar op behind it, past the tensors, views and casts that it has been through."""
    if tensor := _read_from(value):
        return _computed_by(tensor)
    if (op := ops.producer(value)) is None:
        return None
    if op.name == GENERIC and not any(Generic(op).reduces):
        return _computed_by(Generic(op).yielded[list(op.results).index(value)])
    return _computed_by(op.operands[0]) if op.name in _CARRIERS else op


def _read_from(value: ir.Value) -> ir.Value | None:
    """The tensor, if this is an argument of a linalg op's body."""
    if isinstance(block := value.owner, ir.Block) and block.owner.operation.name == GENERIC:
        return block.owner.operands[list(block.arguments).index(value)]
    return None
