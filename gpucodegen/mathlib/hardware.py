"""The GPUs' f32 approximations: the only place where the vendors differ.

All of them flush denormal operands and results to zero. docs/math.md lists their errors.
"""

from mlir import ir
from mlir.dialects import llvm

from gpucodegen.mathlib import coefficients, logarithm
from gpucodegen.mathlib.constants import LN2
from gpucodegen.mathlib.library import current_library
from gpucodegen.mathlib.primitives import clamp, fma, nearest_integer, polynomial, scale
from gpucodegen.mathlib.values import Float

_SATURATING_EXPONENT = 160

INTRINSICS = {
    "exp2": {"nvidia": "llvm.nvvm.ex2.approx.ftz.f32", "amd": "llvm.amdgcn.exp2.f32"},
    "log2": {"nvidia": "llvm.nvvm.lg2.approx.ftz.f", "amd": "llvm.amdgcn.log.f32"},
    "sqrt": {"nvidia": "llvm.nvvm.sqrt.approx.ftz.f", "amd": "llvm.amdgcn.sqrt.f32"},
    "rsqrt": {"nvidia": "llvm.nvvm.rsqrt.approx.ftz.f", "amd": "llvm.amdgcn.rsq.f32"},
    "reciprocal": {"nvidia": "llvm.nvvm.rcp.approx.ftz.f", "amd": "llvm.amdgcn.rcp.f32"},
}


def exp2(x: Float) -> Float:
    return _call("exp2", x)


def log2(x: Float) -> Float:
    """On NVIDIA the error near 1 is absolute, so this is only good for a first guess."""
    return _call("log2", x)


def sqrt(x: Float) -> Float:
    return _call("sqrt", x)


def rsqrt(x: Float) -> Float:
    return _call("rsqrt", x)


def reciprocal(x: Float) -> Float:
    return _call("reciprocal", x)


def _in_software(function: str, x: Float) -> Float:
    if function == "exp2":
        x = clamp(x, -_SATURATING_EXPONENT, _SATURATING_EXPONENT)
        whole, exponent = nearest_integer(x, 1)
        rest = (x - whole) * LN2
        return scale(1 + fma(rest * rest, polynomial(rest, coefficients.EXP), rest), exponent)
    if function == "log2":
        return logarithm.log2(x)
    return 1 / x.apply("math.sqrt") if function == "rsqrt" else _as_math_op(function, x)


def has_exp2() -> bool:
    return _WITHOUT_INTRINSICS.get(current_library().vendor) is not _in_software


def _as_math_op(function: str, x: Float) -> Float:
    return 1 / x if function == "reciprocal" else x.apply(f"math.{function}")


_WITHOUT_INTRINSICS = {"vulkan": _as_math_op, "cpu": _in_software}


def _call(function: str, x: Float) -> Float:
    vendor = current_library().vendor
    if vendor in _WITHOUT_INTRINSICS:
        return _WITHOUT_INTRINSICS[vendor](function, x)
    intrinsic = INTRINSICS[function][vendor]
    return Float(llvm.CallIntrinsicOp(x.type, intrinsic, [x.value], [], ir.DenseI32ArrayAttr.get([])).result)
