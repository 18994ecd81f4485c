"""Convolutions and pooling, with strides, dilations and padding."""

from collections.abc import Mapping
from dataclasses import replace

from fuzz.builder import Builder
from fuzz.steps.contractions import sum_of_products, sum_type
from fuzz.steps.slices import padded
from fuzz.values import Dim, Value, count, require, typed

# The axes of the image, the window and the result. The spatial ones are d, h and w.
_CONVOLUTIONS = {
    "conv_1d": ("w", "w", "w"),
    "conv_2d": ("hw", "hw", "hw"),
    "conv_1d_nwc_wcf": ("nwc", "wcf", "nwf"),
    "conv_1d_ncw_fcw": ("ncw", "fcw", "nfw"),
    "depthwise_conv_1d_nwc_wc": ("nwc", "wc", "nwc"),
    "conv_2d_nhwc_hwcf": ("nhwc", "hwcf", "nhwf"),
    "conv_2d_nhwc_fhwc": ("nhwc", "fhwc", "nhwf"),
    "conv_2d_nchw_fchw": ("nchw", "fchw", "nfhw"),
    "depthwise_conv_2d_nhwc_hwc": ("nhwc", "hwc", "nhwc"),
    "depthwise_conv_2d_nchw_chw": ("nchw", "chw", "nchw"),
    "conv_2d_ngchw_gfchw": ("ngchw", "gfchw", "ngfhw"),
    "conv_3d_ndhwc_dhwcf": ("ndhwc", "dhwcf", "ndhwf"),
}
_POOLINGS = {
    "pooling_nwc_max": ("nwc", "w", "nwc"),
    "pooling_ncw_sum": ("ncw", "w", "ncw"),
    **{f"pooling_nhwc_{kind}": ("nhwc", "hw", "nhwc") for kind in ("max", "min", "sum")},
    **{f"pooling_nchw_{kind}": ("nchw", "hw", "nchw") for kind in ("max", "sum")},
    "pooling_ndhwc_max": ("ndhwc", "dhw", "ndhwc"),
}


def convolution(b: Builder, x: Value) -> None:
    _windowed(b, x, _CONVOLUTIONS)


def pooling(b: Builder, x: Value) -> None:
    _windowed(b, x, _POOLINGS)


def _windowed(b: Builder, x: Value, ops: Mapping[str, tuple[str, str, str]]) -> None:
    names = [name for name, axes in ops.items() if len(axes[0]) == x.rank]
    require(names and x.element != "i1")
    image, window, result = ops[name := b.choice(names)]
    spatial, is_plain = [letter for letter in image if letter in "dhw"], "n" not in image
    if b.chance(0.5):
        margins = [Dim(b.choice([1, 1, 2]) * (letter in spatial)) for letter in image]
        x = padded(b, x, margins, margins, b.constant(0, x.element))
    sizes = dict(zip(image, x.shape, strict=True)) | {"f": b.dim(64)}
    taps, ends, side = dict(sizes), dict(sizes), b.choice([1, 2, 3, 3, 3, 5])
    is_dense = is_plain or b.chance(0.4)
    strides, dilations = ([1 if is_dense else b.choice([1, 1, 1, 2, 3]) for _ in spatial] for _ in range(2))
    for letter, stride, dilation in zip(spatial, strides, dilations, strict=True):
        require(length := sizes[letter].size)
        taps[letter] = Dim(min(side, (length - 1) // dilation + 1))
        reach = (taps[letter].size - 1) * dilation + 1
        formula = f"(s0 - {reach}) floordiv {stride} + 1"
        ends[letter] = b.derived(formula, sizes[letter], size=(length - reach) // stride + 1)

    window_shape, result_shape = [taps[letter] for letter in window], [ends[letter] for letter in result]
    terms = count(taps[letter] for letter in window if letter in spatial or letter not in result)
    if ops is _CONVOLUTIONS:
        weights, start = b.operand(window_shape, x.element), b.start(result_shape, sum_type(b, x))
        like = sum_of_products(start, x, weights, terms)
    else:
        weights = b.empty(window_shape, x.element)
        start = b.start(result_shape, x.element, {"max": -100, "min": 100}.get(name[-3:], 0))
        if name.endswith("sum"):
            like = sum_of_products(start, x, replace(x, bound=1), terms)
        else:
            like = replace(start, bound=max(x.bound, start.bound), is_exact=x.is_exact and start.is_exact)
    vector = f"tensor<{len(spatial)}xi64>"
    steps = f"{{strides = dense<{strides}> : {vector}, dilations = dense<{dilations}> : {vector}}} "
    operands = f"ins({typed([x, weights])}) outs({typed([start])})"
    b.define(f"linalg.{name} {'' if is_plain else steps}{operands} -> {start.type}", like)
