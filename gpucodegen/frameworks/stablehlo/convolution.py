"""Convolutions of any layout. A layout lists its two dimensions that are not spatial, then those that are.

Groups get a dimension of their own, in front of the features or the batch that they divide.
"""

import itertools
import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import TypeVar

from mlir import ir
from mlir.dialects import arith

from gpucodegen.frameworks.builders.indices import (
    Index,
    Indices,
    element_at,
    entries,
    indices,
    size_of,
    window_count,
)
from gpucodegen.frameworks.builders.ops import Values, constant, signless, without_sign
from gpucodegen.frameworks.builders.tensors import generated, loops, merged, padded, sliced, split
from gpucodegen.frameworks.phases import MOST_PHASES, phase_of
from gpucodegen.frameworks.stablehlo.contractions import SumOfProducts
from gpucodegen.frameworks.stablehlo.movements import flipped, listed

_T = TypeVar("_T")
Steps = list[list[int]]  # The strides and the dilations.


def convolution(op: ir.Operation) -> Values:
    weights, steps = _layouts(op)[1], _steps(op)
    backwards = [weights[2 + n] for n, is_reversed in enumerate(listed(op, "window_reversal")) if is_reversed]
    kernel = flipped(without_sign(op.operands[1]), backwards)
    is_transposed = 1 < math.prod(listed(op, "lhs_dilation")) <= MOST_PHASES and set(steps[0]) == {1}
    is_static = len(op.operands) == 2 and all(
        each.type.has_static_shape for each in (*op.operands, op.result)
    )
    if is_transposed and is_static and all(0 not in each.type.shape for each in (*op.operands, op.result)):
        return [_by_phases(op, kernel)]
    return [_convolved(op, _padded_images(op), kernel, steps)]


def _convolved(op: ir.Operation, images: ir.Value, kernel: ir.Value, steps: Steps) -> ir.Value:
    theirs, weights, ours = _layouts(op)
    lengths, window = (
        [size_of(images, dim) for dim in theirs[2:]],
        [size_of(kernel, dim) for dim in weights[2:]],
    )
    strides, dilations = map(indices, steps)
    batch = size_of(images, theirs[0]) // _groups(op, "batch")
    places = map(window_count, lengths, window, dilations, strides)
    sizes = _placed(ours, [batch, size_of(kernel, weights[0]), *places])
    return _named(op, images, kernel, sizes, steps) or _generic(op, images, kernel, sizes, steps)


def _by_phases(op: ir.Operation, kernel: ir.Value) -> ir.Value:
    """As in XLA, nothing multiplies the zeros between the images' elements."""
    (theirs, weights, ours), (ones, dilations) = _layouts(op), _steps(op)
    images, strides, shape = without_sign(op.operands[0]), listed(op, "lhs_dilation"), op.result.type.shape
    lows, window = (
        listed(op, "padding", [0, 0] * len(ones))[::2],
        [kernel.type.shape[dim] for dim in weights[2:]],
    )
    lengths = [
        (images.type.shape[a], -(-shape[b] // n))
        for a, b, n in zip(theirs[2:], ours[2:], strides, strict=True)
    ]

    def spatial(layout: list[int], numbers: Iterable[int], *others: int) -> Indices:
        return indices(_placed(layout, [*others, *numbers]))

    parts = {}
    for offsets in itertools.product(*map(range, strides)):
        phases = list(map(phase_of, offsets, strides, lows, window, dilations))
        if all(each.taps for each in phases):
            starts, counts, steps = zip(
                *((p.taps.start, len(p.taps), p.taps.step) for p in phases), strict=True
            )
            features = (kernel.type.shape[dim] for dim in weights[:2])
            taps = (
                spatial(weights, starts, 0, 0),
                spatial(weights, counts, *features),
                spatial(weights, steps, 1, 1),
            )
            before, after = (
                (p.before for p in phases),
                (p.after(*n) for p, n in zip(phases, lengths, strict=True)),
            )
            edges = spatial(theirs, before, 0, 0), spatial(theirs, after, 0, 0), spatial(theirs, ones, 1, 1)
            image = padded(images, constant(0, images.type.element_type), *edges)
            parts[offsets] = _convolved(
                op, image, sliced(kernel, *taps), [ones, [p.dilation for p in phases]]
            )

    def interleaved(point: Indices) -> ir.Value:
        places = [point[dim] // stride for dim, stride in zip(ours[2:], strides, strict=True)]
        rests = [point[dim] - at * stride for dim, at, stride in zip(ours[2:], places, strides, strict=True)]
        inner, chosen = _placed(ours, [point[ours[0]], point[ours[1]], *places]), constant(0, element)
        for offsets, part in parts.items():
            is_its = reduce(
                arith.andi, (rest.compare("eq", n) for rest, n in zip(rests, offsets, strict=True))
            )
            chosen = arith.select(is_its, element_at(part, inner), chosen)
        return chosen

    element = signless(op.result.type.element_type)
    return generated(indices(shape), element, interleaved)


def _layouts(op: ir.Operation) -> list[list[int]]:
    return [listed(op, f"{name}_layout") for name in ("input", "kernel", "output")]


def _steps(op: ir.Operation) -> Steps:
    return [listed(op, name, [1] * (op.result.type.rank - 2)) for name in ("window_strides", "rhs_dilation")]


def _groups(op: ir.Operation, of: str) -> int:
    return int(op.attributes[f"{of}_group_count"].value)


def _named(
    op: ir.Operation, images: ir.Value, kernel: ir.Value, sizes: Indices, steps: Steps
) -> ir.Value | None:
    """With channels last and images of a static size: one group, or one for each channel."""
    count, groups, (strides, dilations) = len(sizes) - 2, _groups(op, "feature"), steps
    pixels = [0, count + 1, *range(1, count + 1)]
    if _layouts(op) != [pixels, [count + 1, count, *range(count)], pixels] or _groups(op, "batch") > 1:
        return None
    if count > 3 or len(op.operands) > 2 or not all(size.static for size in sizes[1:-1]):
        return None
    name, inputs = f"conv_{count}d_n{'dhw'[3 - count :]}c_{'dhw'[3 - count :]}c", [images, kernel]
    if groups == 1 and not count:
        return SumOfProducts(op, sizes).named("matmul", inputs)
    if groups == 1:
        return SumOfProducts(op, sizes).named(f"{name}f", inputs, strides=strides, dilations=dilations)
    if not count or groups != images.type.shape[-1] or not all(size.static for size in sizes):
        return None
    name, inputs[1], multiplier = f"depthwise_{name}", merged(kernel, count), sizes[-1] // groups
    if multiplier.static == 1:
        return SumOfProducts(op, sizes).named(name, inputs, strides=strides, dilations=dilations)
    inputs[1], sums = (
        split(inputs[1], count, groups),
        SumOfProducts(op, [*sizes[:-1], Index(groups), multiplier]),
    )
    return merged(sums.named(f"{name}m", inputs, strides=strides, dilations=dilations), count + 1)


def _generic(
    op: ir.Operation, images: ir.Value, kernel: ir.Value, sizes: list[Index], steps: Steps
) -> ir.Value:
    theirs, weights, ours = _layouts(op)
    groups = _groups(op, "feature") * _groups(op, "batch")
    point = loops(len(sizes) + (groups > 1))
    channel, *taps = loops(len(sizes) - 1, len(point))
    group = point.pop(ours[1]) if groups > 1 else None
    image, feature, *corner = (point[dim] for dim in ours)
    pixel = [at * stride + tap * step for at, tap, stride, step in zip(corner, taps, *steps, strict=True)]
    in_images, in_kernel = (
        _placed(theirs, [image, channel, *pixel]),
        _placed(weights, [feature, channel, *taps]),
    )
    if groups > 1:
        divided = theirs[0] if _groups(op, "batch") > 1 else theirs[1]
        images, kernel = split(images, divided, groups), split(kernel, weights[0], groups)
        in_images.insert(divided, group)
        in_kernel.insert(weights[0], group)
        sizes = [*sizes[: ours[1]], Index(groups), sizes[ours[1]] // groups, *sizes[ours[1] + 1 :]]
    sums = SumOfProducts(op, sizes).generic([(images, in_images), (kernel, in_kernel)], 1 + len(taps))
    return merged(sums, ours[1]) if groups > 1 else sums


def _padded_images(op: ir.Operation) -> ir.Value:
    images, layout = without_sign(op.operands[0]), listed(op, "input_layout")
    count = len(layout) - 2
    if len(op.operands) > 2:
        low, high = entries(op.operands[2], 0), entries(op.operands[2], 1)
    else:
        edges = indices(listed(op, "padding", [0, 0] * count))
        low, high = edges[::2], edges[1::2]
    steps = indices(listed(op, "lhs_dilation", [1] * count))
    lists = (_placed(layout, [Index(idle)] * 2 + each) for idle, each in ((0, low), (0, high), (1, steps)))
    return padded(images, constant(0, images.type.element_type), *lists)


def _placed(layout: list[int], values: Sequence[_T]) -> list[_T]:
    return [values[layout.index(dim)] for dim in range(len(layout))]
