"""StableHLO leaves open what a float out of an integer's range becomes. This gives what XLA does."""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.foreign.ops import constant, make, named, supplant


def saturate_conversions(module: ir.Module) -> None:
    for op in named(module.operation, "arith.fptosi", "arith.fptoui"):
        if op.parent.name == "linalg.generic":  # Others are an exporter's own arithmetic on sizes.
            with ir.InsertionPoint(op), op.location:
                supplant(op, [_saturated(op.name, op.operands[0], op.result.type)])


def _saturated(name: str, value: ir.Value, type_: ir.Type) -> ir.Value:
    """The nearer end of the range, and 0 for NaN."""
    if value.type.width < 32:  # It might not hold the ends.
        value = arith.extf(ir.F32Type.get(), value)
    least = -(2 ** (type_.width - 1)) if name == "arith.fptosi" else 0
    result = make(name, [value], type_)
    for predicate, limit, instead in (
        (arith.CmpFPredicate.OLE, least, least),
        (arith.CmpFPredicate.OGE, least + 2**type_.width, ~least),
        (arith.CmpFPredicate.UNO, 0, 0),
    ):
        is_past = arith.cmpf(predicate, value, arith.constant(value.type, float(limit)))
        result = arith.select(is_past, constant(instead, type_), result)
    return result
