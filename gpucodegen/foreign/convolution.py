"""The convolutions that StableHLO's own lowering leaves, which are most of those with dynamic sizes."""

from mlir import ir
from mlir.dialects import arith, tensor

from gpucodegen.foreign.indexing import (
    Values,
    as_result,
    entries,
    index,
    padded,
    reduced,
    sizes_of,
    window_count,
)
from gpucodegen.foreign.ops import resized


def convolution(op: ir.Operation) -> Values | None:
    """Of floats. Each layout lists its two dimensions that are not spatial, and then those that are."""
    element = op.result.type.element_type
    is_reversed = "window_reversal" in op.attributes and any(op.attributes["window_reversal"])
    if is_reversed or op.attributes["batch_group_count"].value > 1 or not isinstance(element, ir.FloatType):
        return None
    images, kernel, *edges = op.operands
    theirs, weights, ours = (list(op.attributes[f"{name}_layout"]) for name in ("input", "kernel", "output"))
    count, wide = len(ours) - 2, element if element.width >= 32 else ir.F32Type.get()
    strides, spacings, dilations = (
        list(map(index, op.attributes[name] if name in op.attributes else [1] * count))
        for name in ("window_strides", "lhs_dilation", "rhs_dilation")
    )
    fixed = list(map(index, op.attributes["padding"] if "padding" in op.attributes else [0, 0] * count))
    low, high = (entries(edges[0], side) if edges else fixed[side::2] for side in (0, 1))
    images = padded(
        images,
        arith.constant(images.type.element_type, 0.0),
        *(_placed(theirs, [index(n)] * 2 + each) for n, each in ((0, low), (0, high), (1, spacings))),
    )
    batch, _, *lengths = (sizes_of(images)[dim] for dim in theirs)
    features, channels, *window = (sizes_of(kernel)[dim] for dim in weights)
    per_group = arith.divui(features, index(op.attributes["feature_group_count"].value))

    def summed(point: Values, step: Values, totals: Values) -> Values:
        (image, feature, *corner), (*tap, channel) = (point[dim] for dim in ours), step
        where = map(arith.addi, map(arith.muli, corner, strides), map(arith.muli, tap, dilations))
        source = arith.addi(arith.muli(arith.divui(feature, per_group), channels), channel)
        pixel = tensor.extract(images, _placed(theirs, [image, source, *where]))
        weight = tensor.extract(kernel, _placed(weights, [feature, channel, *tap]))
        return [arith.addf(totals[0], arith.mulf(resized(pixel, wide), resized(weight, wide)))]

    sizes = _placed(ours, [batch, features, *map(window_count, lengths, window, dilations, strides)])
    (sums,) = reduced(sizes, [*window, channels], [arith.constant(wide, 0.0)], summed)
    return [as_result(resized(sums, element), op.result)]


def _placed(layout: list[int], values: Values) -> Values:
    return [values[layout.index(dim)] for dim in range(len(layout))]
