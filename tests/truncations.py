"""`arith.truncf` in every rounding mode, around ties, subnormals and overflow."""

import ml_dtypes
import numpy as np
from compiled import assert_identical
from programs import Function

TYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f8E4M3FN": ml_dtypes.float8_e4m3fn,
    "f8E5M2": ml_dtypes.float8_e5m2,
    "f8E4M3FNUZ": ml_dtypes.float8_e4m3fnuz,
}
MODES = ("to_nearest_even", "to_nearest_away", "toward_zero", "upward", "downward")
CASTS = [
    ("f32", "f16"),
    ("f32", "bf16"),
    ("f64", "f32"),
    ("f64", "f16"),
    ("f64", "bf16"),
    ("f32", "f8E4M3FN"),
]
CASTS += [("f16", "f8E5M2"), ("bf16", "f8E4M3FNUZ")]


def truncations(wide, narrow):
    """A function with a result for each mode, its argument, and what it must give."""
    kind, bits = TYPES[narrow], f"uint{ml_dtypes.finfo(TYPES[narrow]).bits}"
    last = int(np.array(ml_dtypes.finfo(kind).max, kind).view(bits))
    codes = np.unique([0, 1, 2, last - 1, last, *np.random.default_rng(0).integers(0, last, 60)])

    def value(codes):
        """The one after the largest is what a longer exponent would make it."""
        within = np.minimum(codes, last).astype(bits).view(kind).astype(np.float64)
        gap = np.diff(np.array([last - 1, last], bits).view(kind).astype(np.float64))
        return within + gap * (codes > last)

    low, high = value(codes), value(codes + 1)
    middle = ((low + high) / 2).astype(TYPES[wide])
    just = [np.nextafter(middle, np.array(towards, TYPES[wide])) for towards in (0, np.inf)]
    x = np.concatenate([low.astype(TYPES[wide]), middle, *just])
    size, (codes, low, high) = x.astype(np.float64), (np.tile(each, 4) for each in (codes, low, high))
    is_tie, is_past, is_inexact = 2 * size == low + high, 2 * size > low + high, size > low
    steps_up = {  # For positive numbers, and for negative ones.
        "to_nearest_even": [is_past | (is_tie & (codes % 2 == 1))] * 2,
        "to_nearest_away": [is_past | is_tie] * 2,
        "toward_zero": [False, False],
        "upward": [is_inexact, False],
        "downward": [False, is_inexact],
    }
    special = np.array([np.inf, -np.inf, np.nan], TYPES[wide])
    huge = np.array([ml_dtypes.finfo(TYPES[wide]).max], TYPES[wide])
    f, wanted = Function(), []
    argument = f.argument([2 * len(x) + 4], wide)
    for mode in MODES:
        sides = [sign * value(codes + up) for sign, up in zip((1, -1), steps_up[mode], strict=True)]
        clamped = value(np.array([last])) if mode in ("toward_zero", "downward") else [np.inf]
        with np.errstate(over="ignore", invalid="ignore"):
            wanted.append(np.concatenate([*sides, special.astype(np.float64), clamped]).astype(kind))
    body = "%y = arith.truncf %x0 {} : {} to {}\nlinalg.yield %y : {}".format
    results = [f.generic("i->i", [argument], body(mode, wide, narrow, narrow), (0, narrow)) for mode in MODES]
    return f.returning(*results), np.concatenate([x, -x, special, huge]), wanted


def check_truncations(compile_, wide, narrow):
    source, x, wanted = truncations(wide, narrow)
    for got, want in zip(compile_(source)(x), wanted, strict=True):
        assert_identical(got.astype(np.float64), want.astype(np.float64))
