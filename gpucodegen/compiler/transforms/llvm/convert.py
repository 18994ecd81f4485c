"""Upstream's conversions to the llvm dialect, and the checks on either side of them."""

from mlir import ir

from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.targets.lowering import Lowering

# Both back ends lower these exactly. Given any other they approximate, call a library or exit.
NATIVE_MATH = {
    f"math.{name}"
    for family in (
        ("absf", "copysign", "sqrt", "fma"),
        ("floor", "ceil", "trunc", "round", "roundeven"),
        ("isnan", "isfinite"),
        ("absi", "ctlz", "cttz", "ctpop"),
    )
    for name in family
}


def convert_to_llvm(module: ir.Module, lowering: Lowering) -> None:
    for op in ops_in(module.operation):
        name = name_of(op)
        if name == "arith.remf" or (name.startswith("math.") and name not in NATIVE_MATH):
            raise _unsupported(op)
    run_passes(
        module.operation,
        *lowering.passes,
        "convert-vector-to-llvm",
        "convert-scf-to-cf",
        "convert-math-to-llvm",
        "convert-arith-to-llvm",
        "convert-index-to-llvm",
        "convert-ub-to-llvm",
        "convert-func-to-llvm",
        "convert-cf-to-llvm",
        "reconcile-unrealized-casts",
        "cse",
    )
    left = [op for op in ops_in(module.operation) if _dialect_of(op) not in ("llvm", lowering.dialect)]
    if left:
        # Casts are left only around an op that was not converted, which is the one to name.
        raise _unsupported(min(left, key=lambda op: _dialect_of(op) == "builtin"))


def _dialect_of(op: ir.OpView) -> str:
    return name_of(op).partition(".")[0]


def _unsupported(op: ir.OpView) -> Exception:
    types = ", ".join(dict.fromkeys(str(value.type) for value in (*op.operands, *op.results)))
    what = f"{name_of(op)} on {types}" if types else name_of(op)
    return error_at(op, f"{what} has no lowering for this target; write it in terms of other ops")
