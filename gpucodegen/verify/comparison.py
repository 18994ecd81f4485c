"""Compares a kernel's values with the reference's, each within a tolerance of its own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, reduce

import numpy as np
from numpy.typing import NDArray

from gpucodegen.runtime.elements import Array, Integer, element
from gpucodegen.verify.boxes import Positions, Shape
from gpucodegen.verify.float_formats import DEVIATIONS, FLOATS, UNIFORM, Format, float_format, to_stored
from gpucodegen.verify.verdict import Check

# Room for the f32 rounding that comes before a narrower one, and for the error of this arithmetic.
_SLACK = 1 + 2**-7
_CHUNK = 1 << 20  # Elements compared at once. Each takes about 100 bytes meanwhile.


class Mismatch(Exception):
    """The kernel is wrong, in the way that the message says."""


@dataclass(frozen=True)
class Output:
    name: str
    buffer: str
    type: str
    shape: Shape

    @property
    def stored(self) -> np.dtype[np.generic]:
        return element(self.type).stored

    def element_at(self, position: int) -> str:
        return f"{self.name}[{', '.join(map(str, np.unravel_index(position, self.shape)))}]"

    def require_shape(self, shape: Shape) -> None:
        if shape != self.shape:
            raise Mismatch(f"launch.json gives {self.name} the shape {self.shape}, but it should be {shape}")

    def unwritten(self, first: int, count: int) -> Mismatch:
        return Mismatch(f"{self.element_at(first)} is never written; {count:,} in all are not")


def compare(
    check: Check,
    output: Output,
    positions: Positions | range,
    got: Array,
    expected: Callable[[float], Array],
    wording: str = "{element} is {got}, but should be {wanted}",
) -> None:
    """`got` holds the elements at these increasing positions, as does `expected(lean)` for the reference."""
    expected, first, count = cache(expected), "", 0
    for start in range(0, len(positions), _CHUNK):
        part = slice(start, start + _CHUNK)
        if output.type in FLOATS and _is_exact(got[part], expected(0.0)[part], output.type):
            check.tolerance = check.tolerance or 0.0
            continue
        with np.errstate(all="ignore"):
            values, (wanted, tolerance) = (
                as_numbers(got[part], output.type),
                _interval(expected(0.0)[part], output.type),
            )
            right = _within(values, wanted, tolerance)
            if not right.all():  # Rounding may have tipped a comparison, or the like, the other way.
                leaning = [_interval(expected(lean)[part], output.type) for lean in (-DEVIATIONS, DEVIATIONS)]
                right |= _between(values, [(wanted, tolerance), *leaning])
            _note_tolerance(check, wanted, tolerance)
        if not count and not right.all():
            at = int(np.argmin(right))
            allowed = f" ± {tolerance[at]:.2g}" if tolerance[at] else ""
            first = wording.format(
                element=output.element_at(positions[start + at]),
                got=_shown(values[at]),
                wanted=f"{_shown(wanted[at])}{allowed}",
            )
        count += int(np.count_nonzero(~right))
    check.elements_compared += len(positions)
    if count:
        raise Mismatch(f"{first}; {count:,} of {len(positions):,} compared are wrong")


def _is_exact(got: Array, expected: Array, type_: str) -> bool:
    """Most of a tensor that is updated has no error to allow for, which is far quicker to see."""
    if expected.imag.any():
        return False
    with np.errstate(all="ignore"):
        return bool(
            np.array_equal(as_numbers(got, type_), expected.real) and np.isfinite(expected.real).any()
        )


def _between(values: Array, intervals: Sequence[tuple[Array, Array]]) -> NDArray[np.bool_]:
    """Whether each value is in one of its intervals, or lies between two that differ."""
    middles, margins = zip(*intervals, strict=True)
    least, greatest, widest = reduce(np.fmin, middles), reduce(np.fmax, middles), reduce(np.fmax, margins)
    inside: NDArray[np.bool_] = (
        (least < greatest) & (least - widest <= values) & (values <= greatest + widest)
    )
    for wanted, tolerance in intervals:
        inside |= _within(values, wanted, tolerance)
    return inside


def as_numbers(stored: Array, type_: str) -> Array:
    return stored.view(float_format(type_).dtype).astype(np.float64) if type_ in FLOATS else stored


def _interval(expected: Array, type_: str) -> tuple[Array, Array]:
    if type_ in FLOATS:
        return expected.real, _tolerance(expected.real, expected.imag, float_format(type_))
    values, kind = to_stored(expected, type_), element(type_)
    return kind.decode(values) if isinstance(kind, Integer) else values, np.zeros_like(values)


def _tolerance(value: Array, variance: Array, format_: Format) -> Array:
    """The last rounding is allowed its largest error. All the others are allowed DEVIATIONS between them."""
    last = np.maximum(np.abs(value) * format_.roundoff, format_.underflow)
    others = np.sqrt(np.maximum(variance - UNIFORM * last**2, 0))
    tolerance = np.nan_to_num(_SLACK * last + DEVIATIONS * others, nan=np.inf, posinf=np.inf)
    return np.where((variance == 0) | ~np.isfinite(value), 0, tolerance)


def _within(values: Array, wanted: Array, tolerance: Array) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = values == wanted
    if values.dtype.kind == "f":
        same |= (np.isnan(values) & np.isnan(wanted)) | (np.abs(values - wanted) <= tolerance)
    return same


def _note_tolerance(check: Check, wanted: Array, tolerance: Array) -> None:
    if (finite := np.isfinite(wanted)).any():
        sizes, margins = np.abs(wanted[finite].astype(np.float64)), tolerance[finite]
        if sizes.any():
            sizes, margins = sizes[sizes > 0], margins[sizes > 0]
        typical = np.median(sizes) or 1
        relative = float(np.median(margins) / typical)
        check.elements_unjudged += int(np.count_nonzero(margins > np.maximum(sizes, typical)))
        check.tolerance = max(check.tolerance or 0.0, min(relative, 1e300))  # JSON has no infinity.


def _shown(number: np.generic) -> str:
    return f"{number:.9g}" if isinstance(number, np.floating) else str(number)
