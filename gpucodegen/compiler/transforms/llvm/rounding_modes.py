"""Legalisation of an `arith.truncf` with a rounding mode, which no back end has for every type.

The magnitude is rounded to nearest, and steps to its neighbour if that went the wrong way:

    truncf toward_zero %x    ->    r = truncf |x|;  if r > |x|: r = the float below r;  copysign(r, x)

It compares bits and not floats, so subnormals come out right on a device that flushes them.
"""

from mlir import ir
from mlir.dialects import arith
from mlir.dialects.arith import RoundingMode

from gpucodegen.compiler.ir.build import before, compare, constant
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, shaped_like
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.transforms.llvm.float8 import ENCODINGS


def expand_rounding_modes(module: ir.Module) -> None:
    for op in ops_in(module.operation, "arith.truncf"):
        if "roundingmode" in op.attributes:
            with before(op):
                mode, wide, narrow = RoundingMode(op.roundingmode.value), op.operands[0], op.result.type
                nearest = wide if mode == RoundingMode.to_nearest_even else _nudged(wide, narrow, mode)
                replace(op, arith.truncf(narrow, nearest))


def _nudged(wide: ir.Value, narrow: ir.Type, mode: RoundingMode) -> ir.Value:
    """A number whose nearest in the narrow type is what the mode makes of `wide`."""
    bits = _bits(wide)
    size = arith.andi(bits, constant(bits.type, (1 << bits_of(bits.type) - 1) - 1))
    if mode == RoundingMode.to_nearest_away:
        # A tie has an even last bit, and this moves it just past the middle.
        moved = arith.ori(size, constant(bits.type, 1))
    elif mode == RoundingMode.toward_zero:
        moved = _below(size, wide.type, narrow)
    else:
        is_outward = compare("slt" if mode == RoundingMode.downward else "sge", bits, constant(bits.type, 0))
        moved = arith.select(is_outward, _above(size, wide.type, narrow), _below(size, wide.type, narrow))
    is_finite = compare("ult", size, _bits(constant(wide.type, float("inf"))))
    return arith.bitcast(wide.type, arith.select(is_finite, arith.ori(moved, arith.xori(bits, size)), bits))


def _below(size: ir.Value, wide: ir.Type, narrow: ir.Type) -> ir.Value:
    """The bits of the greatest narrow float that is not above the magnitude, widened again."""
    code = _bits(arith.truncf(narrow, arith.bitcast(wide, size)))
    if encoding := ENCODINGS.get(str(element_of(narrow))):  # What overflows there may be any NaN.
        code = arith.minui(code, constant(code.type, encoding.largest))
    return _stepped(code, "ugt", -1, size, wide, narrow)


def _above(size: ir.Value, wide: ir.Type, narrow: ir.Type) -> ir.Value:
    """The code after the largest is infinity, or NaN where there is none."""
    return _stepped(_bits(arith.truncf(narrow, arith.bitcast(wide, size))), "ult", 1, size, wide, narrow)


def _stepped(
    code: ir.Value, wrong: str, step: int, size: ir.Value, wide: ir.Type, narrow: ir.Type
) -> ir.Value:
    def widened(code: ir.Value) -> ir.Value:
        return _bits(arith.extf(wide, arith.bitcast(narrow, code)))

    neighbour = arith.addi(code, constant(code.type, step))
    return widened(arith.select(compare(wrong, widened(code), size), neighbour, code))


def _bits(value: ir.Value) -> ir.Value:
    return arith.bitcast(shaped_like(value.type, integer(bits_of(value.type))), value)
