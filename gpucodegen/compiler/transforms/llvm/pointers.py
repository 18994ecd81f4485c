"""Pointers to elements, and the types that LLVM stores those as."""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.types import bits_of, integer, is_float8, is_index, shaped_like
from gpucodegen.compiler.ir.walk import body_of, clone
from gpucodegen.compiler.symbolic.memo import remembered


def element_pointer(base: ir.Value, index: ir.Value, element: ir.Type, is_accessed: bool = True) -> ir.Value:
    """An index that is accessed is neither negative nor past the end, hence the flags."""
    body = body_of(_offsetting(base.type, element, "inbounds|nuw" if is_accessed else "").body.operations[0])
    operands = (base, cast(index, stored_type(index.type)))
    pointer = clone(body.operations[0], dict(zip(body.arguments, operands, strict=True)))
    pointer.operation.location = ir.Location.current
    return pointer.result


@remembered
def _offsetting(pointer: ir.Type, element: ir.Type, flags: str) -> ir.Module:
    """The bindings' builder drops the flags, which are a property, so an op is parsed and then copied."""
    return ir.Module.parse(f"""
        llvm.func @holder(%base: {pointer}, %offset: i64) {{
          %0 = llvm.getelementptr {flags} %base[%offset] : ({pointer}, i64) -> {pointer}, {element}
          llvm.return
        }}""")


def stored_type(value_type: ir.Type) -> ir.Type:
    """LLVM's type for a scalar or a vector, which differs for `index` and the 8-bit floats."""
    is_plain = not (is_index(value_type) or is_float8(value_type))
    return value_type if is_plain else shaped_like(value_type, integer(bits_of(value_type)))


def cast(value: ir.Value, to: ir.Type) -> ir.Value:
    if value.type == to:
        return value
    return (arith.index_cast if is_index(to) or is_index(value.type) else arith.bitcast)(to, value)
