"""Legalisation for LLVM 22, whose AMDGPU back end aborts on vectors of i4: scalarise arithmetic on those.

    arith.muli %a, %b : vector<2xi4>   ->   vector.from_elements (%a[0] * %b[0]), (%a[1] * %b[1])

No GPU has such arithmetic, so scalars lose nothing. But a byte that is cut to i4 only to be widened again is
shifted instead, or LLVM would load its vector in small pieces.
"""

from functools import cache

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before, constant
from gpucodegen.compiler.ir.types import bits_of
from gpucodegen.compiler.ir.walk import name_of, operations_in, ops_in, producer, replace
from gpucodegen.compiler.transforms.llvm.elements import scalarized

_WIDENINGS = {
    "arith.sitofp": arith.shrsi,
    "arith.extsi": arith.shrsi,
    "arith.uitofp": arith.shrui,
    "arith.extui": arith.shrui,
}


def scalarize_sub_byte_vectors(module: ir.Module) -> None:
    is_sub_byte = cache(_is_sub_byte_vector)
    for op in ops_in(module.operation, *_WIDENINGS):
        cut = producer(op.operands[0], "arith.trunci")
        if (
            cut
            and is_sub_byte(cut.result.type)
            and bits_of(cut.operands[0].type) == 8 < bits_of(op.result.type)
        ):
            with before(op):
                spare = constant(cut.operands[0].type, 8 - bits_of(cut.result.type))
                op.operands[0] = _WIDENINGS[name_of(op)](arith.shli(cut.operands[0], spare), spare)
    for op in operations_in(module.operation):
        is_elementwise = op.name.startswith(("arith.", "math.")) and (operands := op.operands)
        # Any other operand has the type of one of these.
        if is_elementwise and (is_sub_byte(operands[-1].type) or is_sub_byte(op.results[0].type)):
            with before(op):
                replace(op, *scalarized(op))


def _is_sub_byte_vector(value_type: ir.Type) -> bool:
    element = value_type.element_type if isinstance(value_type, ir.VectorType) else None
    return isinstance(element, ir.IntegerType) and 1 < element.width < 8
