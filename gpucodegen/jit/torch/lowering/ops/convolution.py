"""Convolutions of any rank, as a product with a sliding window."""

import operator
from collections.abc import Sequence
from typing import Any

from torch.utils._sympy.functions import FloorDiv

from gpucodegen.jit.torch.lowering.function import Unsupported
from gpucodegen.jit.torch.lowering.ops.elementwise import computed
from gpucodegen.jit.torch.lowering.ops.transposed_convolution import Transposed
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.reshapes import padded, reshaped
from gpucodegen.jit.torch.lowering.scalars import widened
from gpucodegen.jit.torch.lowering.sizes import Shape, Size, is_static, plain
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, contracted, filled, folded, loops


def per_axis(numbers: Sequence[Size] | int, rank: int) -> Shape:
    """One number may stand for all."""
    listed = (numbers,) if isinstance(numbers, int) else tuple(numbers)
    if not all(map(is_static, listed)):
        raise Unsupported("its window is dynamic")
    return listed * rank if len(listed) == 1 else listed


def sliding(places: Sequence[str], taps: Sequence[str], strides: Shape, dilations: Shape) -> list[str]:
    parts = zip(places, strides, taps, dilations, strict=True)
    return [f"{place} * {stride} + {tap} * {dilation}" for place, stride, tap, dilation in parts]


@lowers("convolution")
def convolution(
    out: Spec,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    strides: Shape,
    padding: Shape,
    dilations: Shape,
    is_transposed: bool,
    _: Shape,
    groups: int,
) -> Tensor:
    rank = x.rank - 2
    strides, padding, dilations = (per_axis(each, rank) for each in (strides, padding, dilations))
    (groups,) = per_axis([groups], 1)

    def convolved(
        shape: Shape, image: Tensor | None, filters: Tensor, strides: Shape, dilations: Shape
    ) -> Tensor:
        """With several results for each filter, if the shape has more channels."""
        wide, narrow = Spec(shape, widened(out.dtype)), Spec(shape, out.dtype)
        total = (
            _grouped(wide, image, filters, strides, dilations, groups) if image else filled(wide, 0).tensor()
        )
        if not bias:
            return total.to(out.dtype)
        each = bias.permuted([0, None]).expanded((out.shape[1], plain(FloorDiv(shape[1], out.shape[1]))))
        return computed(narrow, operator.add, total, reshaped(each, (shape[1], *[1] * rank)))

    if is_transposed:
        return Transposed(out, x, weight, groups, strides, padding, dilations, convolved).result()
    return convolved(out.shape, padded(x, padding, padding, 0), weight, strides, dilations)


@lowers("convolution_backward")
def backward(
    outs: Sequence[Any],
    upstream: Tensor,
    x: Tensor,
    weight: Tensor,
    _: Any,
    strides: Shape,
    padding: Shape,
    dilations: Shape,
    is_transposed: bool,
    extra: Shape,
    groups: int,
    *__: Any,
) -> list[Any]:
    strides, padding, dilations = (per_axis(each, x.rank - 2) for each in (strides, padding, dilations))
    (groups,) = per_axis([groups], 1)

    def of_image() -> Tensor:
        return convolution(
            outs[0], upstream, weight, None, strides, padding, dilations, not is_transposed, extra, groups
        )

    def of_filters() -> Tensor:
        results, image = (x, upstream) if is_transposed else (upstream, x)
        return _correlated(weight, results, padded(image, padding, padding, 0), strides, dilations, groups)

    def of_bias() -> Tensor:
        return folded(upstream, [0, *range(2, x.rank)], widened(x.dtype)).permuted([1])

    return [of_image, of_filters, of_bias]


def _correlated(
    weight: Spec, results: Tensor, image: Tensor, strides: Shape, dilations: Shape, groups: int
) -> Tensor:
    """For each tap: the sum over the batch and the places of a result times the pixel under that tap."""
    (filters, channels, *window), rank = weight.shape, weight.rank - 2
    results = reshaped(results, (results.shape[0], groups, filters // groups, *results.shape[2:]))
    image = reshaped(image, (image.shape[0], groups, channels, *image.shape[2:]))
    group, filter_, channel, *taps = loops(rank + 3)
    batch, *places = loops(2 * rank + 4)[rank + 3 :]
    total = contracted(
        Spec((groups, filters // groups, channels, *window), widened(weight.dtype)),
        (results, [batch, group, filter_, *places]),
        (image, [batch, group, channel, *sliding(places, taps, strides, dilations)]),
        (results.shape[0], *results.shape[3:]),
    )
    return reshaped(total, weight.shape)


def _grouped(out: Spec, x: Tensor, weight: Tensor, strides: Shape, dilations: Shape, groups: int) -> Tensor:
    rank, (filters, channels, *window) = x.rank - 2, weight.shape
    if groups == 1 or (channels == 1 and filters == groups):
        batch, filter_, *places = loops(out.rank)
        inner = loops(out.rank + rank + (groups == 1))[out.rank :]
        taps = inner[-rank:]
        point = [batch, inner[0] if groups == 1 else filter_, *sliding(places, taps, strides, dilations)]
        weights = weight, [filter_, inner[0] if groups == 1 else "0", *taps]
        return contracted(out, (x, point), weights, weight.shape[-len(inner) :])
    batch, group, filter_, *places = loops(out.rank + 1)
    channel, *taps = loops(out.rank + rank + 2)[out.rank + 1 :]
    x = reshaped(x, (x.shape[0], groups, channels, *x.shape[2:]))
    weight = reshaped(weight, (groups, filters // groups, channels, *window))
    total = contracted(
        Spec((out.shape[0], *weight.shape[:2], *out.shape[2:]), out.dtype),
        (x, [batch, group, channel, *sliding(places, taps, strides, dilations)]),
        (weight, [group, filter_, channel, *taps]),
        (channels, *window),
    )
    return reshaped(total, out.shape)
