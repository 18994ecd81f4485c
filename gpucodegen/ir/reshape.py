"""Other views of a tensor: its elements in a row, and its slices."""

import math
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import tensor

from gpucodegen.ir.index_writer import IndexWriter
from gpucodegen.ir.types import static_shape, tensor_of
from gpucodegen.symbolic.index import Index
from gpucodegen.symbolic.shapes import Shape


def flattened(value: ir.Value) -> ir.Value:
    type_ = value.type
    size = math.prod(type_.shape) if type_.has_static_shape else ir.ShapedType.get_dynamic_size()
    flat = ir.RankedTensorType.get([size], type_.element_type)
    if type_.rank == 0:
        return tensor.expand_shape(flat, value, _groups(0), [], [1])
    return value if type_.rank == 1 else tensor.collapse_shape(flat, value, _groups(type_.rank))


def unflattened(flat: ir.Value, shape: Shape) -> ir.Value:
    type_ = tensor_of(shape, flat.type.element_type)
    if not shape:
        return tensor.collapse_shape(type_, flat, _groups(0))
    return tensor.expand_shape(
        type_, flat, _groups(len(shape)), IndexWriter().dynamic(shape), static_shape(shape)
    )


def sliced(whole: ir.Value, offsets: Sequence[Index], sizes: Sequence[Index]) -> ir.Value:
    write, type_ = IndexWriter(), tensor_of(tuple(sizes), whole.type.element_type)
    static = static_shape(tuple(offsets)), static_shape(tuple(sizes)), [1] * len(sizes)
    return tensor.extract_slice(type_, whole, write.dynamic(offsets), write.dynamic(sizes), [], *static)


def _groups(rank: int) -> ir.Attribute:
    return ir.Attribute.parse(str([list(range(rank))] if rank else []))
