"""Instruction selection: convert each scalar arith and math op to the spirv dialect.

    arith.cmpf ult, %a, %b   ->   spirv.LogicalNot (spirv.FOrdGreaterThanEqual %a, %b)

Upstream's conversions are right, but wgpu translates a module before the driver sees it, and misreads two
of their forms: signed ops on unsigned types, and unordered comparisons. Neither is written here.
Needs legal ops and types.
"""

from collections.abc import Callable
from math import isfinite

import numpy as np
from mlir import ir
from mlir.dialects.arith import CmpFPredicate, CmpIPredicate

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.types import integer, is_boolean, is_float
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.compiler.targets.vulkan.ops import emit
from gpucodegen.compiler.transforms.spirv.rounding import EXACT

_PLAIN = {
    "arith.addi": "IAdd",
    "arith.subi": "ISub",
    "arith.muli": "IMul",
    "arith.divui": "UDiv",
    "arith.remui": "UMod",
    "arith.addf": "FAdd",
    "arith.subf": "FSub",
    "arith.mulf": "FMul",
    "arith.divf": "FDiv",
    "arith.negf": "FNegate",
    "arith.select": "Select",
    "arith.extui": "UConvert",
    "arith.trunci": "UConvert",
    "arith.extf": "FConvert",
    "arith.truncf": "FConvert",
    "arith.uitofp": "ConvertUToF",
    "arith.fptoui": "ConvertFToU",
    "math.absf": "GL.FAbs",
    "math.floor": "GL.Floor",
    "math.ceil": "GL.Ceil",
    "math.fma": "GL.Fma",
    "math.sqrt": "GL.Sqrt",
    "math.rsqrt": "GL.InverseSqrt",
    "math.exp2": "GL.Exp2",
    "math.log2": "GL.Log2",
    "math.ctpop": "BitCount",
    "vector.from_elements": "CompositeConstruct",
}
_SIGNED = {
    "arith.divsi": "SDiv",
    "arith.sitofp": "ConvertSToF",
    "arith.fptosi": "ConvertFToS",
}
_BITWISE = {  # On integers, and on booleans.
    "arith.andi": ("BitwiseAnd", "LogicalAnd"),
    "arith.ori": ("BitwiseOr", "LogicalOr"),
    "arith.xori": ("BitwiseXor", "LogicalNotEqual"),
}
_SHIFTS = {"arith.shli": "LeftLogical", "arith.shrui": "RightLogical", "arith.shrsi": "RightArithmetic"}
_ORDERS = {
    "lt": "LessThan",
    "le": "LessThanEqual",
    "gt": "GreaterThan",
    "ge": "GreaterThanEqual",
    "eq": "Equal",
}
_OPPOSITES = {
    "ULT": "OGE",
    "ULE": "OGT",
    "UGT": "OLE",
    "UGE": "OLT",
    "UEQ": "ONE",
    "UNE": "OEQ",
    "ORD": "UNO",
}


def lower_arithmetic(module: ir.Module) -> None:
    for op in ops_in(module.operation, *_LOWERINGS):
        with before(op):
            replace(op, _LOWERINGS[name_of(op)](op))


def _plain(op: ir.OpView) -> ir.Value:
    decorations = {"no_contraction": ir.UnitAttr.get()} if name_of(op) in EXACT else {}
    return emit(_PLAIN[name_of(op)], op.result.type, *op.operands, **decorations)


def _signed(op: ir.OpView) -> ir.Value:
    operands = (_as(_with_sign(operand.type), operand) for operand in op.operands)
    return _as(op.result.type, emit(_SIGNED[name_of(op)], _with_sign(op.result.type), *operands))


def _bitwise(op: ir.OpView) -> ir.Value:
    return emit(_BITWISE[name_of(op)][is_boolean(op.result.type)], op.result.type, *op.operands)


def _shift(op: ir.OpView) -> ir.Value:
    type_ = _with_sign(op.result.type) if name_of(op) == "arith.shrsi" else op.result.type
    distance = op.rhs if type_.width == 32 else emit("UConvert", integer(32), op.rhs)
    return _as(op.result.type, emit(f"Shift{_SHIFTS[name_of(op)]}", type_, _as(type_, op.lhs), distance))


def _compare_integers(op: ir.OpView) -> ir.Value:
    predicate = CmpIPredicate(op.predicate.value).name
    name = {"eq": "IEqual", "ne": "INotEqual"}.get(predicate) or predicate[0].upper() + _ORDERS[predicate[1:]]
    return emit(name, op.result.type, *op.operands)


def _compare_floats(predicate: str, x: ir.Value, y: ir.Value) -> ir.Value:
    boolean = integer(1)
    if predicate in _OPPOSITES:
        return emit("LogicalNot", boolean, _compare_floats(_OPPOSITES[predicate], x, y))
    if predicate == "ONE":
        return emit("LogicalOr", boolean, _compare_floats("OLT", x, y), _compare_floats("OGT", x, y))
    if predicate == "UNO":
        return emit("LogicalOr", boolean, emit("IsNan", boolean, x), emit("IsNan", boolean, y))
    if predicate.startswith("Always"):
        return emit("Constant", boolean, value=ir.BoolAttr.get(predicate == "AlwaysTrue"))
    return emit(f"FOrd{_ORDERS[predicate[1:].lower()]}", boolean, x, y)


def _constant(op: ir.OpView) -> ir.Value:
    type_ = op.result.type
    if isinstance(type_, ir.FloatType) and not isfinite(op.value.value):  # wgpu takes no such literal.
        bits = np.array(op.value.value, f"f{type_.width // 8}").view(f"i{type_.width // 8}").item()
        same_width = integer(type_.width)
        return _as(type_, emit("Constant", same_width, value=ir.IntegerAttr.get(same_width, bits)))
    return emit("Constant", type_, value=op.value)


def _extract(op: ir.OpView) -> ir.Value:
    indices = ir.ArrayAttr.get([ir.IntegerAttr.get(integer(32), n) for n in op.static_position])
    return emit("CompositeExtract", op.result.type, op.source, indices=indices)


def _with_sign(type_: ir.Type) -> ir.Type:
    return type_ if is_float(type_) else ir.IntegerType.get_signed(type_.width)


def _as(type_: ir.Type, value: ir.Value) -> ir.Value:
    return value if value.type == type_ else emit("Bitcast", type_, value)


_LOWERINGS: dict[str, Callable[[ir.OpView], ir.Value]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys(_SIGNED, _signed),
    **dict.fromkeys(_BITWISE, _bitwise),
    **dict.fromkeys(_SHIFTS, _shift),
    "arith.cmpi": _compare_integers,
    "arith.cmpf": lambda op: _compare_floats(CmpFPredicate(op.predicate.value).name, *op.operands),
    "arith.constant": _constant,
    "arith.bitcast": lambda op: _as(op.result.type, op.operands[0]),
    "vector.extract": _extract,
    "vector.broadcast": lambda op: emit(
        "CompositeConstruct", op.result.type, *[op.source] * op.result.type.shape[0]
    ),
    "ub.poison": lambda op: emit("Undef", op.result.type),
}
