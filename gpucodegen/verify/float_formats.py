"""Floating-point formats, and the two numbers on which every tolerance rests."""

from dataclasses import dataclass, replace
from functools import cache

import ml_dtypes
import numpy as np

from gpucodegen.runtime.elements import BYTE_FLOATS, MICROSCALED, Array, element

# A result may be this many standard deviations of its rounding error away from the reference.
DEVIATIONS = 8.0
# The variance of one rounding, over the square of its largest error: that of a uniform distribution.
UNIFORM = 1 / 3


@dataclass(frozen=True)
class Format:
    name: str
    dtype: np.dtype[np.generic]
    roundoff: float  # The largest relative error of one rounding.
    least_normal: float
    largest: float
    flushes: bool = False  # Whether a subnormal may become zero.

    @property
    def underflow(self) -> float:
        """The largest absolute error of rounding a subnormal."""
        return self.least_normal * (1 if self.flushes else self.roundoff)

    @property
    def overflow(self) -> float:
        """Infinity, or NaN in a format that has none."""
        return float(np.array(np.inf).astype(self.dtype))

    @property
    def arithmetic(self) -> "Format":
        """What math functions and contractions of this type compute in."""
        return self if self.dtype.itemsize >= 4 else replace(float_format("f32"), flushes=self.flushes)


FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64} | {
    name: getattr(ml_dtypes, dtype) for name, dtype in BYTE_FLOATS.items()
}


@cache
def float_format(name: str) -> Format:
    dtype = np.dtype(FLOATS[name])
    facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    # In f64 the reference's own roundings are as large as the kernel's.
    roundoff = float(facts.eps) / (1 if name == "f64" else 2)
    return Format(name, dtype, roundoff, float(facts.smallest_normal), float(facts.max))


def to_stored(values: Array, type_: str) -> Array:
    """Values as a kernel would store them."""
    if type_ in MICROSCALED and values.dtype.kind not in "iu":  # The reference has their codes.
        return values.astype(getattr(ml_dtypes, MICROSCALED[type_])).view(np.uint8)
    if type_ not in FLOATS:
        return values.astype(element(type_).stored)
    with np.errstate(all="ignore"):
        return values.real.astype(float_format(type_).dtype).view(element(type_).stored)
