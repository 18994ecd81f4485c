"""Guard integer divisions on a CPU, where an undefined one would trap and end the caller's process.

    arith.divui %a, %b   ->   arith.divui %a, (%b == 0 ? 1 : %b)

A signed one also divides by one where its quotient would overflow. LLVM drops the needless tests.
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before, compare, constant
from gpucodegen.compiler.ir.types import bits_of
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.formats.target import Target

_SIGNED = ("arith.divsi", "arith.remsi", "arith.floordivsi", "arith.ceildivsi")
_UNSIGNED = ("arith.divui", "arith.remui", "arith.ceildivui")


def guard_divisions(kernel: ir.OpView, target: Target) -> None:
    if target.traits.processor != "cpu":
        return
    for op in ops_in(kernel, *_SIGNED, *_UNSIGNED):
        (dividend, divisor), type_ = op.operands, op.result.type
        with before(op):
            traps = compare("eq", divisor, constant(type_, 0))
            if name_of(op) in _SIGNED:
                is_least = compare("eq", dividend, constant(type_, -(1 << bits_of(type_) - 1)))
                traps = arith.ori(traps, arith.andi(is_least, compare("eq", divisor, constant(type_, -1))))
            op.operands[1] = arith.select(traps, constant(type_, 1), divisor)
