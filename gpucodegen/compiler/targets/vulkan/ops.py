"""Short ways to build ops of the spirv dialect at the insertion point."""

from typing import Any

from mlir import ir

from gpucodegen.compiler.ir.build import constant, create
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.compiler.symbolic.memo import remembered


def emit(name: str, result: ir.Type, *operands: ir.Value, **attributes: Any) -> ir.Value:
    return create(f"spirv.{name}", operands, result, **attributes)


def perform(name: str, *operands: ir.Value, **attributes: Any) -> ir.OpView:
    """An op with no result."""
    return ir.Operation.create(f"spirv.{name}", [], list(operands), attributes)


@remembered
def enum(kind: str, case: str) -> ir.Attribute:
    return ir.Attribute.parse(f"#spirv.{kind}<{case}>")


@remembered
def pointer(pointee: ir.Type | str, storage: str) -> ir.Type:
    return ir.Type.parse(f"!spirv.ptr<{pointee}, {storage}>")


def word(number: int) -> ir.Value:
    return constant(integer(32), number)


def local_variable(function: ir.OpView, type_: ir.Type | str) -> ir.Value:
    with ir.InsertionPoint.at_block_begin(body_of(function)):
        return emit("Variable", pointer(type_, "Function"), storage_class=enum("storage_class", "Function"))


def global_variable(function: ir.OpView, name: str, type_: ir.Type, **decorations: Any) -> ir.Value:
    """Its address, at the start of `function`. The first to ask for a name declares it."""
    if name not in ir.SymbolTable(function.operation.parent):
        with ir.InsertionPoint(function), ir.Location.unknown():
            symbol = ir.StringAttr.get(name)
            perform("GlobalVariable", sym_name=symbol, type=ir.TypeAttr.get(type_), **decorations)
    with ir.InsertionPoint.at_block_begin(body_of(function)):
        return emit("mlir.addressof", type_, variable=ir.FlatSymbolRefAttr.get(name))
