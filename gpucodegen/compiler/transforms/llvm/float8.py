"""Legalisation of casts to and from the 8-bit floats, which LLVM knows only as bytes.

    arith.extf %x : f8E5M2 to f32   ->   bitcast((bits of %x & 0x7F) << 21) * 2^112,
                                         and selects for NaN, infinity and the sign

A chip that has instructions for them gets those instead. Needs rounding modes to have been expanded.
"""

from dataclasses import dataclass
from math import inf, nan

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before, compare, constant
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, is_float8, is_vector, shaped_like
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.primitives import has_sign_bit
from gpucodegen.compiler.mathlib.values import Float, Int
from gpucodegen.compiler.targets.nvidia import float8 as nvidia
from gpucodegen.formats.target import Target

_SIGN = 0x80


@dataclass(frozen=True)
class Encoding:
    fraction_bits: int
    bias: int
    largest: int  # The codes are without their sign, but for a NaN that takes the place of -0.
    nan: int
    infinity: int | None = None


ENCODINGS = {
    "f8E4M3FN": Encoding(3, 7, largest=0x7E, nan=0x7F),
    "f8E5M2": Encoding(2, 15, largest=0x7B, nan=0x7E, infinity=0x7C),
    "f8E4M3FNUZ": Encoding(3, 8, largest=0x7F, nan=_SIGN),
    "f8E5M2FNUZ": Encoding(2, 16, largest=0x7F, nan=_SIGN),
}


def expand_float8_casts(module: ir.Module, target: Target) -> None:
    native = nvidia.FORMATS if "mma_sync_fp8" in target.matrix_units else {}
    for op in ops_in(module.operation, "arith.extf", "arith.truncf"):
        source, result = op.operands[0], op.result.type
        is_flat = not is_vector(result) or result.rank == 1
        with before(op):
            if name_of(op) == "arith.extf" and is_float8(source.type):
                is_native = is_flat and str(element_of(source.type)) in native
                replace(op, _resized(nvidia.widened(source) if is_native else _widened(source), result))
            elif is_flat and str(element_of(result)) in native and bits_of(source.type) <= 32:
                replace(op, nvidia.narrowed(_resized(source, _single(result)), result))
            elif is_float8(result):
                wide = source if bits_of(source.type) == 64 else _resized(source, _single(result))
                code = encode(ENCODINGS[str(element_of(result))], 8, Float(wide))
                replace(op, arith.bitcast(result, code.resized(8).value))


def _single(model: ir.Type) -> ir.Type:
    return shaped_like(model, ir.F32Type.get())


def _resized(value: ir.Value, type_: ir.Type) -> ir.Value:
    if value.type == type_:
        return value
    if bits_of(type_) == bits_of(value.type):  # From f16 to bf16.
        value = arith.extf(_single(type_), value)
    return (arith.extf if bits_of(type_) > bits_of(value.type) else arith.truncf)(type_, value)


def _widened(narrow: ir.Value) -> ir.Value:
    """Put the fields where an f32 has them, and let a product correct the bias, subnormals included."""
    encoding, single = ENCODINGS[str(element_of(narrow.type))], _single(narrow.type)
    word = shaped_like(single, integer(32))
    code = arith.extui(word, arith.bitcast(shaped_like(single, integer(8)), narrow))
    size = arith.andi(code, constant(word, _SIGN - 1))
    fields = arith.shli(size, constant(word, F32.fraction_bits - encoding.fraction_bits))
    value = arith.mulf(
        arith.bitcast(single, fields), constant(single, 2.0 ** (F32.max_exponent - encoding.bias))
    )
    is_nan = ("eq", code, _SIGN) if encoding.nan == _SIGN else ("ugt", size, encoding.largest)
    value = arith.select(_holds(*is_nan), constant(single, nan), value)
    if encoding.infinity:
        value = arith.select(_holds("eq", size, encoding.infinity), constant(single, inf), value)
    return arith.select(_holds("uge", code, _SIGN), arith.negf(value), value)


def encode(encoding: Encoding, width: int, x: Float) -> Int:
    """The bits, in an i32, rounded to nearest even. What is too large becomes infinity, or else NaN."""
    wide, sign = x.format, 1 << width - 1
    dropped, rebias = wide.fraction_bits - encoding.fraction_bits, wide.max_exponent - encoding.bias
    size = x.bits() & (1 << wide.width - 1) - 1
    nudge = (1 << dropped - 1) - 1 - (rebias << wide.fraction_bits)
    code = (size + (size >> dropped & 1) + nudge) >> dropped
    if rebias:  # Adding a number whose last place is the least subnormal makes the hardware round.
        anchor = x.constant(2.0 ** (dropped + 1 - encoding.bias))
        subnormal = (size.bits_as_float() + anchor).bits() - anchor.bits()
        code = select(size < rebias + 1 << wide.fraction_bits, subnormal, code)
    code = select(code > encoding.largest, encoding.infinity or encoding.nan, code)
    code = select(size > x.constant(inf).bits(), encoding.nan, code).resized(32)
    is_negative = has_sign_bit(x) & code.differs_from(0) if encoding.nan == sign else has_sign_bit(x)
    return select(is_negative, code | sign, code)


def _holds(predicate: str, value: ir.Value, number: int) -> ir.Value:
    return compare(predicate, value, constant(value.type, number))
