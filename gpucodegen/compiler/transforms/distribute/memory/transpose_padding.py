"""Shared-memory padding for a transpose: finding gaps with which neither order meets a bank conflict.

    a b c d          a b c d .       With a gap after each row, a column's elements are in different banks.
    e f g h    ->    e f g h .

Where threads take several elements at once, a gap would break their alignment. Each run is then cut into
granules, which go to separate planes of the buffer. swizzle_or_pad.py pads a contraction's operands.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from gpucodegen.compiler.layouts.shared import BANK_ROW_BYTES, MOST_PLANES, aligned, most_room
from gpucodegen.compiler.symbolic.division import Division, Quotient, divide
from gpucodegen.compiler.symbolic.index import Atom, Index, Variable

Numbers = NDArray[np.int64]

_WORD = 4
_SAMPLES = 4  # Runs of each side, from which a padding is judged.


class Traffic(NamedTuple):
    """The element at which each access starts, by request and thread, and how many adjacent ones it takes."""

    elements: Numbers
    width: int

    @staticmethod
    def of(runs: Sequence[Sequence[Index]], threads: Numbers) -> "Traffic":
        """From the numbers of the elements in a thread's runs."""
        numbers = np.array([[_evaluated(number, threads) for number in run] for run in runs[:_SAMPLES]])
        width = numbers.shape[1]
        while (np.diff(numbers.reshape(-1, width, len(threads)), axis=1) != 1).any() or (
            numbers[:, ::width] % width
        ).any():
            width //= 2
        return Traffic(numbers[:, ::width], width)


class Padding(NamedTuple):
    """Each run of `width` elements is dealt out in granules to planes, and a `gap` follows each `period`."""

    width: int
    granule: int
    plane: int
    period: int
    gap: int

    def address(self, element: Index) -> Index:
        run, within = divide(element, Index.of(self.width))
        plane, within = divide(within, Index.of(self.granule))
        gaps = divide(element, Index.of(self.period))[0]
        return plane * self.plane + run * self.granule + within + gaps * self.gap

    @property
    def room(self) -> int:
        return self.width // self.granule * self.plane


def best_padding(
    size: int, width: int, pitches: Sequence[int], sides: Sequence[Traffic], element_bytes: int
) -> tuple[float, Padding]:
    """With the degree of conflict that the worse side then has. Wide accesses are tried first."""
    element = Variable("element", (0, size - 1))
    best: tuple[float, Padding] | None = None
    for padding in _candidates(size, pitches, width, element_bytes):
        address = padding.address(element.index)
        degree = max(
            _conflict_degree(
                _evaluated(address, side.elements), min(side.width, padding.granule), element_bytes
            )
            for side in sides
        )
        if best is None or degree < best[0]:
            best = degree, padding
        if degree == 1:
            break
    assert best is not None
    return best


def _candidates(size: int, pitches: Sequence[int], width: int, element_bytes: int) -> Iterator[Padding]:
    row, word = BANK_ROW_BYTES // element_bytes, max(_WORD // element_bytes, 1)
    for granule in (width >> n for n in range(MOST_PLANES.bit_length()) if not n or width >> n >= word):
        planes, unit = width // granule, max(granule, word)
        lengths = [*pitches, *(math.lcm(pitch, row * planes) for pitch in (1, *pitches))]
        periods = sorted({n << k for n in lengths for k in range(4) if n % width == 0 and n << k < size})
        gaps = [unit << n for n in range((row // unit).bit_length() - 1)]
        for period, gap in [(size, 0), *itertools.product(periods, gaps)]:
            plane = aligned(size // planes + size // period * gap, row)
            for offset in (0, *gaps) if planes > 1 else (0,):
                padding = Padding(width, granule, plane + offset, period, gap)
                if padding.room <= most_room(size, element_bytes):
                    yield padding


def _conflict_degree(addresses: Numbers, width: int, element_bytes: int) -> float:
    """On average, for each group of lanes that the banks serve together. 1 means no conflicts."""
    span = max(width * element_bytes, _WORD)
    lanes = BANK_ROW_BYTES // span
    # Threads that a small workgroup lacks repeat its last address, which is no conflict.
    addresses = np.pad(addresses, [(0, 0), (0, 0), (0, -addresses.shape[-1] % lanes)], mode="edge")
    places = np.sort((addresses * element_bytes // span).reshape(-1, lanes), axis=1)
    phase, lane = np.nonzero(np.diff(places, axis=1, prepend=-1))
    wanted = np.bincount(phase * lanes + places[phase, lane] % lanes, minlength=places.size)
    return float(wanted.reshape(-1, lanes).max(axis=1).mean())


def _evaluated(index: Index, values: Numbers) -> Numbers:
    """At each of these values of its one variable."""

    def of(atom: Atom) -> Numbers:
        if not isinstance(atom, Division):
            return values
        dividend = _evaluated(atom.dividend, values)
        return (
            dividend // atom.divisor.offset if isinstance(atom, Quotient) else dividend % atom.divisor.offset
        )

    terms = (math.prod(map(of, atoms), start=factor) for atoms, factor in index.terms.items())
    return np.asarray(sum(terms, np.zeros_like(values)))
