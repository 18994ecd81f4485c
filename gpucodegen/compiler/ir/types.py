"""Element types and shaped types."""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.symbolic.index import Index

WORKGROUP_MEMORY = "#gpu.address_space<workgroup>"


def integer(width: int) -> ir.Type:
    return ir.IntegerType.get_signless(width)


def element_of(type_: ir.Type) -> ir.Type:
    return type_.element_type if isinstance(type_, ir.ShapedType) else type_


def bits_of(type_: ir.Type) -> int:
    element = element_of(type_)
    return 64 if isinstance(element, ir.IndexType) else int(element.width)


def bytes_of(type_: ir.Type) -> int:
    """Of one element."""
    return -(-bits_of(type_) // 8)


def is_float(type_: ir.Type) -> bool:
    return isinstance(element_of(type_), ir.FloatType)


def is_index(type_: ir.Type) -> bool:
    return isinstance(element_of(type_), ir.IndexType)


def is_boolean(type_: ir.Type) -> bool:
    return not is_float(type_) and bits_of(type_) == 1


def is_half(type_: ir.Type) -> bool:
    return isinstance(element_of(type_), ir.F16Type | ir.BF16Type)


def is_float8(type_: ir.Type) -> bool:
    return is_float(type_) and bits_of(type_) == 8


def is_vector(type_: ir.Type) -> bool:
    return isinstance(type_, ir.VectorType)


def is_shared(type_: ir.Type) -> bool:
    return isinstance(type_, ir.MemRefType) and str(type_.memory_space) == WORKGROUP_MEMORY


def static_shape(shape: Sequence[Index]) -> list[int]:
    return [ir.ShapedType.get_dynamic_size() if size.constant is None else size.constant for size in shape]


def tensor_of(shape: Sequence[Index], element: ir.Type) -> ir.Type:
    return ir.RankedTensorType.get(static_shape(shape), element)


def vector_of(shape: Sequence[int], element: ir.Type) -> ir.Type:
    """With no dimensions, the scalar itself."""
    return ir.VectorType.get(list(shape), element) if shape else element


def shaped_like(model: ir.Type, element: ir.Type) -> ir.Type:
    """A vector or a scalar, as `model` is."""
    return vector_of(model.shape if isinstance(model, ir.VectorType) else [], element)
