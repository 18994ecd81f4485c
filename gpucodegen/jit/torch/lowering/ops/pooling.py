"""Max and average pooling."""

import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

import torch

from gpucodegen.jit.torch.lowering.ops.convolution import per_axis, sliding
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.reshapes import padded
from gpucodegen.jit.torch.lowering.scalars import Operand, Scalar, limits, maximum, minimum, select, widened
from gpucodegen.jit.torch.lowering.sizes import Shape
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, filled, generic, loops, mapped, position


class _Windows:
    """Over the last `rank` dimensions."""

    def __init__(
        self, rank: int, x: Tensor, sizes: Shape, strides: Shape, padding: Shape, dilations: Any
    ) -> None:
        self.sizes, self.strides, self.padding, self.dilations = (
            per_axis(each, rank) for each in (sizes, strides or sizes, padding, dilations)
        )
        self.image, self._x, self._rank = x.shape[-rank:], x, rank

    def fold(
        self,
        out: Spec,
        start: Operand,
        filler: Operand,
        rounds_up: bool,
        body: Callable[..., Scalar],
        *more: Tensor,
    ) -> Tensor:
        """`body` takes an element of the window, one of each of `more`, and the running value."""
        high = tuple(p + (s - 1) * rounds_up for p, s in zip(self.padding, self.strides, strict=True))
        names, first = loops(out.rank + self._rank), out.rank - self._rank
        window = sliding(names[first : out.rank], names[out.rank :], self.strides, self.dilations)
        reads = [(padded(self._x, self.padding, high, filler), names[:first] + window)]
        reads += [(each, names[: out.rank]) for each in more]
        return generic(reads, [filled(out, start)], body, self.sizes)[0]

    def spread(self, out: Spec, upstream: Tensor, counts: Callable[..., Scalar]) -> Tensor:
        """For each pixel, a sum over the windows that reach it, which needs no scatter.

        `counts` takes the pixel, its offsets in a window and that window's place.
        """
        first, wide = out.rank - self._rank, widened(out.dtype)
        axes = list(zip(self.sizes, self.strides, self.padding, self.dilations, strict=True))

        def body(total: Scalar) -> Scalar:
            point, places, offsets, tests = list(map(position, range(out.rank))), [], [], []
            for axis, (_, stride, padding, _) in enumerate(axes):
                place = (point[first + axis] + padding) // stride - position(out.rank + axis)
                places.append(minimum(maximum(place, 0), upstream.shape[first + axis] - 1))
                offsets.append(point[first + axis] + padding - place * stride)
                tests.append(place.equals(places[-1]))
            window = [*point[:first], *places]
            is_counted = reduce(operator.and_, tests, counts(point[first:], offsets, window))
            return total + select(is_counted, upstream.load(window).to(wide), 0)

        reach = tuple((size - 1) * dilation // stride + 1 for size, stride, _, dilation in axes)
        return generic([], [filled(Spec(out.shape, wide), 0)], body, reach)[0]

    def flat(self, pixel: Sequence[Scalar]) -> Scalar:
        place = pixel[0]
        for index, size in zip(pixel[1:], self.image[1:], strict=True):
            place = place * size + index
        return place.to(torch.int64)

    def averaged(
        self, out: Spec, totals: Tensor, rounds_up: bool, counts_padding: bool, divisor: int | None
    ) -> Tensor:
        if not rounds_up and (counts_padding or not any(self.padding)):
            divisor = divisor or math.prod(self.sizes)

        def length(axis: int) -> Scalar:
            start, margin = self.start(axis), self.padding[axis] * counts_padding
            return minimum(start + self.sizes[axis], self.image[axis] + margin) - maximum(start, -margin)

        return mapped(
            out,
            lambda total: total / (divisor or reduce(operator.mul, map(length, range(self._rank)))),
            totals,
        )

    def start(self, axis: int) -> Operand:
        """Where the window at hand starts in the image."""
        return position(self._x.rank - self._rank + axis) * self.strides[axis] - self.padding[axis]


def _max_pool(
    rank: int,
    outs: Sequence[Spec],
    x: Tensor,
    sizes: Shape,
    strides: Shape = (),
    padding: Shape = (0,),
    dilations: Shape = (1,),
    rounds_up: bool = False,
) -> list[Any]:
    windows, wide = _Windows(rank, x, sizes, strides, padding, dilations), widened(x.dtype)
    lowest, never = limits(x.dtype)[0], limits(torch.int64)[1]
    greatest = windows.fold(
        Spec(outs[0].shape, wide), lowest, lowest, rounds_up, lambda x, best: maximum(best, x)
    )

    def earlier(element: Scalar, best: Scalar, key: Scalar) -> Scalar:
        """The first that is greatest, or else the last NaN, whose place counts as negative."""
        point = [windows.start(n) + position(x.rank + n) * windows.dilations[n] for n in range(rank)]
        inside = reduce(
            operator.and_, ((i >= 0) & (i < n) for i, n in zip(point, windows.image, strict=True))
        )
        place, element = windows.flat(point), element.to(wide)
        return minimum(
            key, select(element.is_nan(), ~place, select(inside & element.equals(best), place, never))
        )

    def places() -> Tensor:
        keys = windows.fold(outs[1], never, lowest, rounds_up, earlier, greatest)
        return mapped(keys, lambda key: select(key < 0, ~key, key), keys)

    return [greatest, places]


def _average_pool(
    rank: int,
    out: Spec,
    x: Tensor,
    sizes: Shape,
    strides: Shape = (),
    padding: Shape = (0,),
    rounds_up: bool = False,
    counts_padding: bool = True,
    divisor: int | None = None,
) -> Tensor:
    windows = _Windows(rank, x, sizes, strides, padding, 1)
    totals = windows.fold(Spec(out.shape, widened(out.dtype)), 0, 0, rounds_up, lambda x, total: total + x)
    return windows.averaged(out, totals, rounds_up, counts_padding, divisor)


def _max_pool_backward(
    rank: int,
    out: Spec,
    upstream: Tensor,
    x: Tensor,
    sizes: Shape,
    strides: Shape,
    padding: Shape,
    dilations: Shape,
    _: bool,
    places: Tensor,
) -> Tensor:
    windows = _Windows(rank, x, sizes, strides, padding, dilations)
    return windows.spread(out, upstream, lambda pixel, _, at: places.load(at).equals(windows.flat(pixel)))


def _average_pool_backward(
    rank: int,
    out: Spec,
    upstream: Tensor,
    x: Tensor,
    sizes: Shape,
    strides: Shape,
    padding: Shape,
    *settings: Any,
) -> Tensor:
    windows, wide = _Windows(rank, x, sizes, strides, padding, 1), upstream.to(widened(out.dtype))

    def is_inside(_: Any, offsets: Sequence[Scalar], __: Any) -> Scalar:
        return reduce(Scalar.__and__, map(Scalar.__lt__, offsets, windows.sizes))

    return windows.spread(out, windows.averaged(wide, wide, *settings), is_inside)


for _rank in (2, 3):
    lowers(f"max_pool{_rank}d_with_indices")(partial(_max_pool, _rank))
    lowers(f"avg_pool{_rank}d")(partial(_average_pool, _rank))
    lowers(f"max_pool{_rank}d_with_indices_backward")(partial(_max_pool_backward, _rank))
    lowers(f"avg_pool{_rank}d_backward")(partial(_average_pool_backward, _rank))
