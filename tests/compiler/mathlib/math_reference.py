"""Sample arguments, and the true results to hold the functions against."""

import math
from fractions import Fraction
from pathlib import Path

import ml_dtypes
import mpmath
import numpy as np

DOCS = Path(__file__).parents[3] / "docs/reference/input.md"


def documented_bounds():
    """The error bounds in docs/reference/input.md, as {function: {type: ulp}}."""
    section = DOCS.read_text().split("## Error bounds")[1].split("\n#")[0]
    rows = [line.split("|")[1:4] for line in section.splitlines() if line.startswith("| `")]
    return {
        name.strip(" `"): {"f32": float(f32), "f64": float(f64)}
        for names, f32, f64 in rows
        for name in names.split(",")
    }


def error_function(name):
    """NumPy has none. Python's is precise enough to judge f32, and mpmath's to judge f64."""

    def precisely(x):
        if not 0 < abs(x) < 30:
            return np.longdouble(getattr(math, name)(x))
        with mpmath.workprec(80):
            return np.longdouble(mpmath.nstr(getattr(mpmath, name)(float(x)), 24))

    def function(x):
        each = getattr(math, name) if x.dtype == np.float64 else precisely
        return np.array([each(item) for item in x], x.dtype)

    return function


UNARY = {
    **{name: getattr(np, name) for name in ["exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"]},
    **{name: getattr(np, name) for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    **{f"a{name}": getattr(np, f"arc{name}") for name in ["sin", "cos", "tan", "sinh", "cosh", "tanh"]},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "erf": error_function("erf"),
    "erfc": error_function("erfc"),
}
BINARY = {"powf": np.float_power, "atan2": np.arctan2}


def true_result(function, *arrays):
    wide = np.longdouble if arrays[0].dtype == np.float64 else np.float64
    with np.errstate(all="ignore"):
        return function(*(array.astype(wide) for array in arrays))


def special_values(dtype):
    info = ml_dtypes.finfo(dtype)
    limits = [info.smallest_subnormal, info.smallest_normal, info.max, 1 - info.epsneg, 1 + info.eps]
    positive = np.array([0, 0.5, 1, 2, 2.5, 3, 2**info.nmant + 1, np.inf, np.nan, *limits], dtype)
    return np.concatenate([positive, -positive])


def any_floats(dtype, count, random):
    """Every bit pattern is as likely as any other."""
    return np.frombuffer(random.bytes(count * np.dtype(dtype).itemsize), dtype)


def samples(dtype, count, seed=0):
    """The whole range thinly, and thickly where the functions change method, overflow or underflow."""
    random = np.random.default_rng(seed)
    info, share = np.finfo(dtype), count // 10
    signs = random.choice([-1, 1], share)
    groups = [
        any_floats(dtype, share, random),
        *(random.uniform(-limit, limit, share) for limit in (1, 1.5, 5, 30, 1.25 * info.maxexp)),
        signs * np.exp2(random.uniform(-info.nmant - 4, info.nmant + 4, share)),
        signs + np.exp2(random.uniform(-info.nmant, 0, share)) * random.uniform(-1, 1, share),
        signs * np.pi / 2 * np.floor(np.exp2(random.uniform(0, info.nmant, share))),
        signs * np.exp2(random.uniform(info.minexp - info.nmant, info.minexp + 4, share)),
        special_values(dtype),
    ]
    return np.concatenate([group.astype(dtype) for group in groups])


def sample_pairs(dtype, count, seed=0):
    """Unrelated pairs, all pairs of special values, and pairs whose power is neither 0 nor infinite."""
    random = np.random.default_rng(seed)
    info, x = np.finfo(dtype), samples(dtype, count // 3, seed)
    with np.errstate(all="ignore"):
        in_range = (random.uniform(info.minexp - info.nmant, info.maxexp, x.size) / np.log2(abs(x))).astype(
            dtype
        )
        whole = np.round(in_range)
    special_x, special_y = np.meshgrid(special_values(dtype), special_values(dtype))
    return (
        np.concatenate([x, abs(x), x, special_x.ravel()]),
        np.concatenate([random.permutation(x), in_range, whole, special_y.ravel()]),
    )


def closest_to_quarter_turns(dtype):
    """For each exponent, the float that a continued fraction puts nearest to a multiple of pi/2."""
    info = np.finfo(dtype)
    with mpmath.workprec(1300):
        two_over_pi = Fraction(int(mpmath.ldexp(2 / mpmath.pi, 1300)), 2**1300)
    angles = []
    for exponent in range(-info.nmant, info.maxexp - info.nmant):
        turns = two_over_pi * Fraction(2) ** exponent
        angles.append(math.ldexp(turns.limit_denominator(2 ** (info.nmant + 1) - 1).denominator, exponent))
    return np.array(angles, dtype)


def errors_in_ulp(actual, true):
    """In units of the last place of the true result. A wrong NaN or sign of zero is infinitely wrong."""
    info = ml_dtypes.finfo(actual.dtype)
    overflow = np.ldexp(true.dtype.type(1), info.maxexp)  # Infinity counts as the float after the largest.
    with np.errstate(all="ignore"):
        actual = actual.astype(true.dtype)
        bounded = np.clip(true, -overflow, overflow)
        _, exponent = np.frexp(np.clip(abs(true), float(info.smallest_normal), float(info.max)))
        errors = np.ldexp(abs(np.clip(actual, -overflow, overflow) - bounded), info.nmant + 1 - exponent)
    errors[np.signbit(actual) != np.signbit(true)] = np.inf
    errors[((true == 0) | np.isinf(true)) & (actual != true)] = np.inf
    errors[np.isnan(actual) | np.isnan(true)] = np.inf
    errors[np.isnan(actual) & np.isnan(true)] = 0
    return errors
