"""StableHLO's and CHLO's elementwise ops against their specification, over types and special values."""

import numpy as np
import pytest
from checked import needs_jax
from conformance import TYPES, Op, array, as_in_xla, check, is_integer, pairs, shaped, special, type_of

pytestmark = [needs_jax, pytest.mark.filterwarnings("ignore::RuntimeWarning")]

TARGETS = ("gfx942", "sm_90", "cpu")
QUICK = ("i1", "ui8", "i32", "f8E4M3FN", "complex<f32>")
DIRECTIONS = ("EQ", "NE", "LT", "LE", "GT", "GE")

# The ops of one operand and of two, for each kind of type. Those after a bar may be off by a few ulps.
ON_BOOLEANS = ("not", "add multiply maximum minimum and or xor")
ON_UNSIGNED = (
    "not negate popcnt count_leading_zeros",
    "add subtract multiply maximum minimum and or xor power"
    " shift_left shift_right_logical shift_right_arithmetic",
)
ON_SIGNED = (f"abs sign {ON_UNSIGNED[0]}", ON_UNSIGNED[1])
ON_FLOATS = (
    "abs negate sign ceil floor round_nearest_afz round_nearest_even sqrt real imag"
    " | cbrt rsqrt exponential exponential_minus_one log log_plus_one sine cosine tan tanh",
    "add subtract multiply divide remainder maximum minimum | atan2 power",
)
ON_COMPLEX = (
    "negate real imag"
    " | abs sign sqrt rsqrt exponential exponential_minus_one log log_plus_one logistic sine cosine tan tanh",
    "add subtract maximum minimum | multiply divide power atan2",
)


def over(elements):
    """Each type on one target, in turn."""
    marks = ([] if element in QUICK else [pytest.mark.long] for element in elements)
    cases = [pytest.param(each, TARGETS[n % 3], marks=next(marks)) for n, each in enumerate(elements)]
    return pytest.mark.parametrize(("element", "target"), cases)


def table_for(element):
    if is_integer(element):
        return ON_BOOLEANS if element == "i1" else ON_UNSIGNED if element[0] == "u" else ON_SIGNED
    return ON_COMPLEX if "complex" in element else ON_FLOATS


def comparisons(x, y, directions=DIRECTIONS, more=""):
    attributes = (f"comparison_direction = #stablehlo<comparison_direction {d}>{more}" for d in directions)
    return [Op("compare", [x, y], shaped(x.shape, "i1"), each) for each in attributes]


@over(TYPES)
def test_each_op_is_as_specified(element, target):
    x, y = pairs(special(element))
    part, ops = element.removeprefix("complex<").removesuffix(">"), []
    for names, operands in zip(table_for(element), ([x], [x, y]), strict=True):
        for ulps, group in zip((0, 1 if x.itemsize < 4 else 16), names.split("|"), strict=False):
            for name in group.split():
                result = shaped(x.shape, part if name in ("abs", "real", "imag") else element)
                ops.append(Op(name, operands, result, ulps=ulps))
    ops += comparisons(x, y, DIRECTIONS[:2] if "complex" in element else DIRECTIONS)
    ops += [Op("clamp", [y, x, np.asarray(x[-2])], type_of(x)), Op("clamp", [y[::-1], x, y], type_of(x))]
    ops += [Op("select", [choice, x, y], type_of(x)) for choice in (shaped(x.shape, "i1"), "i1")]
    if table_for(element) is ON_FLOATS:
        ops.append(Op("is_finite", [x], shaped(x.shape, "i1")))
        logistic = array(element, np.exp(-np.logaddexp(0, -x.astype(float))))  # The interpreter's overflows.
        ops.append(Op("logistic", [x], type_of(x), ulps=2 if x.itemsize < 4 else 16, expected=logistic))
    if element in ("f32", "f64"):
        ops.append(Op("complex", [x, y], shaped(x.shape, f"complex<{element}>")))
    check(ops, "stablehlo", target)


COMPLEX_FUNCTIONS = {
    "abs": np.abs,
    "sign": np.sign,
    "sqrt": np.sqrt,
    "rsqrt": lambda z: 1 / np.sqrt(z),
    "exponential": np.exp,
    "exponential_minus_one": np.expm1,
    "log": np.log,
    "log_plus_one": lambda z: np.where(abs(z) < 1e-6, z, np.log1p(z)),
    "sine": np.sin,
    "cosine": np.cos,
    "tan": np.tan,
    "tanh": np.tanh,
    "logistic": lambda z: 1 / (1 + np.exp(-z)),
    "divide": np.divide,
    "power": np.power,
}


@pytest.mark.long
def test_a_complex_function_is_right_near_zero_and_far_from_it():
    """Wherever the result is finite."""
    values = [0, 1e-30j, 1e-9 - 1e-8j, 1e-25 + 1e-25j, 2, 60 + 1j, -100, 1 - 60j, 3e30 + 4e30j]
    ops = []
    for name, function in COMPLEX_FUNCTIONS.items():
        z = array("complex<f32>", values)
        operands = pairs(z) if name in ("divide", "power") else [z]
        want = function(*(each.astype(complex) for each in operands))
        want = want.astype(np.float32 if name == "abs" else np.complex64)
        kept = np.isfinite(want) & (abs(operands[-1]) < (3 if name == "power" else np.inf))
        ops.append(Op(name, [x[kept] for x in operands], type_of(want[kept]), ulps=200, expected=want[kept]))
    check(ops, "stablehlo", "gfx942")


def test_integer_division_by_zero_and_its_overflow_are_as_in_xla():
    operands = [list(pairs(special(element))) for element in ("i8", "ui8", "i32", "ui32", "i64", "ui64")]
    ops = [Op(name, pair, type_of(pair[0])) for pair in operands for name in ("divide", "remainder")]
    check(as_in_xla(*ops), "stablehlo", "gfx942")


def test_the_total_order_tells_apart_zeros_and_nans_of_both_signs():
    ops = []
    for element in ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f16", "bf16", "f32", "f64"):
        values = array(element, [-np.nan, -np.inf, -2, -0.0, 0.0, 1, np.inf, np.nan])
        ops += comparisons(
            *pairs(values), ("LT", "EQ"), ", compare_type = #stablehlo<comparison_type TOTALORDER>"
        )
    check(as_in_xla(*ops), "stablehlo", "gfx942")


def converted(values, element):
    """One at a time, in exact arithmetic. A float saturates an integer, as in XLA."""
    if values.dtype.kind == "c" and "complex" not in element:
        values = values.real
    if element == "i1":
        return values != 0
    if not is_integer(element) or values.dtype.kind in "biu":
        return values.astype(TYPES[element])
    limits = np.iinfo(TYPES[element])
    return array(element, [0 if x != x else int(min(max(float(x), limits.min), limits.max)) for x in values])


@over(TYPES)
def test_a_conversion_to_each_type_is_as_specified(element, target):
    x = special(element)
    ops = [Op("convert", [x], shaped(x.shape, new), expected=converted(x, new)) for new in TYPES]
    check(ops, "stablehlo", target)


@over(("f8E5M2", "f16", "bf16", "f32", "f64"))
def test_reduce_precision_is_as_specified(element, target):
    halfway = [1.125, 1.375, -1.625, 15.5, 240, 65520, 2**-6, 2**-7, 2**-14, 0.99 * 2**-14]
    x = np.concatenate([special(element), array(element, halfway)])
    formats = ((8, 7), (5, 10), (5, 2), (4, 3), (2, 1), (1, 1), (11, 52))
    attributes = (f"exponent_bits = {e} : i32, mantissa_bits = {m} : i32" for e, m in formats)
    check([Op("reduce_precision", [x], type_of(x), each) for each in attributes], "stablehlo", target)


def test_a_bitcast_keeps_the_bytes():
    same = [("f32", "ui32"), ("i16", "bf16"), ("ui8", "f8E4M3FN"), ("complex<f32>", "complex<f32>")]
    halves = [("f64", "f32"), ("ui32", "ui8"), ("f32", "bf16"), ("complex<f64>", "complex<f32>")]
    ops = []
    for old, new in same + halves + [pair[::-1] for pair in halves]:
        sizes = [np.dtype(TYPES[each]).itemsize for each in (old, new)]
        x, want = (
            np.arange(1, 1 + 3 * max(sizes), dtype=np.uint8).view(TYPES[each]).reshape(3, -1).squeeze()
            for each in (old, new)
        )
        ops.append(Op("bitcast_convert", [x], type_of(want), expected=want))
    check(ops, "stablehlo", "gfx942")


def test_an_iota_counts_past_the_integers_of_its_width():
    cases = [("bf16", 40_000), ("f8E4M3FN", 300), ("ui8", 256), ("i64", 5), ("complex<f32>", 5)]
    rows = [np.tile(np.arange(count).astype(TYPES[each]), (2, 1)) for each, count in cases]
    ops = [Op("iota", [], type_of(each), "iota_dimension = 1 : i64", expected=each) for each in rows]
    check(ops, "stablehlo", "gfx942")


CHLO = "acos acosh asin asinh atan atanh bessel_i1e cosh digamma erf erf_inv erfc lgamma sinh square tan"


@pytest.mark.long
def test_each_op_of_chlo_is_as_in_xla():
    x, y = pairs(array("f32", [0.25, -0.75, 1, 1.5, 3.25, -6.5, 20, np.inf, -np.inf, np.nan]))
    ops = [Op(f"chlo.{name}", [x], "100xf32", ulps=200) for name in CHLO.split()]
    ops += [Op(f"chlo.is_{name}", [x], "100xi1") for name in ("inf", "neg_inf", "pos_inf")]
    ops += [
        Op("chlo.next_after", [x, y], "100xf32"),
        Op("chlo.zeta", [x[:70], y[:70]], "70xf32", ulps=200),
        Op("chlo.broadcast_add", [x.reshape(10, 10), y[:10]], "10x10xf32"),
        Op("chlo.top_k", [y.reshape(5, 20)], ["5x7xf32", "5x7xi32"], "k = 7 : i64"),
    ]
    check(as_in_xla(*ops), "stablehlo", "gfx942")
