"""Convolutions of any rank, as a product with a sliding window."""

import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

from torch.utils._sympy.functions import FloorDiv

from gpucodegen.frameworks.phases import phase_of
from gpucodegen.jit.torch.lowering.function import Unsupported
from gpucodegen.jit.torch.lowering.ops.elementwise import computed
from gpucodegen.jit.torch.lowering.ops.views import flip
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.reshapes import padded, reshaped, sliced
from gpucodegen.jit.torch.lowering.scalars import INDEX, Scalar, fmod, scalar, select, widened
from gpucodegen.jit.torch.lowering.sizes import Shape, Size, is_static, plain
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, contracted, filled, folded, generated, loops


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
        wide, narrow = Spec(shape, widened(out.dtype)), Spec(shape, out.dtype)
        total = (
            _grouped(wide, image, filters, strides, dilations, groups) if image else filled(wide, 0).tensor()
        )
        return (
            computed(narrow, operator.add, total, bias.permuted([0, *[None] * rank]))
            if bias
            else total.to(out.dtype)
        )

    if is_transposed:
        return _by_phases(out, x, _reversed(weight, groups), strides, padding, dilations, convolved)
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


def _by_phases(
    out: Spec,
    x: Tensor,
    weight: Tensor,
    strides: Shape,
    padding: Shape,
    dilations: Shape,
    convolved: Callable[..., Tensor],
) -> Tensor:
    """A transposed convolution, with only the real products."""
    window = per_axis(weight.shape[2:], x.rank - 2)
    sizes = [
        plain(FloorDiv(size + stride - 1, stride))
        for size, stride in zip(out.shape[2:], strides, strict=True)
    ]
    lows = [d * (taps - 1) - p for taps, d, p in zip(window, dilations, padding, strict=True)]
    shape, ones, whole = (*out.shape[:2], *sizes), (1,) * len(sizes), []
    for offsets in itertools.product(*map(range, strides)):
        phases = list(map(phase_of, offsets, strides, lows, window, dilations))
        if not all(each.taps for each in phases):
            whole.append(convolved(shape, None, weight, ones, ones))
            continue
        filters = weight
        for dim, each in enumerate(phases, 2):
            filters = sliced(filters, dim, each.taps.start, len(each.taps), each.taps.step)
        after = tuple(each.after(old, new) for each, old, new in zip(phases, x.shape[2:], sizes, strict=True))
        image = padded(x, tuple(each.before for each in phases), after, 0)
        whole.append(convolved(shape, image, filters, ones, tuple(each.dilation for each in phases)))

    def interleaved(point: Sequence[Scalar]) -> Scalar:
        inner = [*point[:2], *(index // stride for index, stride in zip(point[2:], strides, strict=True))]
        number = scalar(0, INDEX)
        for index, stride in zip(point[2:], strides, strict=True):
            number = number * stride + fmod(index, stride)
        chosen = whole[0].load(inner)
        for place, each in enumerate(whole[1:], 1):
            chosen = select(number.equals(place), each.load(inner), chosen)
        return chosen

    return generated(out, interleaved) if whole[1:] else whole[0]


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


def _reversed(weight: Tensor, groups: int) -> Tensor:
    """The filters of the plain convolution that a transposed one amounts to."""
    channels, filters, *window = weight.shape
    weight = reshaped(
        flip(weight, weight, range(2, weight.rank)), (groups, channels // groups, filters, *window)
    )
    swapped = weight.permuted([0, 2, 1, *range(3, weight.rank)])
    return reshaped(swapped, (groups * filters, channels // groups, *window))
