"""Type legalisation of the floats of 8 and 16 bits: keep their bits, compute in f32, and round each result.

    arith.addf %a, %b : f16   ->   truncf(addf(extf %a, extf %b) : f32), and then a call for each cast

The conversions use no denormal f32, which a device may flush, and round to nearest even, which Vulkan's own
do not promise. Needs scalars.
"""

from functools import partial
from math import inf, nan

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import attributes_of, before, constant
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.library import current_library, library_in
from gpucodegen.compiler.mathlib.values import Float, Int
from gpucodegen.compiler.transforms.llvm.float8 import ENCODINGS, Encoding, encode

_ENCODINGS = ENCODINGS | {
    "f16": Encoding(10, 15, largest=0x7BFF, nan=0x7E00, infinity=0x7C00),
    "bf16": Encoding(7, 127, largest=0x7F7F, nan=0x7FC0, infinity=0x7F80),
}
_NOT_COMPUTING = ("arith.constant", "arith.select", "arith.bitcast", "arith.extf", "arith.truncf")


def compute_small_floats_in_f32(module: ir.Module) -> None:
    """Compute on the floats of 8 and 16 bits in f32.

    It has over twice their precision, so rounding twice changes no sum, product, quotient or root.
    """
    single = ir.F32Type.get()
    for op in ops_in(module.operation):
        name = name_of(op)
        computes = name.startswith(("arith.", "math.")) and name not in _NOT_COMPUTING
        if computes and (_is_small(op.operands[0]) or _is_small(op.results[0])):
            with before(op):
                operands = [arith.extf(single, each) if _is_small(each) else each for each in op.operands]
                type_ = single if _is_small(op.result) else op.result.type
                result = ir.Operation.create(name, [type_], operands, attributes_of(op)).result
                replace(op, arith.truncf(op.result.type, result) if _is_small(op.result) else result)


def expand_small_float_casts(module: ir.Module) -> None:
    """Convert to and from the floats of 8 and 16 bits by calls that work on their bits."""
    single = ir.F32Type.get()
    with library_in(module, "vulkan"):
        for op in ops_in(module.operation, "arith.constant", "arith.extf", "arith.truncf"):
            if any(map(_is_small, (*op.operands, op.result))):
                with before(op):
                    wide = _widened(op.operands[0]) if op.operands else constant(single, op.value.value)
                    replace(op, _narrowed(wide, op.result.type))


def _is_small(value: ir.Value) -> bool:
    type_ = value.type
    return isinstance(type_, ir.FloatType) and type_.width < 32 and str(type_) in _ENCODINGS


def _widened(value: ir.Value) -> ir.Value:
    if not _is_small(value):
        return value
    type_ = value.type
    code = arith.extui(integer(32), arith.bitcast(integer(type_.width), value))
    return current_library().call(
        f"{type_}_from", partial(_decode, _ENCODINGS[str(type_)], type_.width), [code]
    )[0]


def _narrowed(wide: ir.Value, type_: ir.Type) -> ir.Value:
    if type_.width >= 32:
        return Float(wide).converted(type_).value
    formula = partial(encode, _ENCODINGS[str(type_)], type_.width)
    (code,) = current_library().call(f"{type_}_from", formula, [wide])
    return arith.bitcast(type_, arith.trunci(integer(type_.width), code))


def _decode(encoding: Encoding, width: int, code: Int) -> Float:
    shift, sign = F32.fraction_bits - encoding.fraction_bits, 1 << width - 1
    if encoding.bias == F32.max_exponent:
        return (code << shift).bits_as_float()
    size = code & sign - 1
    normal = ((size << shift) + (F32.max_exponent - encoding.bias << F32.fraction_bits)).bits_as_float()
    subnormal = size.to_float(F32) * 2.0 ** (1 - encoding.bias - encoding.fraction_bits)
    value = select(size < 1 << encoding.fraction_bits, subnormal, normal)
    value = select(code.equals(sign) if encoding.nan == sign else size > encoding.largest, nan, value)
    if encoding.infinity:
        value = select(size.equals(encoding.infinity), inf, value)
    return (value.bits() | (code & sign) << F32.width - width).bits_as_float()
