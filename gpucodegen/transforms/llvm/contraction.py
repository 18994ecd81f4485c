"""The one liberty taken with floating point: a multiply and an add may become an FMA."""

from mlir import ir

from gpucodegen.ir.walk import ops_in
from gpucodegen.model.stage import Job


def allow_fused_multiply_add(kernel: ir.OpView, job: Job) -> None:
    """Comes before math expansion, whose error bounds count on each rounding as it is written."""
    if not job.options.fuse_multiply_add:
        return
    for op in ops_in(kernel, "arith.mulf", "arith.addf", "arith.subf"):
        if op.fastmath == ir.Attribute.parse("#arith.fastmath<none>"):
            op.fastmath = ir.Attribute.parse("#arith.fastmath<contract>")
