"""The bytes of a constant tensor, as a buffer holds them."""

import math
import re

import numpy as np
from mlir import ir
from mlir.dialects import func

from gpucodegen.compiler.frontend.graph.formulas import storage_type
from gpucodegen.compiler.ir.build import create
from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.types import bits_of, bytes_of, integer, is_boolean, is_float, is_index
from gpucodegen.compiler.ir.walk import ops_in

_ALIGNMENT_DIGITS = 8  # A resource's blob starts with its alignment.


def stored_bytes(op: ir.OpView) -> bytes:
    type_ = op.result.type
    count = math.prod(type_.shape)
    if count == 0:
        return b""
    if isinstance(op.value, ir.DenseElementsAttr):
        return _dense_bytes(op)
    if not str(op.value).startswith("dense_resource"):  # The bindings do not recognise the class.
        raise error_at(op, "only dense and dense_resource constants are supported; write this one as either")
    data = _resource_bytes(op)
    if len(data) != count * bytes_of(type_):
        raise error_at(op, f"this constant's resource has {len(data)} bytes, which is not what {type_} holds")
    return data


def with_parts_side_by_side(op: ir.OpView) -> ir.Attribute:
    """A complex constant as floats, with a last dimension of 2. Of a splat, only that dimension."""
    type_ = op.result.type
    parts = ir.RankedTensorType.get([*type_.shape, 2], type_.element_type.element_type)
    # The bindings cannot hold an attribute of complex numbers, but they can print its op.
    module, inside = _scratch_function(type_)
    with inside:
        func.return_([op.operation.clone().result])
    if not (found := re.search(r"dense<([^>]*)>", str(module))):
        return ir.Attribute.parse(f'dense<"0x{_resource_bytes(op).hex()}"> : {parts}')
    if found[1].startswith("("):
        parts = ir.RankedTensorType.get([2], parts.element_type)
    return ir.Attribute.parse(f"dense<{found[1].replace('(', '[').replace(')', ']')}> : {parts}")


def _scratch_function(type_: ir.Type) -> tuple[ir.Module, ir.InsertionPoint]:
    module = ir.Module.create()
    function = func.FuncOp("constant", ([], [type_]), ip=ir.InsertionPoint(module.body))
    return module, ir.InsertionPoint(function.add_entry_block())


def _dense_bytes(op: ir.OpView) -> bytes:
    """The bindings show only NumPy's types as arrays, so MLIR first folds a cast to plain integers."""
    type_ = op.result.type
    if is_index(type_) or (not is_float(type_) and bits_of(type_) in (8, 16, 32, 64)):
        return np.array(op.value).tobytes()
    plain = ir.RankedTensorType.get(type_.shape, integer(bits_of(storage_type(type_))))
    cast = "arith.bitcast" if is_float(type_) else "arith.extui" if is_boolean(type_) else "arith.extsi"
    module, inside = _scratch_function(plain)
    with inside:
        func.return_([create(cast, [op.operation.clone().result], plain)])
    run_passes(module.operation, "canonicalize")
    return np.array(ops_in(module.operation, "arith.constant")[0].value).tobytes()


def _resource_bytes(op: ir.OpView) -> bytes:
    """The bindings cannot read a resource, but the printer writes it out in hexadecimal."""
    module, inside = _scratch_function(op.result.type)
    with inside:
        func.return_([op.operation.clone().result])
    _, found, rest = str(module).rpartition(': "0x')
    if not found:
        raise error_at(
            op, "this constant's data is not in the file; export again without eliding large constants"
        )
    return bytes.fromhex(rest[_ALIGNMENT_DIGITS : rest.index('"')])
