"""Other views of a tensor: with fewer or more dimensions, and its slices."""

import math
from collections.abc import Container, Sequence
from itertools import accumulate

from mlir import ir
from mlir.dialects import tensor

from gpucodegen.compiler.ir.build import create
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.types import static_shape, tensor_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Shape


def flattened(value: ir.Value) -> ir.Value:
    if value.type.rank == 0:
        flat = ir.RankedTensorType.get([1], value.type.element_type)
        return tensor.expand_shape(flat, value, _attribute([]), [], [1])
    return collapsed(value, [value.type.rank])


def unflattened(flat: ir.Value, shape: Shape) -> ir.Value:
    if not shape:
        return tensor.collapse_shape(tensor_of(shape, flat.type.element_type), flat, _attribute([]))
    return expanded(flat, [len(shape)], shape)


def collapsed(value: ir.Value, lengths: Sequence[int]) -> ir.Value:
    """With each run of so many dimensions as one. It undoes `expanded`."""
    groups, sizes, unknown = _runs(lengths), value.type.shape, ir.ShapedType.get_dynamic_size()
    if (expansion := producer(value, "tensor.expand_shape")) and expansion.reassociation == _attribute(
        groups
    ):
        return expansion.src
    shape = [unknown if unknown in (run := [sizes[d] for d in each]) else math.prod(run) for each in groups]
    type_ = ir.RankedTensorType.get(shape, value.type.element_type)
    return value if max(lengths) == 1 else tensor.collapse_shape(type_, value, _attribute(groups))


def expanded(value: ir.Value, lengths: Sequence[int], shape: Shape) -> ir.Value:
    if max(lengths) == 1:
        return value
    type_, sizes = tensor_of(shape, value.type.element_type), IndexWriter().dynamic(shape)
    return tensor.expand_shape(type_, value, _attribute(_runs(lengths)), sizes, static_shape(shape))


def empty(shape: Shape, element: ir.Type) -> ir.Value:
    return create("tensor.empty", IndexWriter().dynamic(shape), tensor_of(shape, element))


def sliced(
    whole: ir.Value, offsets: Sequence[Index], sizes: Sequence[Index], dropped: Container[int] = ()
) -> ir.Value:
    """The `dropped` dimensions must have a size of 1."""
    shape = tuple(size for dim, size in enumerate(sizes) if dim not in dropped)
    write, type_ = IndexWriter(), tensor_of(shape, whole.type.element_type)
    static = static_shape(tuple(offsets)), static_shape(tuple(sizes)), [1] * len(sizes)
    return tensor.extract_slice(type_, whole, write.dynamic(offsets), write.dynamic(sizes), [], *static)


def _runs(lengths: Sequence[int]) -> list[list[int]]:
    return [list(range(end - length, end)) for end, length in zip(accumulate(lengths), lengths, strict=True)]


def _attribute(groups: list[list[int]]) -> ir.Attribute:
    return ir.Attribute.parse(str(groups))
