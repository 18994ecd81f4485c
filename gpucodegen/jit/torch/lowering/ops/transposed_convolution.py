"""Transposed convolutions as plain ones, which multiply no zeros between their inputs where that can be."""

import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from torch.utils._sympy.functions import FloorDiv

from gpucodegen.frameworks.phases import MOST_PHASES, Phase, phase_of
from gpucodegen.jit.torch.lowering.ops.views import flip
from gpucodegen.jit.torch.lowering.reshapes import inserted, padded, replaced, reshaped, sliced
from gpucodegen.jit.torch.lowering.scalars import INDEX, Scalar, fmod, scalar, select
from gpucodegen.jit.torch.lowering.sizes import Shape, Size, is_static, plain
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, filled, generated


@dataclass
class Transposed:
    out: Spec
    x: Tensor
    weight: Tensor
    groups: int
    strides: Shape
    padding: Shape
    dilations: Shape
    convolved: Callable[..., Tensor]  # Takes a shape, an image or None, filters, strides and dilations.

    def __post_init__(self) -> None:
        self._filters, self._window = _reversed(self.weight, self.groups), self.weight.shape[2:]
        self._ones = (1,) * len(self.strides)
        self._lows = [
            d * (n - 1) - p for n, d, p in zip(self._window, self.dilations, self.padding, strict=True)
        ]

    def result(self) -> Tensor:
        if not all(map(is_static, self._window)) or self.strides == self._ones:
            return self._with_zeros()
        if self.dilations == self._ones and not any(map(operator.mod, self._window, self.strides)):
            return self._as_channels()
        return self._by_phases() if math.prod(self.strides) <= MOST_PHASES else self._with_zeros()

    def _as_channels(self) -> Tensor:
        """Where all the phases have as many taps, they are the channels of one convolution."""
        (count, channels), rank, phases = self._filters.shape[:2], len(self.strides), math.prod(self.strides)
        taps = tuple(map(operator.floordiv, self._window, self.strides))
        split = reshaped(
            self._filters, (count, channels, *itertools.chain(*zip(taps, self.strides, strict=True)))
        )
        offsets, steps = (range(first, 2 + 2 * rank, 2) for first in (3, 2))
        filters = reshaped(
            flip(split, split, offsets).permuted([0, *offsets, 1, *steps]), (count * phases, channels, *taps)
        )
        sizes = self._strides_in(map(operator.add, self.out.shape[2:], self.padding))
        after = tuple(map(operator.sub, sizes, self.x.shape[2:]))
        image = padded(self.x, tuple(n - 1 for n in taps), after, 0)
        whole = self.convolved(
            (self.out.shape[0], count * phases, *sizes), image, filters, self._ones, self._ones
        )

        def shuffled(point: Sequence[Scalar]) -> Scalar:
            phase, places = self._phase_at(list(map(operator.add, point[2:], self.padding)))
            return whole.load([point[0], point[1] * phases + phase, *places])

        return generated(self.out, shuffled)

    def _by_phases(self) -> Tensor:
        sizes, parts = self._strides_in(self.out.shape[2:]), []
        for offsets in itertools.product(*map(range, self.strides)):
            phases = list(map(phase_of, offsets, self.strides, self._lows, self._window, self.dilations))
            filters, image = self._filters, None
            if all(each.taps for each in phases):
                for dim, each in enumerate(phases, 2):
                    filters = sliced(filters, dim, each.taps.start, len(each.taps), each.taps.step)
                after = tuple(map(Phase.after, phases, self.x.shape[2:], sizes))
                image = padded(self.x, tuple(each.before for each in phases), after, 0)
            dilations = tuple(each.dilation for each in phases)
            parts.append(self.convolved((*self.out.shape[:2], *sizes), image, filters, self._ones, dilations))

        def interleaved(point: Sequence[Scalar]) -> Scalar:
            phase, places = self._phase_at(point[2:])
            chosen, *others = (each.load([*point[:2], *places]) for each in parts)
            for number, each in enumerate(others, 1):
                chosen = select(phase.equals(number), each, chosen)
            return chosen

        return generated(self.out, interleaved)

    def _with_zeros(self) -> Tensor:
        x = self.x
        for dim, stride in enumerate(self.strides, 2):
            if stride != 1:
                shape = replaced(x.shape, dim, plain((x.shape[dim] - 1) * stride + 1))
                x = inserted(filled(Spec(shape, x.dtype), 0).tensor(), x, dim, 0, stride)
        after = tuple(
            new - old + p for new, old, p in zip(self.out.shape[2:], x.shape[2:], self.padding, strict=True)
        )
        image = padded(x, tuple(self._lows), after, 0)
        return self.convolved(self.out.shape, image, self._filters, self._ones, self.dilations)

    def _strides_in(self, sizes: Iterable[Size]) -> Shape:
        return tuple(plain(FloorDiv(size + n - 1, n)) for size, n in zip(sizes, self.strides, strict=True))

    def _phase_at(self, pixel: Sequence[Scalar]) -> tuple[Scalar, list[Scalar]]:
        """Its number, and the pixel's place in it."""
        number = scalar(0, INDEX)
        for index, stride in zip(pixel, self.strides, strict=True):
            number = number * stride + fmod(index, stride)
        return number, list(map(operator.floordiv, pixel, self.strides))


def _reversed(weight: Tensor, groups: int) -> Tensor:
    """The filters of the plain convolution that a transposed one amounts to."""
    channels, filters, *window = weight.shape
    weight = reshaped(
        flip(weight, weight, range(2, weight.rank)), (groups, channels // groups, filters, *window)
    )
    swapped = weight.permuted([0, 2, 1, *range(3, weight.rank)])
    return reshaped(swapped, (groups * filters, channels // groups, *window))
