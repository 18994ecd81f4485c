"""Fused multiply-adds in SPIR-V: forming those that a kernel allows, and emulating those that it demands.

    arith.addf (arith.mulf %a, %b), %c, both fastmath<contract>   ->   spirv.GL.Fma %a, %b, %c
    math.fma %a, %b, %c, on a device that may round it twice      ->   func.call @__math_fma_f32(%a, %b, %c)

Needs scalars.
"""

from functools import partial
from math import inf

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.fastmath import contraction_flag
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer, replace, users
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.formats import F32
from gpucodegen.compiler.mathlib.library import current_library, library_in
from gpucodegen.compiler.mathlib.pairs import Pair
from gpucodegen.compiler.mathlib.values import Float
from gpucodegen.compiler.targets.vulkan.features import features_of
from gpucodegen.compiler.targets.vulkan.ops import emit
from gpucodegen.formats.target import Target

LOOSE_FMA = "GL.Fma"  # Without NoContraction.


def emulate_fma(module: ir.Module, target: Target) -> None:
    """Compute math.fma with one rounding, on a device whose own may have two."""
    features = features_of(target)
    if features.fused_fma:
        return
    with library_in(module, "vulkan"):
        for op in ops_in(module.operation, "math.fma"):
            with before(op):
                replace(op, *current_library().call("fma", partial(_fma, features.float64), op.operands))


def _fma(has_f64: bool, a: Float, b: Float, c: Float) -> Float:
    """Exact where the result is a float, and otherwise within a hair of half an ulp."""
    if has_f64 and a.format == F32:
        double = ir.F64Type.get()
        widened = (x.converted(double).value for x in (a, b, c))
        return Float(emit(LOOSE_FMA, double, *widened)).converted(a.type)
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    error = (((a_high * b_high - product) + a_high * b_low) + a_low * b_high) + a_low * b_low
    total = Pair.sum(product, c)
    rest = total.low + error
    return select((abs(rest) > 0) & (abs(rest) < inf), total.high + rest, total.high)


def _halves(x: Float) -> tuple[Float, Float]:
    """So short that their products are exact."""
    unit = 1 << (x.format.precision + 1) // 2
    high = ((x.bits() + unit // 2) & -unit).bits_as_float()
    return high, x - high


def fuse_multiply_adds(module: ir.Module) -> None:
    """Make the FMAs that the kernel allows, so that every other op can be held to its rounding."""
    contract = contraction_flag()
    for op in ops_in(module.operation, "arith.addf", "arith.subf"):
        for side in (1, 0) if op.fastmath == contract else ():
            product = producer(op.operands[side], "arith.mulf")
            if product and product.fastmath == contract and len(users(product.result)) == 1:
                operands = [*product.operands, op.operands[1 - side]]
                with before(op):
                    if name_of(op) == "arith.subf":
                        operands[0 if side else 2] = arith.negf(operands[0 if side else 2])
                    replace(op, emit(LOOSE_FMA, op.result.type, *operands))
                product.operation.erase()
                break
