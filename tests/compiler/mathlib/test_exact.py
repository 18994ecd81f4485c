"""The ops that have one right answer."""

import ml_dtypes
import numpy as np
import pytest
from math_harness import DTYPES, run
from math_reference import any_floats, errors_in_ulp, sample_pairs, special_values, true_result

FLOATS = [DTYPES[name] for name in ("f16", "bf16", "f32", "f64")]


def floats(dtype, seed):
    return np.concatenate([any_floats(dtype, 20_000, np.random.default_rng(seed)), special_values(dtype)])


@pytest.mark.parametrize("dtype", FLOATS)
def test_remf(dtype):
    x, y = (floats(dtype, 0), floats(dtype, 1)) if dtype in FLOATS[:2] else sample_pairs(dtype, 30_000)
    assert not errors_in_ulp(run("arith.remf", x, y), true_result(np.fmod, x, y)).any()


@pytest.mark.parametrize("dtype", FLOATS)
def test_classification(dtype):
    x = floats(dtype, 0)
    size = true_result(np.abs, x)
    is_normal = (size >= float(ml_dtypes.finfo(dtype).smallest_normal)) & (size < np.inf)
    assert np.array_equal(run("math.isinf", x), size == np.inf)
    assert np.array_equal(run("math.isnormal", x), is_normal)


def test_clampf():
    x = np.array([-np.inf, -3, 0.5, 7, np.inf, np.nan], np.float32)
    clamped = run("math.clampf", x, np.full_like(x, -1), np.full_like(x, 2))
    assert np.array_equal(clamped, [-1, -1, 0.5, 2, 2, np.nan], equal_nan=True)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_ipowi(dtype):
    limits = np.iinfo(dtype)
    values = [*range(-9, 70), limits.min, limits.max]
    pairs = [(base, n) for base in values for n in values]
    wrapped = [pow(base, abs(n), 2**limits.bits) if n >= 0 or abs(base) == 1 else 0 for base, n in pairs]
    expected = np.array(wrapped, np.uint64).astype(dtype)
    assert np.array_equal(run("math.ipowi", *np.array(pairs, dtype).T), expected)
