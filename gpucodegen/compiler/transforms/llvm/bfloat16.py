"""Legalisation of bf16 on a CPU: round in integer ops, where LLVM would call a function for each element.

arith.addf %a, %b : bf16   ->   %bits = bitcast(addf(extf %a, extf %b))
                                (%bits + 0x7FFF + (%bits >> 16 & 1)) >> 16, or a quiet NaN
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before, constant, create
from gpucodegen.compiler.ir.types import bits_of, element_of, integer, shaped_like
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.formats.target import Target

# f32 has over twice the precision, so rounding first to that changes none of their results.
_COMPUTED_IN_F32 = (
    *(f"arith.{name}f" for name in ("add", "sub", "mul", "div", "maximum", "minimum", "maxnum", "minnum")),
    "math.sqrt",
)
_QUIET_BIT = 0x40


def expand_bfloat_rounding(module: ir.Module, target: Target) -> None:
    if target.traits.processor != "cpu":
        return
    for op in ops_in(module.operation, "arith.truncf", *_COMPUTED_IN_F32):
        if bits_of(op.operands[0].type) <= 32 and isinstance(element_of(op.result.type), ir.BF16Type):
            single = shaped_like(op.result.type, ir.F32Type.get())
            with before(op):
                wide = op.operands[0]
                if name_of(op) != "arith.truncf":
                    wide = create(name_of(op), [arith.extf(single, each) for each in op.operands], single)
                replace(op, _rounded(wide, op.result.type))


def _rounded(single: ir.Value, type_: ir.Type) -> ir.Value:
    """To nearest, ties to even."""
    word = shaped_like(type_, integer(32))
    bits, half = arith.bitcast(word, single), constant(word, 16)
    high = arith.shrui(bits, half)
    nudge = arith.addi(arith.andi(high, constant(word, 1)), constant(word, 0x7FFF))
    is_nan = arith.cmpf(arith.CmpFPredicate.UNO, single, single)
    nan, number = arith.ori(high, constant(word, _QUIET_BIT)), arith.shrui(arith.addi(bits, nudge), half)
    return arith.bitcast(
        type_, arith.trunci(shaped_like(type_, integer(16)), arith.select(is_nan, nan, number))
    )
