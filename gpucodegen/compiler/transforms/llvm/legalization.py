"""Legalisation for LLVM 22, whose AMDGPU back end aborts on vectors of i4: scalarise arithmetic on those.

    arith.muli %a, %b : vector<2xi4>   ->   vector.from_elements (%a[0] * %b[0]), (%a[1] * %b[1])

No GPU has such arithmetic, so scalars lose nothing.
"""

from mlir import ir

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.compiler.transforms.llvm.elements import scalarized


def scalarize_sub_byte_vectors(module: ir.Module) -> None:
    for op in ops_in(module.operation):
        is_elementwise = name_of(op).startswith(("arith.", "math.")) and len(op.operands) > 0
        if is_elementwise and any(_is_sub_byte_vector(value.type) for value in (*op.operands, *op.results)):
            with before(op):
                replace(op, *scalarized(op))


def _is_sub_byte_vector(value_type: ir.Type) -> bool:
    element = value_type.element_type if isinstance(value_type, ir.VectorType) else None
    return isinstance(element, ir.IntegerType) and 1 < element.width < 8
