"""TOSA's ops against their specification, written out in NumPy."""

import itertools
import math
from functools import partial

import numpy as np
import pytest
from compiled import VENDORS, Compiled
from conformance import TYPES, Op, array, check, constant, is_integer, pairs, small, special, type_of

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOATS = ("f32", "f16", "bf16")
NAN_MODES = {"PROPAGATE": (np.maximum, np.minimum), "IGNORE": (np.fmax, np.fmin)}


def op(name, operands, expected, attributes="", ulps=0):
    expected = np.asarray(expected)
    return Op(name, operands, type_of(expected), attributes, ulps=ulps, expected=expected)


def known(element, *values):
    return constant(array(element, values), "tosa")


def shape(*sizes):
    type_ = f"!tosa.shape<{len(sizes)}>"
    return (
        f"tosa.const_shape {{values = dense<{list(sizes)}> : tensor<{len(sizes)}xindex>}} : () -> {type_}",
        type_,
    )


def lists(**numbers):
    return ", ".join(f"{name} = array<i64: {', '.join(map(str, each))}>" for name, each in numbers.items())


def nan_mode(mode):
    return f"nan_mode = #tosa.nan_mode<{mode}>"


def on_floats(element):
    x, y = pairs(special(element))
    a, b, ulps = x.astype(float), y.astype(float), 8 if element == "f32" else 2
    exact = {"abs": abs(a), "ceil": np.ceil(a), "floor": np.floor(a), "identity": a, "reciprocal": 1 / a}
    rounded = {name: getattr(np, name)(a) for name in ("exp", "log", "sin", "cos", "tanh")}
    rounded |= {"sigmoid": np.exp(-np.logaddexp(0, -a))}
    rounded |= {"erf": np.vectorize(math.erf)(a), "rsqrt": 1 / np.sqrt(a)}
    yield from (op(name, [x], array(element, want)) for name, want in exact.items())
    yield from (op(name, [x], array(element, want), ulps=ulps) for name, want in rounded.items())
    yield op("negate", [x, known(element, 0), known(element, 0)], -x)
    yield from (op(name, [x, y], want) for name, want in (("add", x + y), ("sub", x - y)))
    yield op("mul", [x, y, known("i8", 0)], x * y)
    yield op("mul", [x, constant(np.zeros_like(x), "tosa"), known("i8", 0)], x * 0)
    yield op("add", [x, constant(np.zeros_like(x), "tosa")], x + 0)
    yield op("pow", [abs(x), y], array(element, abs(a) ** b), ulps=ulps)
    yield from (op(name, [x, y], want) for name, want in comparisons(a, b))
    yield op("select", [a > b, x, y], np.where(a > b, x, y))
    for mode, (larger, smaller) in NAN_MODES.items():
        yield op("maximum", [x, y], array(element, larger(a, b)), nan_mode(mode), ulps=0.1)
        yield op("minimum", [x, y], array(element, smaller(a, b)), nan_mode(mode), ulps=0.1)
        ends = f"min_val = -1.5 : {element}, max_val = 2.0 : {element}, {nan_mode(mode)}"
        yield op("clamp", [x], array(element, smaller(larger(a, -1.5), 2)), ends)
    if element == "f32":
        ends = f"min_val = 0xFF800000 : f32, max_val = 0x7F800000 : f32, {nan_mode('IGNORE')}"
        yield op("clamp", [x], np.fmax(x, -np.inf), ends)


def comparisons(a, b):
    return ("equal", a == b), ("greater", a > b), ("greater_equal", a >= b)


def on_integers(element):
    x, y = pairs(special(element))
    bits, wide = 8 * x.itemsize, x.astype(np.int64)
    places = y & (bits - 1)
    plain = {"bitwise_and": x & y, "bitwise_or": x | y, "bitwise_xor": x ^ y, "add": x + y, "sub": x - y}
    plain |= {"maximum": np.maximum(x, y), "minimum": np.minimum(x, y), **dict(comparisons(x, y))}
    yield from (op(name, [x, y], want) for name, want in plain.items())
    yield from (op(name, [x], want) for name, want in (("bitwise_not", ~x), ("abs", abs(x))))
    yield op("clamp", [x], x.clip(-3, 60), f"min_val = -3 : {element}, max_val = 60 : {element}")
    yield op("logical_left_shift", [x, places], x << places)
    yield op(
        "logical_right_shift",
        [x, places],
        (x.view(f"u{x.itemsize}") >> places.view(f"u{x.itemsize}")).view(x.dtype),
    )
    yield op("arithmetic_right_shift", [x, places], x >> places, "round = false")
    halved = (wide + (1 << places.astype(np.int64) >> 1)) >> places
    yield op("arithmetic_right_shift", [x, places], halved.astype(x.dtype), "round = true")
    yield op("mul", [x, y, known("i8", 0)], (wide * y).astype(np.int32))
    if element == "i8":
        yield op(
            "negate", [x, known("i8", 100), known("i8", -20)], (80 - wide).clip(-128, 127).astype(np.int8)
        )
        entries = small("256xi8")
        yield op("table", [x, entries], entries[wide + 128])
    if element == "i16":
        entries, at = small("513xi8").astype(np.int16) * 50, (wide + 32768) >> 7
        low, high = entries[at].astype(np.int32), entries[at + 1]
        yield op("table", [x, entries], ((low << 7) + (high - low) * (wide & 127)).astype(np.int32))
    if element == "i32":
        yield op("clz", [x], array("i32", [32 - (int(each) % 2**32).bit_length() for each in x]))
        yield op(
            "mul",
            [x >> 8, y >> 8, known("i8", 20)],
            (((wide >> 8) * (y >> 8) + 2**19) >> 20).astype(np.int32),
        )
        divisor = np.where((y == 0) | (y == -1), 5, y)
        yield op("intdiv", [x, divisor], np.trunc(wide / divisor).astype(np.int32))


def on_booleans():
    x, y = pairs(special("i1"))
    yield from (
        op(f"logical_{name}", [x, y], want) for name, want in (("and", x & y), ("or", x | y), ("xor", x ^ y))
    )
    yield op("logical_not", [x], ~x)
    rows = np.stack([x, y], 1)
    yield op("reduce_all", [rows], rows.all(1, keepdims=True), "axis = 1 : i32")
    yield op("reduce_any", [rows], rows.any(1, keepdims=True), "axis = 1 : i32")


def casts():
    elements = ("i1", "i8", "ui8", "i16", "i32", "f8E4M3FN", "f8E5M2", *FLOATS)
    for old, new in itertools.permutations(elements, 2):
        x = special(old)
        if is_integer(new) and new != "i1" and not is_integer(old):
            x, limits = x[x == x], np.iinfo(TYPES[new])  # NaN is left open.
            want = array(new, np.rint(x.astype(float)).clip(limits.min, limits.max).astype(int))
        else:
            want = x != 0 if new == "i1" else (x if is_integer(old) else x.astype(float)).astype(TYPES[new])
        yield op("cast", [x], want)
    yield op("cast", [known("i1", True)], np.float32([1]))


def scaled(value, multiplier, shift, is_double=False):
    bias = (1 << shift - 1) + np.where(is_double & (shift > 31), np.where(value < 0, -(2**30), 2**30), 0)
    return (value.astype(np.int64) * multiplier + bias) >> shift


def rescales():
    x = np.int32([[0, 1, -1], [1000, -1000, 77777], [3, -3, 2**20], [-6, 6, -(2**20)]])
    multipliers, shifts = np.array([2**30, 2**30 + 12345, 2**31 - 1]), np.array([32, 35, 40])

    def rescale(x, element, zeros, is_double=False, is_short=False, is_unsigned=(False, False)):
        factor, places = (multipliers >> 16, shifts - 16) if is_short else (multipliers, shifts)
        given = x.view(f"u{x.itemsize}") if is_unsigned[0] else x
        limits = np.iinfo(TYPES["u" * is_unsigned[1] + element])
        want = (scaled(given.astype(int) - zeros[0], factor, places, is_double) + zeros[1]).clip(
            limits.min, limits.max
        )
        flags = {
            "scale32": not is_short,
            "per_channel": True,
            "input_unsigned": is_unsigned[0],
            "output_unsigned": is_unsigned[1],
        }
        attributes = [f"{name} = {str(flag).lower()}" for name, flag in flags.items()]
        attributes.append(f"rounding_mode = #tosa.rounding_mode<{'DOUBLE' if is_double else 'SINGLE'}_ROUND>")
        points = [
            constant(np.array([zero]).astype(t), "tosa")
            for zero, t in zip(zeros, (x.dtype, TYPES[element]), strict=True)
        ]
        operands = [x, known("i16" if is_short else "i32", *factor), known("i8", *places), *points]
        return op("rescale", operands, want.astype(TYPES[element]), ", ".join(attributes))

    yield rescale(x, "i8", (0, -5))
    yield rescale(x, "i32", (0, 0), is_double=True)
    yield rescale(x, "i16", (0, 0), is_short=True)
    yield rescale(small("4x3xi8"), "i8", (200, 3), is_unsigned=(True, False))
    yield rescale(small("4x3xi8"), "i8", (-100, 250), is_unsigned=(False, True))


def awkward_rows(element):
    """Whose extremes are infinite, tied or NaN."""
    inf, nan, lowest = np.inf, np.nan, float(special(element)[-5])
    rows = [
        [-inf] * 3,
        [inf] * 3,
        [nan] * 3,
        [-inf, lowest, -inf],
        [nan, -inf, nan],
        [1, nan, nan],
        [2, 5, 5],
        [nan, 1, 3],
    ]
    return array(element, rows)


def windows_of(x, kernel, stride, pad, filler, dilation=None):
    """Batch, places, channels and then taps."""
    dilation, axes = dilation or [1] * len(kernel), range(1, x.ndim - 1)
    x = np.pad(x, [(0, 0), *zip(pad[::2], pad[1::2], strict=True), (0, 0)], constant_values=filler)
    spans = [(size - 1) * step + 1 for size, step in zip(kernel, dilation, strict=True)]
    views = np.lib.stride_tricks.sliding_window_view(x, spans, tuple(axes))
    return views[tuple(slice(None, None, step) for step in (1, *stride, 1, *dilation))]


def reductions(element):
    x, whole, axis = awkward_rows(element), small(f"3x5x{element}"), "axis = 1 : i32"
    a, window = x.astype(float), {"kernel": [1, 3], "stride": [1, 1], "pad": [0, 0, 1, 1]}
    for mode, (larger, smaller) in NAN_MODES.items():
        how = f"{axis}, {nan_mode(mode)}"
        yield op("reduce_max", [x], array(element, most := larger.reduce(a, 1, keepdims=True)), how)
        yield op("reduce_min", [x], array(element, smaller.reduce(a, 1, keepdims=True)), how)
        yield op(
            "argmax", [x], ((a == most) | (np.isnan(a) & np.isnan(most))).argmax(1).astype(np.int32), how
        )
        taps = windows_of(a[None, :, :, None], **window, filler=np.nan if mode == "IGNORE" else -np.inf)
        how = f"{lists(**window)}, {nan_mode(mode)}"
        yield op("max_pool2d", [x[None, :, :, None]], array(element, larger.reduce(taps, (4, 5))), how)
    if "f8" in element:
        return
    yield op("reduce_sum", [whole], whole.sum(1, keepdims=True), axis)
    yield op("reduce_product", [whole], whole.prod(1, keepdims=True), axis)


def integer_reductions():
    x, axis = small("1x5x6x2xi8"), "axis = 2 : i32"
    x[0, 0] = -128
    yield op("reduce_max", [x], x.max(2, keepdims=True), axis)
    yield op("reduce_min", [x], x.min(2, keepdims=True), axis)
    yield op("reduce_sum", [x.astype(np.int32)], x.sum(2, np.int32, keepdims=True), axis)
    yield op("argmax", [x], x.argmax(2).astype(np.int32), axis)
    window = {"kernel": [3, 3], "stride": [2, 1], "pad": [1, 1, 2, 0]}
    yield op("max_pool2d", [x], windows_of(x, **window, filler=-128).max((4, 5)), lists(**window))


def averages():
    for window in (
        {"kernel": [3, 3], "stride": [2, 1], "pad": [1, 1, 2, 0]},
        {"kernel": [4, 2], "stride": [3, 2], "pad": [3, 2, 1, 1]},
    ):
        for element, total, zeros in (
            ("f32", "f32", (0, 0)),
            ("f16", "f32", (0, 0)),
            ("i8", "i32", (-7, 20)),
        ):
            x = small(f"2x5x6x2x{element}")
            sums, counts = (
                windows_of(each, **window, filler=0).sum((4, 5))
                for each in (x.astype(int) - zeros[0], np.ones(x.shape, int))
            )
            if element == "i8":
                k = np.ceil(np.log2(counts)).astype(int)
                want = (scaled(sums, ((2**30 + 1) << k) // counts, 30 + k) + zeros[1]).clip(-128, 127)
            else:
                want = sums / counts
            operands = [x, *(known(element, zero) for zero in zeros)]
            yield op(
                "avg_pool2d", operands, array(element, want), f"{lists(**window)}, acc_type = {total}", 1
            )


def quantised(element, zeros, *sizes):
    """Arrays, and the numbers that they stand for."""
    given = [small(f"{each}x{element}", n) for n, each in enumerate(sizes)]
    return given, [x.astype(float) - zero for x, zero in zip(given, zeros, strict=True)]


def products():
    for element, result, total, zeros in (
        ("f32", "f32", "f32", (0, 0)),
        ("f16", "f16", "f32", (0, 0)),
        ("i8", "i32", "i32", (-7, 20)),
    ):
        operands = partial(quantised, element, zeros)
        points, bias = [known(element, zero) for zero in zeros], small(f"4x{result}")
        given, (a, b) = operands("2x3x5", "2x5x4")
        yield op("matmul", [*given, *points], array(result, (a @ b).astype(int)), ulps=0.1)
        flat = {"stride": [2, 1], "pad": [1, 1, 0, 2], "dilation": [1, 2]}
        deep = {"stride": [1, 1, 2], "pad": [0, 1, 1, 0, 1, 1], "dilation": [2, 1, 1]}
        single = {"stride": [1, 1], "pad": [0, 0, 0, 0], "dilation": [1, 1]}
        for name, types, window, taps, formula in (
            ("conv2d", ("2x5x4x3", "4x3x2x3"), flat, slice(1, 3), "nyxcij,oijc->nyxo"),
            ("conv3d", ("1x3x3x4x2", "4x2x2x2x2"), deep, slice(1, 4), "nzyxcijk,oijkc->nzyxo"),
            ("depthwise_conv2d", ("2x5x4x2", "3x2x2x2"), flat, slice(0, 2), "nyxcij,ijcm->nyxcm"),
            ("depthwise_conv2d", ("1x3x3x2", "1x1x2x2"), single, slice(0, 2), "nyxcij,ijcm->nyxcm"),
        ):
            given, (a, b) = operands(*types)
            want = np.einsum(formula, windows_of(a, b.shape[taps], filler=0, **window), b)
            want = want.reshape(*want.shape[: a.ndim - 1], -1) + bias
            yield op(
                name,
                [*given, bias, *points],
                array(result, want.astype(int)),
                f"{lists(**window)}, acc_type = {total}",
                0.1,
            )
        for stride, edges in (([1, 1], [0, 0, 0, 0]), ([2, 3], [-1, 1, 1, -1])):
            given, (a, b) = operands("1x3x2x2", "4x3x2x2")
            if element == "f32":
                given[0][0, 1, 1, 0] = a[0, 1, 1, 0] = np.inf
            want = transposed_convolution(a, b, stride, edges) + bias
            attributes = f"{lists(stride=stride, out_pad=edges)}, acc_type = {total}"
            yield op("transpose_conv2d", [*given, bias, *points], want.astype(TYPES[result]), attributes, 0.1)


def transposed_convolution(x, weights, stride, edges):
    (_, *sizes, _), (features, *kernel, _) = x.shape, weights.shape
    spans = [(size - 1) * step + width for size, step, width in zip(sizes, stride, kernel, strict=True)]
    sums = np.zeros((len(x), spans[0] + 2, spans[1] + 2, features))  # With a margin of 1.
    for y, z, i, j in np.ndindex(*sizes, *kernel):
        sums[:, 1 + y * stride[0] + i, 1 + z * stride[1] + j] += (x[:, y, z, None] * weights[:, i, j]).sum(-1)
    return sums[:, 1 - edges[0] : 1 + spans[0] + edges[1], 1 - edges[2] : 1 + spans[1] + edges[3]]


def resizes():
    for (element, mode), (sizes, scale, offset, border) in itertools.product(
        itertools.product(("f32", "i8"), ("BILINEAR", "NEAREST_NEIGHBOR")),
        [
            ("3x4", (4, 2, 6, 4), (-1, -1), (1, 1)),
            ("1x3", (2, 1, 3, 2), (0, 0), (1, 0)),
            ("1x1", (3, 1, 2, 1), (0, 0), (2, 1)),
        ],
    ):
        x = abs(small(f"2x{sizes}x2x{element}"))
        want = x.astype(float)
        for axis, (n, d), start, end in zip((1, 2), (scale[:2], scale[2:]), offset, border, strict=True):
            last = x.shape[axis] - 1
            whole, part = np.divmod(np.arange((last * n - start + end) // d + 1) * d + start, n)
            low, high = (want.take((whole + step).clip(0, last), axis) for step in (0, 1))
            part = part.reshape(-1, *[1] * (3 - axis))
            blended = (low * (n - part) + high * part) / (n if element == "f32" else 1)
            want = blended if mode == "BILINEAR" else np.where(2 * part >= n, high, low)
        want = want.astype(np.int32 if (element, mode) == ("i8", "BILINEAR") else x.dtype)
        operands = [x, shape(*scale), shape(*offset), shape(*border)]
        yield op("resize", operands, want, f"mode = #tosa.resize_mode<{mode}>", 16)


def fourier_transforms():
    x, y = small("2x4x8xf32"), small("2x4x8xf32", 1)
    x[:, 0, 0] += 500  # So that no result is near 0.
    y[:, 0, 0] += 500
    for name, operands, want, attributes in (
        ("fft2d", [x, y], np.fft.fft2(x + 1j * y), "inverse = false"),
        ("fft2d", [x, y], np.fft.ifft2(x + 1j * y, norm="forward"), "inverse = true"),
    ):
        parts = [part.astype(np.float32) for part in (want.real, want.imag)]
        yield Op(name, operands, list(map(type_of, parts)), attributes, ulps=32, expected=parts)


def movements():
    x, where = small("2x4x3xi8"), np.int32([[3, 0], [1, 2]])
    yield op("concat", [x, x[:, :1]], np.concatenate([x, x[:, :1]], 1), "axis = 1 : i32")
    yield op(
        "pad",
        [x, shape(0, 1, 2, 0, 1, 1), known("i8", -9)],
        np.pad(x, ((0, 1), (2, 0), (1, 1)), constant_values=-9),
    )
    yield op("reshape", [x, shape(3, 8)], x.reshape(3, 8))
    yield op("reverse", [x], x[:, ::-1], "axis = 1 : i32")
    yield op("slice", [x, shape(1, 1, 0), shape(1, 2, 2)], x[1:, 1:3, :2])
    yield op("tile", [x, shape(2, 1, 3)], np.tile(x, (2, 1, 3)))
    yield op("transpose", [x], x.transpose(2, 0, 1), "perms = array<i32: 2, 0, 1>")
    yield op("gather", [x, where], np.take_along_axis(x, where[..., None], 1))
    updates, want = small("2x2x3xi8", 1), x.copy()
    np.put_along_axis(want, where[..., None], updates, 1)
    yield op("scatter", [x, where, updates], want)
    yield op("add", [x[:1], x[:, :1]], x[:1] + x[:, :1])


TABLES = {
    **{f"elementwise {each}": lambda each=each: on_floats(each) for each in FLOATS},
    **{f"elementwise {each}": lambda each=each: on_integers(each) for each in ("i8", "i16", "i32")},
    **{f"reductions {each}": lambda each=each: reductions(each) for each in (*FLOATS, "f8E5M2")},
    **{
        table.__name__: table
        for table in (
            on_booleans,
            casts,
            rescales,
            integer_reductions,
            averages,
            products,
            resizes,
            fourier_transforms,
            movements,
        )
    },
}
QUICK = ("elementwise f16", "reductions f32", "resizes")


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[] if n in QUICK else pytest.mark.long) for n in TABLES]
)
def test_each_op_is_as_specified(name):
    check(list(TABLES[name]()), "tosa", "cpu")


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
def test_the_extremes_are_as_specified_with_dynamic_sizes(target):
    check(list(reductions("f32")), "tosa", target, is_dynamic=True)


def test_each_of_two_negations_saturates():
    source = """!t = tensor<2xi8>
    func.func @main(%x: !t) -> !t {
      %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
      %y = tosa.negate %x, %zero, %zero : (!t, tensor<1xi8>, tensor<1xi8>) -> !t
      %r = tosa.negate %y, %zero, %zero : (!t, tensor<1xi8>, tensor<1xi8>) -> !t
      return %r : !t
    }"""
    Compiled(source, "gfx942").check([np.int8([-128, 5])], np.int8([-127, 5]))
