"""Each function against its bound in docs/reference/input.md."""

import numpy as np
import pytest
from math_harness import DTYPES, run
from math_reference import (
    BINARY,
    UNARY,
    any_floats,
    closest_to_quarter_turns,
    documented_bounds,
    errors_in_ulp,
    sample_pairs,
    samples,
    true_result,
)

BOUNDS = documented_bounds()
needs_long_double = pytest.mark.skipif(
    np.finfo(np.longdouble).nmant <= 52, reason="this platform has no float wider than f64 to judge it by"
)
wide_types = pytest.mark.parametrize("type", ["f32", pytest.param("f64", marks=needs_long_double)])


def assert_within(bound, actual, true, *arguments):
    errors = errors_in_ulp(actual, true)
    worst = errors.argmax()
    where = [argument[worst] for argument in arguments]
    assert errors[worst] <= bound, f"at {where}: {actual[worst]}, not {true[worst]}"


def test_every_approximated_function_has_a_documented_bound():
    assert set(BOUNDS) == {*UNARY, *BINARY, "sincos", "fpowi"}


@wide_types
@pytest.mark.parametrize("name", [*UNARY, *BINARY])
def test_error_bound(name, type):
    count = 100_000 if type == "f32" else 4_000 if name.startswith("erf") else 40_000  # mpmath is slow.
    arguments = sample_pairs(DTYPES[type], count) if name in BINARY else [samples(DTYPES[type], count)]
    true = true_result((UNARY | BINARY)[name], *arguments)
    for skew in (0, 1, -1):
        assert_within(BOUNDS[name][type], run(f"math.{name}", *arguments, skew=skew), true, *arguments)


@pytest.mark.parametrize("type", ["f16", "bf16"])
@pytest.mark.parametrize("name", UNARY)
def test_every_narrow_float(name, type):
    x = np.arange(2**16, dtype=np.uint16).view(DTYPES[type])
    assert_within(0.501, run(f"math.{name}", x), true_result(UNARY[name], x), x)


@wide_types
def test_sincos(type):
    x = samples(DTYPES[type], 20_000)
    for actual, function in zip(run("math.sincos", x), (np.sin, np.cos), strict=True):
        assert_within(BOUNDS["sincos"][type], actual, true_result(function, x), x)


@wide_types
@pytest.mark.parametrize("name", ["sin", "cos", "tan"])
def test_angles_closest_to_a_multiple_of_half_pi(name, type):
    x = closest_to_quarter_turns(DTYPES[type])
    assert_within(BOUNDS[name][type], run(f"math.{name}", x), true_result(UNARY[name], x), x)


@needs_long_double
@pytest.mark.parametrize(("type", "integer"), [("f32", "i8"), ("f32", "i32"), ("f64", "i64")])
def test_fpowi(type, integer):
    x, y = sample_pairs(DTYPES[type], 30_000)
    limits = np.iinfo(DTYPES[integer])
    lowest = limits.min + 2  # glibc, the reference, gets (-inf)^(-2^63) wrong.
    n = np.clip(np.nan_to_num(y).astype(np.longdouble), lowest, limits.max).astype(limits.dtype)
    n ^= np.random.default_rng(0).integers(0, 2, n.size, limits.dtype)  # Odd, even where no float is.
    assert_within(BOUNDS["fpowi"][type], run("math.fpowi", x, n), true_result(np.float_power, x, n), x, n)


@wide_types
@pytest.mark.parametrize("n", range(-3, 6))
def test_constant_exponents(n, type):
    x = samples(DTYPES[type], 20_000)
    true = true_result(lambda wide: np.float_power(wide, wide.dtype.type(n)), x)
    bound = 0.5 if -1 <= n <= 2 else 3
    assert_within(bound, run("math.fpowi", x, constant=f"{n} : i32"), true, x)
    assert_within(bound, run("math.powf", x, constant=f"{n}.0 : {type}"), true, x)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_whole_results_are_exact(dtype):
    """People truncate these to integers."""
    n = np.arange(11, dtype=dtype)
    assert np.array_equal(run("math.log10", np.array([10**k for k in range(11)], dtype)), n)
    assert np.array_equal(run("math.log2", np.array([2**k for k in range(11)], dtype)), n)
    assert np.array_equal(run("math.cbrt", n * n * n), n)
    powers = [(x, y, x**y) for x in range(-50, 51) for y in range(25) if abs(x**y) <= 2**24]
    x, y, expected = np.array(powers, dtype).T
    assert np.array_equal(run("math.powf", x, y), expected)


@pytest.mark.parametrize("type", ["f16", "bf16"])
def test_narrow_functions_of_two_operands(type):
    random = np.random.default_rng(0)
    x, y = (any_floats(DTYPES[type], 100_000, random) for _ in range(2))
    modest = random.uniform(-8, 8, x.size).astype(x.dtype)
    for name, second in (("atan2", y), ("powf", y), ("powf", modest), ("fpowi", modest.astype(np.int32))):
        true = true_result(BINARY.get(name, np.float_power), *(quieted(each) for each in (x, second)))
        assert_within(0.501, run(f"math.{name}", quieted(x), quieted(second)), true, x, second)


def quieted(x):
    """C libraries disagree on the power of a signalling NaN."""
    return (
        np.where(true_result(np.isnan, x), np.array(np.nan).astype(x.dtype), x) if x.dtype.kind != "i" else x
    )


FAST_SCALES = {
    "exp": lambda x, true: abs(true) * (1 + abs(x) / 4),
    **dict.fromkeys(["log", "log2", "log10"], lambda x, true: 2 * np.maximum(abs(true), 1)),
    "tanh": lambda x, true: np.ones_like(true),
    **dict.fromkeys(["exp2", "sqrt", "rsqrt", "divf"], lambda x, true: abs(true)),
}


@pytest.mark.parametrize("name", FAST_SCALES)
def test_fast_math(name):
    """The documented bounds, which hold where no operand is denormal and no divisor is over 2^126."""
    arguments = sample_pairs(np.float32, 60_000) if name == "divf" else [samples(np.float32, 60_000)]
    size = true_result(abs, arguments[-1])
    arguments = [
        each[~((size > 0) & (size < 2.0**-126) | (size > 2.0**126) & (size < np.inf))] for each in arguments
    ]
    true = true_result((UNARY | {"sqrt": np.sqrt, "divf": np.divide})[name], *arguments)
    for skew in (0, 1, -1):
        actual = run(f"{'arith' if name == 'divf' else 'math'}.{name}", *arguments, skew=skew, fast_math=True)
        with np.errstate(all="ignore"):
            errors = abs(
                np.clip(actual.astype(float), -(2.0**128), 2.0**128) - np.clip(true, -(2.0**128), 2.0**128)
            )
            bound = 2.0**-21 * np.nan_to_num(FAST_SCALES[name](arguments[0].astype(float), true)) + 2.0**-126
        assert np.array_equal(np.isnan(actual), np.isnan(true))
        assert not (errors > bound).any(), arguments[0][errors > bound][:5]
