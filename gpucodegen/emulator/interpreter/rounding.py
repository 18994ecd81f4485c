"""arith.truncf in each of its rounding modes."""

from typing import Any

import ml_dtypes
import numpy as np

from gpucodegen.runtime.elements import Array

_NEAREST_EVEN, _DOWNWARD, _UPWARD, _TOWARD_ZERO, _NEAREST_AWAY = range(5)  # As arith numbers them.


def narrowed(values: Array, dtype: np.dtype[Any], mode: int) -> Array:
    """Counts each value in units of the last place that it has in the narrow type, and rounds that count."""
    wide, facts = values.astype(np.float64), ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    exponent = np.maximum(np.frexp(wide)[1] - 1, facts.minexp) - facts.nmant
    units = np.ldexp(wide, -exponent)
    whole = {
        _NEAREST_EVEN: np.rint(units),
        _DOWNWARD: np.floor(units),
        _UPWARD: np.ceil(units),
        _TOWARD_ZERO: np.trunc(units),
        _NEAREST_AWAY: np.trunc(units) + np.copysign(abs(units - np.trunc(units)) >= 0.5, units),
    }[mode]
    rounded, largest = np.ldexp(whole, exponent), float(facts.max)
    lowest = -largest if mode in (_UPWARD, _TOWARD_ZERO) else -np.inf
    highest = largest if mode in (_DOWNWARD, _TOWARD_ZERO) else np.inf
    return np.where(np.isfinite(wide), np.clip(rounded, lowest, highest), wide).astype(dtype)
