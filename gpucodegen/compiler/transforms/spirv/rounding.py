"""Optimisation barriers: stop a driver that never sees NoContraction from simplifying (a + b) - b or x * 0.

    %s = arith.addf %a, %b          %s = arith.addf %a, %b
    arith.subf %s, %b         ->    arith.subf (bits of %s | %zero), %b

The launch supplies the zero, so no compiler can see through it. Needs scalars of f32 or f64.
"""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.types import integer
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in, producer
from gpucodegen.compiler.mathlib.values import Float
from gpucodegen.compiler.targets.vulkan.features import features_of
from gpucodegen.compiler.targets.vulkan.word_memory import Position, launch_words
from gpucodegen.compiler.transforms.spirv.fma import LOOSE_FMA
from gpucodegen.formats.target import Target

EXACT = ("arith.addf", "arith.subf", "arith.mulf", "arith.divf", "math.fma")


def hide_operands(module: ir.Module, target: Target) -> None:
    if features_of(target).no_contraction:
        return
    for function in ops_in(module.operation, "func.func"):
        exposed = [
            (op, n) for op in ops_in(function, *EXACT) for n in range(len(op.operands)) if _is_exposed(op, n)
        ]
        if not exposed:
            continue
        first, words = body_of(function).operations[0], launch_words(function)
        with before(first):
            zero = words.load(Position(None))
            zeros = {32: zero, 64: arith.extui(integer(64), zero)}
        for op, n in exposed:
            with before(op):
                operand = Float(op.operands[n])
                join = arith.xori if n else arith.ori  # Equal operands then look different.
                hidden = join(operand.bits().value, zeros[operand.width])
                op.operands[n] = arith.bitcast(operand.type, hidden)


def _is_exposed(op: ir.OpView, n: int) -> bool:
    operand = op.operands[n]
    if n == 1 and operand == op.operands[0] and name_of(op) in ("arith.subf", "arith.divf"):
        return True
    if constant := producer(operand, "arith.constant"):
        return bool(constant.value.value == 0)
    return producer(operand, *EXACT, "arith.negf", f"spirv.{LOOSE_FMA}", "func.call") is not None
