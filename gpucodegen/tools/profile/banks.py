"""Bank conflicts, by each vendor's model of shared memory. docs/internals/emulator.md gives the sources.

A bank gives one word of four bytes at a time. A warp's request is served in phases, each for as many lanes
as would fill the banks, and only lanes of one phase can conflict. Lanes that want the same word share it.
"""

import numpy as np

from gpucodegen.emulator.batch import Array
from gpucodegen.formats.target import BankModel

IDLE = -1
_WORD = 4

# The phases of ds_read_b128 in each half of a wave, as groups of four adjacent lanes.
_EIGHT_LANES = (0, 5), (1, 4), (2, 7), (3, 6)
_SIXTEEN_LANES = (0, 3, 5, 6), (1, 2, 4, 7)
_WIDE_READS = {"cdna": _EIGHT_LANES, "rdna3": _EIGHT_LANES, "cdna4": _SIXTEEN_LANES}


def phases_and_conflicts(
    offsets: Array, width: int, model: BankModel, *, is_plain_load: bool
) -> tuple[Array, Array]:
    """For each request in `offsets`, which is [request, lane], whose lanes each access `width` bytes."""
    row_bytes = 256 if model == "cdna4" and is_plain_load else 128
    # Accesses are aligned, so two of them are in the same banks or have none in common.
    span = max(width, _WORD)
    groups, lanes = row_bytes // span, offsets.shape[1]
    places = (offsets // span).astype(np.int32)
    if model != "nvidia" and is_plain_load and width == 16:
        quads = np.add.outer(np.arange(0, lanes // 4, 8), _WIDE_READS[model])
        places = places[:, np.add.outer(4 * quads, np.arange(4)).ravel()]
    counts = _serve(places, groups, min(groups, lanes))
    if model == "nvidia" and is_plain_load and width > _WORD:
        paired = _reads_in_pairs(offsets)
        counts[:, paired] = _serve(places[paired], groups, 2 * groups)
    return counts[0], counts[1]


def _reads_in_pairs(offsets: Array) -> Array:
    """Where each lane reads what its neighbour at distance 1 does, or each at distance 2, phases double."""
    lanes = np.arange(offsets.shape[1])
    partners = offsets[:, lanes ^ 1], offsets[:, lanes ^ 2]
    agree = [((offsets == other) | (offsets == IDLE) | (other == IDLE)).all(axis=1) for other in partners]
    paired: Array = agree[0] | agree[1]
    return paired


def _serve(places: Array, groups: int, lanes_per_phase: int) -> Array:
    """A phase takes as many cycles as the most distinct places that it wants from one group of banks."""
    phases = np.sort(places.reshape(-1, lanes_per_phase), axis=1)
    phase, lane = np.nonzero(np.diff(phases, axis=1, prepend=IDLE))
    wanted = np.bincount(phase * groups + phases[phase, lane] % groups, minlength=len(phases) * groups)
    cycles = wanted.reshape(-1, places.shape[1] // lanes_per_phase, groups).max(axis=2)
    used = np.count_nonzero(cycles, axis=1)
    return np.stack([used, cycles.sum(axis=1) - used])
