"""What rounding does to a deep function's results, as seen in a run with random errors.

A tolerance allows for the worst at every op, and after a few layers for anything. Here each tensor of the
source gets an error of the size that its own op may make, and the results show what comes of them all.
"""

from collections.abc import Sequence

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Wanted, within
from gpucodegen.verify.case import Case
from gpucodegen.verify.comparison import Mismatch, Output, as_numbers
from gpucodegen.verify.float_formats import DEVIATIONS, FLOATS, float_format
from gpucodegen.verify.inputs import Expected, Inputs

_LEAST_ELEMENTS = 32  # For a median to be steady.


class Noise:
    def __init__(self, case: Case, inputs: Inputs, wanted: Wanted | None) -> None:
        self._outputs, self._expected = case.outputs, Expected(case.reference, inputs, wanted)
        self._random = np.random.default_rng(case.seed)
        self._noisy = case.reference.evaluate(inputs.arrays, wanted, watcher=self._disturb).results

    def require_near(self, results: Sequence[Array | None]) -> None:
        """Only the median error is judged, since one run says little of the rare large ones."""
        for place, (output, got) in enumerate(zip(self._outputs, results, strict=True)):
            if got is None or output.type not in FLOATS:
                continue
            exact, noise = self._exact_and_noise(place, output)
            counts = np.isfinite(exact) & (exact != 0)
            if np.count_nonzero(counts) < _LEAST_ELEMENTS:
                continue
            errors = np.nan_to_num(abs(as_numbers(got, output.type)[counts] - exact[counts]), nan=np.inf)
            error, usual = np.median(errors), np.median(noise[counts])
            if error > DEVIATIONS * usual:
                raise Mismatch(
                    f"{output.name} is off by {error:.2g} in the median, where rounding explains {usual:.2g}"
                )

    def values(self, place: int, lean: float) -> Array:
        """As Expected's, with the variance that was seen in place of the one that is allowed for."""
        if (output := self._outputs[place]).type not in FLOATS:
            return self._expected.values(place, lean)
        exact, noise = self._exact_and_noise(place, output)
        pairs = exact.astype(np.complex128)
        with np.errstate(all="ignore"):
            pairs.imag = noise**2 + np.mean(noise**2, where=np.isfinite(exact))
        return pairs

    def _exact_and_noise(self, place: int, output: Output) -> tuple[Array, Array]:
        exact, noisy = self._expected.values(place, 0.0).real, np.ravel(self._noisy[place])
        with np.errstate(all="ignore"):
            noise = abs(noisy.real - exact) + np.sqrt(noisy.imag)
            least = abs(exact) * float_format(output.type).roundoff / 2
        return exact, np.nan_to_num(np.maximum(noise, least), nan=np.inf, posinf=np.inf)

    def _disturb(self, pairs: Array, box: Box, _: float) -> None:
        part = within(pairs, box)
        if (is_inexact := np.isfinite(part.imag) & (part.imag > 0)).any():
            old = part[is_inexact]
            part[is_inexact] = old.real + np.sqrt(old.imag) * self._random.standard_normal(old.size)
