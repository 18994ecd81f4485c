"""The phases of a transposed convolution, which let it skip the zeros that it spreads its input with.

    x0 0 x1 0 x2      stride 2, taps a b c        even results: a, c on adjacent inputs
    a  b c                                        odd results:  b
       a b  c

The results at one offset within a stride are a plain convolution of the input itself, with some of the taps.
"""

import math
from typing import Any, NamedTuple

MOST_PHASES = 9  # Each is a dispatch.


class Phase(NamedTuple):
    taps: range
    dilation: int
    before: int  # The input's padding. A negative one cuts elements off.

    def after(self, inputs: Any, results: Any) -> Any:
        """The padding that leaves room for just so many results. The sizes may be symbolic."""
        return results + (len(self.taps) - 1) * self.dilation - inputs - self.before


def phase_of(offset: int, stride: int, padding: int, window: int, dilation: int) -> Phase:
    """`padding` comes before the input once that is spread."""
    step = stride // math.gcd(stride, dilation)
    first = next((tap for tap in range(window) if (offset + tap * dilation - padding) % stride == 0), window)
    return Phase(
        range(first, window, step), step * dilation // stride, (padding - offset - first * dilation) // stride
    )
