"""The GPUs' f32 approximations: the only place where the vendors differ.

All of them flush denormal operands and results to zero. docs/reference/input.md lists their errors.
"""

from mlir import ir
from mlir.dialects import llvm

from gpucodegen.compiler.mathlib.functions import software
from gpucodegen.compiler.mathlib.library import current_library
from gpucodegen.compiler.mathlib.values import Float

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


def has_exp2() -> bool:
    return current_library().traits.processor == "gpu"


def _call(function: str, x: Float) -> Float:
    library = current_library()
    if library.traits.processor == "cpu":
        return software.approximate(function, x)
    if not library.traits.uses_llvm:  # The driver makes the same approximation of the math op.
        return 1 / x if function == "reciprocal" else x.apply(f"math.{function}")
    intrinsic = INTRINSICS[function][library.vendor]
    return Float(llvm.CallIntrinsicOp(x.type, intrinsic, [x.value], [], ir.DenseI32ArrayAttr.get([])).result)
