"""Each scalar op in each type on a Vulkan driver, against Python's integers, NumPy and ml_dtypes."""

import operator

import ml_dtypes
import numpy as np
import pytest
from compiled import FLOATS, assert_identical
from compiler.mathlib.math_reference import (
    BINARY,
    UNARY,
    any_floats,
    documented_bounds,
    errors_in_ulp,
    sample_pairs,
    special_values,
    true_result,
)
from programs import Function
from shaders import each_element, shader, vulkan
from truncations import CASTS, check_truncations

from gpucodegen.runtime.elements import BYTE_FLOATS

SMALL_FLOATS = {name: getattr(ml_dtypes, dtype) for name, dtype in BYTE_FLOATS.items()}
SMALL_FLOATS |= {name: FLOATS[name] for name in ("f16", "bf16")}
ORDERS = {name: getattr(operator, name) for name in ("lt", "le", "gt", "ge", "eq", "ne")}

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def toward_zero(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def integer_ops(bits):
    """Each takes x, a divisor y, and a distance s."""
    size = 2**bits
    return {
        "arith.addi %x0, %x1": lambda x, y, s: x + y,
        "arith.subi %x0, %x1": lambda x, y, s: x - y,
        "arith.muli %x0, %x1": lambda x, y, s: x * y,
        "arith.xori %x0, %x1": lambda x, y, s: x ^ y,
        "arith.divsi %x0, %x1": lambda x, y, s: toward_zero(x, y),
        "arith.remsi %x0, %x1": lambda x, y, s: x - toward_zero(x, y) * y,
        "arith.divui %x0, %x1": lambda x, y, s: x % size // (y % size),
        "arith.remui %x0, %x1": lambda x, y, s: x % size % (y % size),
        "arith.floordivsi %x0, %x1": lambda x, y, s: x // y,
        "arith.ceildivsi %x0, %x1": lambda x, y, s: -(-x // y),
        "arith.ceildivui %x0, %x1": lambda x, y, s: -(-(x % size) // (y % size)),
        "arith.maxsi %x0, %x1": lambda x, y, s: max(x, y),
        "arith.minui %x0, %x1": lambda x, y, s: min(x % size, y % size),
        "arith.mulsi_extended %x0, %x1": lambda x, y, s: x * y >> bits,
        "arith.mului_extended %x0, %x1": lambda x, y, s: x % size * (y % size) >> bits,
        "arith.shli %x0, %x2": lambda x, y, s: x << s,
        "arith.shrsi %x0, %x2": lambda x, y, s: x >> s,
        "arith.shrui %x0, %x2": lambda x, y, s: x % size >> s,
        "math.absi %x0": lambda x, y, s: abs(x),
        "math.ctpop %x0": lambda x, y, s: (x % size).bit_count(),
        "math.ctlz %x0": lambda x, y, s: bits - (x % size).bit_length(),
        "math.cttz %x0": lambda x, y, s: (x & -x).bit_length() - 1 if x else bits,
        "math.ipowi %x0, %x2": lambda x, y, s: x**s,
        "arith.cmpi slt, %x0, %x1": lambda x, y, s: x < y,
        "arith.cmpi uge, %x0, %x1": lambda x, y, s: x % size >= y % size,
    }


@pytest.mark.parametrize("bits", [4, 8, 16, 32, 64])
def test_integer_arithmetic(bits):
    random, half, type_ = np.random.default_rng(bits), 2 ** (bits - 1), f"i{bits}"
    x, y = (random.integers(-half, half, 500) >> random.integers(0, bits, 500) for _ in range(2))
    x[:4], y[:4] = (0, -half, half - 1, -1), (-half, half - 1, -half, -1)
    y[(y == 0) | (x == -half) & (y == -1)] = 3
    arrays = [each.astype(f"i{max(bits // 8, 1)}") for each in (x, y, random.integers(0, bits, x.size))]
    ops = integer_ops(bits)
    lines = {f"{op} : {type_}": "i1" if "cmpi" in op else type_ for op in ops}
    results = each_element(lines, arrays, [type_] * 3)
    for (line, got), op in zip(results.items(), ops.values(), strict=True):
        expected = [op(*map(int, row)) % 2**bits for row in zip(*arrays, strict=True)]
        assert [int(n) % 2**bits for n in got] == expected, line


def test_casts_of_integers():
    x = np.random.default_rng(0).integers(-(2**63), 2**63, 300)
    byte, word, flag, number = x.astype(np.int8), x.astype(np.int32), x < 0, x % 2000 / 9 - 111
    expected = {
        "arith.extsi %x0 : i8 to i16": byte.astype(np.int16),
        "arith.extsi %x0 : i8 to i64": byte.astype(np.int64),
        "arith.extui %x0 : i8 to i64": byte.view(np.uint8).astype(np.int64),
        "arith.trunci %x0 : i8 to i1": byte % 2 == 1,
        "arith.sitofp %x0 : i8 to f16": byte.astype(np.float16),
        "arith.extsi %x1 : i32 to i64": word.astype(np.int64),
        "arith.sitofp %x1 : i32 to f32": word.astype(np.float32),
        "arith.uitofp %x1 : i32 to f64": word.view(np.uint32).astype(np.float64),
        "arith.trunci %x2 : i64 to i16": x.astype(np.int16),
        "arith.sitofp %x2 : i64 to f64": x.astype(np.float64),
        "arith.extsi %x3 : i1 to i8": -flag.astype(np.int8),
        "arith.sitofp %x3 : i1 to f32": 0 - flag.astype(np.float32),
        "arith.uitofp %x3 : i1 to f32": flag.astype(np.float32),
        "arith.fptosi %x4 : f64 to i8": number.astype(np.int8),
        "arith.fptosi %x4 : f64 to i64": number.astype(np.int64),
    }
    lines = {line: line.split()[-1] for line in expected}
    results = each_element(lines, [byte, word, x, flag, number], ["i8", "i32", "i64", "i1", "f64"])
    for line, got in results.items():
        assert_identical(got, expected[line])


def test_an_extended_integer_is_compared_with_constants():
    f = Function()
    body = """%wide = arith.index_cast %x0 : i32 to index
        %low = arith.constant -5 : index
        %high = arith.constant 63 : index
        %above = arith.cmpi sge, %wide, %low : index
        %below = arith.cmpi sle, %wide, %high : index
        linalg.yield %above, %below : i1, i1"""
    source = f.returning(*f.generic("a->a", [f.argument([7], "i32")], body, (0, "i1"), (0, "i1")))
    x = np.array([-(2**31), -6, -5, 0, 63, 64, 2**31 - 1], np.int32)
    shader(source).check([x], x >= -5, x <= 63)


def ordered_by_sign(choose, x, y):
    """NumPy does not tell -0 from 0."""
    return np.where(
        (x == 0) & (y == 0), np.copysign(0, choose(np.copysign(1, x), np.copysign(1, y))), choose(x, y)
    )


FLOAT_OPS = {
    "arith.addf %x0, %x1": operator.add,
    "arith.subf %x0, %x0": lambda x, y: x - x,
    "arith.mulf %x0, %x1": operator.mul,
    "arith.maximumf %x0, %x1": lambda x, y: ordered_by_sign(np.maximum, x, y),
    "arith.minimumf %x0, %x1": lambda x, y: ordered_by_sign(np.minimum, x, y),
    "math.absf %x0": lambda x, y: abs(x),
    "math.floor %x0": lambda x, y: np.floor(x),
    "math.ceil %x0": lambda x, y: np.ceil(x),
    "math.trunc %x0": lambda x, y: np.trunc(x),
    "math.roundeven %x0": lambda x, y: np.rint(x),
    "math.round %x0": lambda x, y: np.copysign(np.floor(abs(x)) + (np.modf(abs(x))[0] >= 0.5), x),
    "math.isfinite %x0": lambda x, y: np.isfinite(x),
    "arith.cmpf uno, %x0, %x1": lambda x, y: np.isnan(x) | np.isnan(y),
    "arith.cmpf ord, %x0, %x1": lambda x, y: ~(np.isnan(x) | np.isnan(y)),
    **{
        f"arith.cmpf o{name}, %x0, %x1": lambda x, y, f=f: f(x, y) & (x == x) & (y == y)
        for name, f in ORDERS.items()
    },
    **{
        f"arith.cmpf u{name}, %x0, %x1": lambda x, y, f=f: f(x, y) | (x != x) | (y != y)
        for name, f in ORDERS.items()
    },
}


def is_denormal(x):
    return (x != 0) & (abs(x) < np.finfo(x.dtype).smallest_normal)


@pytest.mark.parametrize("type_", FLOATS)
def test_exact_float_ops(type_):
    dtype, random = FLOATS[type_], np.random.default_rng(0)
    chosen = np.concatenate([special_values(dtype), (np.arange(-10, 10) / 4).astype(dtype)])
    x, y = (
        np.concatenate([each.ravel(), any_floats(dtype, 500, random)]) for each in np.meshgrid(chosen, chosen)
    )
    lines = {f"{op} : {type_}": "i1" if "cmpf" in op or ".is" in op else type_ for op in FLOAT_OPS}
    results = each_element(lines, [x, y], [type_] * 2)
    wide = [each.astype(np.float64 if type_ == "f64" else np.float32) for each in (x, y)]
    for got, op in zip(results.values(), FLOAT_OPS.values(), strict=True):
        expected = op(*wide)
        kept = ~np.any(
            [is_denormal(each) for each in (*wide, expected) if each.dtype != bool], 0
        )  # May flush.
        assert_identical(got[kept], expected[kept].astype(got.dtype))


@pytest.mark.parametrize("type_", SMALL_FLOATS)
def test_every_small_float_widens_exactly_and_ties_round_to_even(type_):
    dtype = np.dtype(SMALL_FLOATS[type_])
    every = np.arange(256**dtype.itemsize).astype(f"u{dtype.itemsize}").view(dtype)
    values = every.astype(np.float32)
    ties = ((values.astype(float) + np.roll(values, 1)) / 2).astype(np.float32)
    near = [np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf), values * 1.5, values]
    small, single = np.tile(every, len(near)), np.concatenate(near)
    lines = {f"arith.extf %x0 : {type_} to f32": "f32", f"arith.truncf %x1 : f32 to {type_}": type_}
    widened, narrowed = each_element(lines, [small, single], [type_, "f32"]).values()
    assert_identical(widened, small.astype(np.float32))
    assert_identical(narrowed.astype(np.float32), single.astype(dtype).astype(np.float32))


@pytest.mark.long
@pytest.mark.parametrize(("wide", "narrow"), CASTS)
def test_rounding_modes(wide, narrow):
    check_truncations(shader, wide, narrow)


def test_f64_becomes_f16_with_one_rounding():
    x = np.array([1 + 2**-11 + 2**-40, 1 + 2**-11, 2**-25 + 2**-60, -65519.99999, 1e300, -1e-300])
    (got,) = each_element({"arith.truncf %x0 : f64 to f16": "f16"}, [x], ["f64"]).values()
    assert_identical(got, np.array([1 + 2**-10, 1, 2**-24, -65504, np.inf, -0.0], np.float16))


@pytest.mark.long
@pytest.mark.parametrize(("type_", "features"), [("f32", "+float64"), ("f32", ""), ("f64", "+float64")])
def test_math_keeps_its_bounds(type_, features):
    """The documented ones. Where the device's own approximation is the result, that adds its error."""
    if type_ == "f64" and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("this platform has no float wider than f64 to judge it by")
    functions, (x, y) = UNARY | BINARY, sample_pairs(FLOATS[type_], 1500)
    lines = {f"math.{name} %x0{', %x1' * (name in BINARY)} : {type_}": type_ for name in functions}
    results = each_element(lines, [x, y], [type_] * 2, vulkan(features=features))
    bounds = documented_bounds() | {"exp2": {"f32": 3.5, "f64": 1}}
    for (name, function), got in zip(functions.items(), results.values(), strict=True):
        operands = [x, y][: 1 + (name in BINARY)]
        true = true_result(function, *operands)
        kept = ~np.any([is_denormal(each) for each in (*operands, true.astype(x.dtype))], 0)
        assert errors_in_ulp(got, true)[kept].max() <= bounds[name][type_], name


def test_a_driver_cannot_simplify_what_rounds():
    f = Function()
    x = f.argument([5], "f32")
    body = """%big = arith.constant 12582912.0 : f32
        %zero = arith.constant 0.0 : f32
        %sum = arith.addf %x0, %big : f32
        %whole = arith.subf %sum, %big : f32
        %none = arith.mulf %x0, %zero : f32
        linalg.yield %whole, %none : f32, f32"""
    source = f.returning(*f.generic("a->a", [x], body, (0, "f32"), (0, "f32")))
    values = np.array([0.5, 1.5, -2.7, 1e-3, np.inf], np.float32)
    shader(source).check([values], np.rint(values), values * 0, exact=True)
