"""Lowering a CPU's masked loads and stores, gathers and scatters, once their buffers are pointers.

vector.maskedload %x[%i], %mask, %other   ->   llvm.intr.masked.load (getelementptr %x[%i]), %mask, %other
"""

from mlir import ir
from mlir.dialects import llvm

from gpucodegen.compiler.ir.build import before, create
from gpucodegen.compiler.ir.types import bytes_of, element_of
from gpucodegen.compiler.ir.walk import ops_in, replace
from gpucodegen.compiler.transforms.llvm.pointers import cast, element_pointer, stored_type

_DYNAMIC = -(2**31)  # Among the constant indices of a getelementptr, the mark of one that is an operand.
MASKED = {"vector.maskedload", "vector.maskedstore", "vector.gather", "vector.scatter"}


def lower_masked_accesses(kernel: ir.OpView) -> None:
    for op in ops_in(kernel, *MASKED):
        base, start, *offsets, mask, data = op.operands  # For a load, `data` is what masked lanes get.
        stored = stored_type(data.type)
        with before(op):
            # A lane that is masked off may be outside the buffer.
            place = element_pointer(base, start, element_of(stored), is_accessed=False)
            if offsets:
                place = _pointers(place, cast(offsets[0], stored_type(offsets[0].type)), element_of(stored))
            data, alignment = cast(data, stored), bytes_of(stored)
            if not op.results:
                store = llvm.intr_masked_scatter if offsets else llvm.intr_masked_store
                store(data, place, mask, alignment)
                replace(op)
                continue
            if offsets:
                loaded = llvm.intr_masked_gather(stored, place, mask, [data], alignment)
            else:
                loaded = llvm.intr_masked_load(stored, place, mask, alignment, pass_thru=data)
            replace(op, cast(loaded, op.result.type))


def _pointers(base: ir.Value, offsets: ir.Value, element: ir.Type) -> ir.Value:
    type_, indices = ir.VectorType.get(offsets.type.shape, base.type), ir.DenseI32ArrayAttr.get([_DYNAMIC])
    settings = {"elem_type": ir.TypeAttr.get(element), "rawConstantIndices": indices}
    return create("llvm.getelementptr", [base, offsets], type_, **settings)
