"""Valid ops that a back end of LLVM 22 aborts on, rewritten into ones that it takes."""

from mlir import ir
from mlir.dialects import vector

from gpucodegen.compiler.ir.walk import name_of, ops_in, replace


def unroll_sub_byte_vectors(module: ir.Module) -> None:
    """AMDGPU aborts on arithmetic over vectors of i4. No GPU has any, so scalars lose nothing."""
    for op in ops_in(module.operation):
        is_elementwise = name_of(op).startswith(("arith.", "math.")) and len(op.operands) > 0
        if is_elementwise and any(_is_sub_byte_vector(value.type) for value in (*op.operands, *op.results)):
            with ir.InsertionPoint(op), op.location:
                replace(op, *_unrolled(op))


def _is_sub_byte_vector(value_type: ir.Type) -> bool:
    element = value_type.element_type if isinstance(value_type, ir.VectorType) else None
    return isinstance(element, ir.IntegerType) and 1 < element.width < 8


def _unrolled(op: ir.OpView) -> list[ir.Value]:
    (length,) = op.results[0].type.shape
    columns = [
        vector.ToElementsOp(value).results if isinstance(value.type, ir.VectorType) else [value] * length
        for value in op.operands
    ]
    types = [result.type.element_type for result in op.results]
    settings = {name: op.attributes[name] for name in op.attributes}
    scalars = [ir.Operation.create(name_of(op), types, row, settings) for row in zip(*columns, strict=True)]
    return [
        vector.from_elements(result.type, [scalar.results[position] for scalar in scalars])
        for position, result in enumerate(op.results)
    ]
