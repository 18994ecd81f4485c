"""Cut points: tensors that both the source and a run's launches compute, where a comparison starts afresh.

    source:   x -> a -> b -> c -> d -> y          b is held to t0, and then takes t0's very values.
    launches: x ------> t0 -----> t1 -> y         So d's tolerance has only the roundings of c and d.

They are found by their values, in any order of axes, so nothing that the compiler says is trusted. A tensor
takes a launch's values only once every one of them has passed.
"""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import permutations
from math import prod

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Shape, slices, within
from gpucodegen.verify.checks.trace import Trace, Written
from gpucodegen.verify.comparison import Mismatch, as_numbers, compare
from gpucodegen.verify.float_formats import DEVIATIONS, FLOATS, float_format
from gpucodegen.verify.memory import sparse_zeros
from gpucodegen.verify.verdict import Check

_PROBES = 12
_MOST_AXES = 5  # With more, only the source's own order is tried.
_NEAREST = 32  # The launches' results of one size that a tensor is tried against.
# Errors' mean square, over their variance. With more it is a neighbour, such as a sum before its bias.
_MOST_SCATTER = 2.0
# A wide value that was inexact must stay so, or a narrowing that its launch may skip would become a duty.
_TRACE_OF_ERROR = 2.0**-60


class _Candidate:
    def __init__(self, written: Written, values: Array) -> None:
        self.written, self.format = written, float_format(written.output.type)
        self.values = values.reshape(-1).view(self.format.dtype)

    @cached_property
    def known(self) -> Array:
        known = sparse_zeros(self.written.output.shape, bool)
        for box in self.written.boxes:
            known[slices(box)] = True
        return known.reshape(-1)


class CutPoints:
    """A watcher for one evaluation of the source. `found` has the comparison made at each."""

    def __init__(self, trace: Trace) -> None:
        self.found: dict[Written, Check] = {}
        self._waiting: dict[int, list[_Candidate]] = defaultdict(list)
        self._latest = 0
        for written in (each for step in trace.steps for each in step.written):
            if written.values is not None and written.output.type in FLOATS:
                self._waiting[written.values.size].append(_Candidate(written, written.values))

    def __call__(self, pairs: Array, box: Box, roundoff: float) -> None:
        fitting = [each for each in self._waiting[pairs.size] if each.format.roundoff <= roundoff]
        nearest = sorted(fitting, key=lambda each: abs(each.written.step - self._latest))[:_NEAREST]
        for candidate, order in _likely(pairs, box, nearest) if nearest else ():
            if check := _take(pairs, box, candidate, order):
                self.found[candidate.written], self._latest = check, candidate.written.step
                self._waiting[pairs.size].remove(candidate)
                return


def _likely(pairs: Array, box: Box, candidates: Sequence[_Candidate]) -> list[tuple[_Candidate, Shape]]:
    """Those that agree at a few elements, each with the order in which it has the tensor's axes."""
    orders, positions = _probes(pairs.shape, box)
    expected = pairs.reshape(-1)[positions[0]]
    known = np.array([each.known[positions] for each in candidates])
    with np.errstate(all="ignore"):
        got = np.array([each.values[positions].astype(np.float64) for each in candidates])
        is_far = ~(abs(got - expected.real) <= DEVIATIONS * np.sqrt(expected.imag)) & (got != expected.real)
    agrees = known.any(axis=2) & ~(known & is_far & ~np.isnan(expected.real)).any(axis=2)
    return [(candidates[which], orders[order]) for which, order in np.argwhere(agrees)]


@lru_cache(maxsize=256)
def _probes(shape: Shape, box: Box) -> tuple[list[Shape], Array]:
    """Orders of axes, the tensor's own first, and where a few elements of the box lie in each."""
    long, units = ([axis for axis, n in enumerate(shape) if (n > 1) == side] for side in (True, False))
    orders = [(*units, *each) for each in (permutations(long) if len(long) <= _MOST_AXES else [long])]
    random = np.random.default_rng(0)
    indices = [
        np.array([side[0], side[-1], *random.integers(side.start, side.stop, _PROBES)]) for side in box
    ]
    positions = np.zeros((len(orders), _PROBES + 2), np.int64)
    for row, order in zip(positions, orders, strict=True):
        for place, axis in enumerate(order):
            row += indices[axis] * prod(shape[later] for later in order[place + 1 :])
    return orders, positions


def _take(pairs: Array, box: Box, candidate: _Candidate, order: Shape) -> Check | None:
    """Gives the tensor the candidate's values, if they pass."""

    def in_box(flat: Array) -> Array:
        seen = flat.reshape([pairs.shape[axis] for axis in order]).transpose(np.argsort(order).tolist())
        return within(seen, box)

    output, part, known = candidate.written.output, within(pairs, box), in_box(candidate.known)
    expected, got = part[known], in_box(candidate.values.view(output.stored))[known]
    if not expected.any():  # A launch that reads nothing would match the zeros with which any sum starts.
        return None
    values = as_numbers(got, output.type)
    with np.errstate(all="ignore"):
        scatter = (values - expected.real) ** 2 / expected.imag
    scatter = scatter[np.isfinite(scatter)]
    if scatter.size > _PROBES and scatter.mean() > _MOST_SCATTER:
        return None
    try:
        compare(check := Check("plan", output.name), output, range(got.size), got, lambda _: expected)
    except Mismatch:
        return None
    if check.is_weak:
        return None
    taken = values.astype(np.complex128)
    if candidate.format == candidate.format.arithmetic:
        with np.errstate(all="ignore"):
            taken.imag = np.fmin(expected.imag, (values * _TRACE_OF_ERROR) ** 2)
    part[known] = taken
    return check
