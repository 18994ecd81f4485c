"""Keeping subnormal f16 and bf16 numbers on gfx90a, whose 16-bit MFMA takes them as zero.

Its f32 MFMA does not, and has the same layout of results. A lane gives that one element in place of four:

    %d = mfma 16x16x16 %a * %b + %c    ->    %c1 = mfma 16x16x4 (extf %a[0]) * (extf %b[0]) + %c
                                             ...
                                             %d = mfma 16x16x4 (extf %a[3]) * (extf %b[3]) + %c3
"""

from mlir import ir
from mlir.dialects import amdgpu, arith, vector

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.types import element_of, is_half
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.formats.stage import Job


def widen_flushing_mfma(kernel: ir.OpView, job: Job) -> None:
    if job.options.allow_subnormal_flush or not job.target.flushes_half_subnormals:
        return
    for op in ops_in(kernel, "amdgpu.mfma"):
        *factors, total = op.operands
        if is_half(element_of(factors[0].type)):
            count = factors[0].type.shape[0]
            with before(op):
                for k in range(count):
                    wide = (arith.extf(ir.F32Type.get(), vector.extract(each, [], [k])) for each in factors)
                    total = amdgpu.mfma(op.m.value, op.n.value, op.k.value // count, *wide, total)
            replace(op, total)
