"""Legalisation of casts to and from the 8-bit floats, which LLVM knows only as bytes.

    arith.extf %x : f8E5M2 to f32   ->   bitcast((bits of %x & 0x7F) << 21) * 2^112,
                                         and selects for NaN, infinity and the sign

Needs rounding modes to have been expanded.
"""

from dataclasses import dataclass

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before, compare, constant
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, is_byte_float, shaped_like
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace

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
_WIDE = {32: (23, 127), 64: (52, 1023)}  # Fraction bits and bias.


def expand_float8_casts(module: ir.Module) -> None:
    for op in ops_in(module.operation, "arith.extf", "arith.truncf"):
        source, result = op.operands[0], op.result.type
        with before(op):
            if name_of(op) == "arith.extf" and is_byte_float(source.type):
                replace(op, _resized(_widened(source), result))
            elif is_byte_float(result):
                wide = source if bits_of(source.type) == 64 else _resized(source, _single(result))
                replace(op, _narrowed(wide, result))


def _single(model: ir.Type) -> ir.Type:
    return shaped_like(model, ir.F32Type.get())


def _resized(value: ir.Value, type_: ir.Type) -> ir.Value:
    if value.type == type_:
        return value
    return (arith.extf if bits_of(type_) > bits_of(value.type) else arith.truncf)(type_, value)


def _widened(narrow: ir.Value) -> ir.Value:
    """Put the fields where an f32 has them, and let a product correct the bias, subnormals included."""
    encoding, single = ENCODINGS[str(element_of(narrow.type))], _single(narrow.type)
    word, (fraction_bits, bias) = shaped_like(single, integer(32)), _WIDE[32]
    code = arith.extui(word, arith.bitcast(shaped_like(single, integer(8)), narrow))
    size = arith.andi(code, constant(word, _SIGN - 1))
    fields = arith.shli(size, constant(word, fraction_bits - encoding.fraction_bits))
    value = arith.mulf(arith.bitcast(single, fields), constant(single, 2.0 ** (bias - encoding.bias)))
    is_nan = ("eq", code, _SIGN) if encoding.nan == _SIGN else ("ugt", size, encoding.largest)
    value = arith.select(_holds(*is_nan), constant(single, float("nan")), value)
    if encoding.infinity:
        value = arith.select(_holds("eq", size, encoding.infinity), constant(single, float("inf")), value)
    return arith.select(_holds("uge", code, _SIGN), arith.negf(value), value)


def _narrowed(wide: ir.Value, type_: ir.Type) -> ir.Value:
    """To nearest, ties to even. What is too large becomes infinity, or NaN where there is none."""
    encoding, width = ENCODINGS[str(element_of(type_))], bits_of(wide.type)
    word, (fraction_bits, bias) = shaped_like(type_, integer(width)), _WIDE[width]
    dropped, bits = fraction_bits - encoding.fraction_bits, arith.bitcast(word, wide)
    size = arith.andi(bits, constant(word, (1 << width - 1) - 1))

    odd = arith.andi(arith.shrui(size, constant(word, dropped)), constant(word, 1))
    nudge = (1 << dropped - 1) - 1 - (bias - encoding.bias << fraction_bits)
    normal = arith.shrui(arith.addi(arith.addi(size, odd), constant(word, nudge)), constant(word, dropped))
    # Adding a number whose last place is the least subnormal makes the hardware round.
    anchor = constant(wide.type, 2.0 ** (dropped + 1 - encoding.bias))
    rounded = arith.bitcast(word, arith.addf(arith.bitcast(wide.type, size), anchor))
    subnormal = arith.subi(rounded, arith.bitcast(word, anchor))
    code = arith.select(_holds("ult", size, bias + 1 - encoding.bias << fraction_bits), subnormal, normal)

    code = arith.select(
        _holds("ugt", code, encoding.largest), constant(word, encoding.infinity or encoding.nan), code
    )
    code = arith.select(
        _holds("ugt", size, 2 * bias + 1 << fraction_bits), constant(word, encoding.nan), code
    )
    is_negative = _holds("slt", bits, 0)
    if encoding.nan == _SIGN:
        is_negative = arith.andi(is_negative, _holds("ne", code, 0))
    code = arith.select(is_negative, arith.ori(code, constant(word, _SIGN)), code)
    return arith.bitcast(type_, arith.trunci(shaped_like(type_, integer(8)), code))


def _holds(predicate: str, value: ir.Value, number: int) -> ir.Value:
    return compare(predicate, value, constant(value.type, number))
