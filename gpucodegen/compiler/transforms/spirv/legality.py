"""Refusing what legalisation for SPIR-V cannot take, at the op that has it."""

from mlir import ir

from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.compiler.targets.vulkan.features import features_of
from gpucodegen.compiler.transforms.llvm.kernels import no_lowering
from gpucodegen.formats.target import Target

_CONTROL = ("scf.if", "scf.while", "scf.condition", "scf.yield")


def refuse_illegal_types(module: ir.Module, target: Target) -> None:
    """Stop at the first op that computes in f64, if the target has none."""
    if not features_of(target).float64 and (op := first_in_f64(module)):
        raise error_at(
            op, f"{target.name} has no f64; keep it out of the signature, and set demote_f64_to_f32"
        )


def refuse_illegal_ops(module: ir.Module) -> None:
    """Stop at the first op that no step has lowered, and none will."""
    for op in ops_in(module.operation):
        if not name_of(op).startswith(("spirv.", "func.", *_CONTROL)):
            raise no_lowering(op, "to SPIR-V")


def first_in_f64(module: ir.Module) -> ir.OpView | None:
    double, ops = ir.F64Type.get(), ops_in(module.operation)
    found = [op for op in ops if any(element_of(result.type) == double for result in op.results)]
    return min(found, key=lambda op: name_of(op) == "arith.constant", default=None)  # They have no line.
