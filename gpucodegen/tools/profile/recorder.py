"""A trace that keeps each instruction's requests as one array, since a long kernel makes millions."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpucodegen.emulator import Trace, UnsupportedKernel
from gpucodegen.emulator.addresses import OFFSET_BITS, PRIVATE_REGION, SHARED_REGION, Kind
from gpucodegen.emulator.batch import Array, Batch
from gpucodegen.emulator.machine import machine
from gpucodegen.emulator.translation.writer import Site
from gpucodegen.tools.profile.instructions import has_lanes
from gpucodegen.tools.profile.sectors import runs

_SIFT_EVERY = 1 << 15  # Records, which should still be in the host's cache.


@dataclass(frozen=True)
class Requests:
    """An instruction's reads, or its writes, of one memory. The arrays are [request, lane].

    A lane that takes no part has size 0. The copy engine has one lane, and a request for each row.
    """

    instruction: str
    memory: str
    is_shared: bool
    offsets: Array
    sizes: Array


class Recorder(Trace):
    """`sites` are those of the kernel that is to run."""

    def __init__(self, sites: Sequence[Site]) -> None:
        super().__init__()
        self._recorded: list[Requests] = []
        self.accesses = 0
        self._has_lanes = np.array([has_lanes(site.instruction) for site in sites])
        self._length = machine().variable("trace_length")
        self._sifted = 0

    def take(self) -> list[Requests]:
        """All since the last time."""
        taken, self._recorded = self._recorded, []
        return taken

    def count(self, instruction: str, warps: int) -> None:
        super().count(instruction, warps)
        if self._length[0] - self._sifted > _SIFT_EVERY:
            self._sift()

    def end_batch(self, batch: Batch, sites: Sequence[Site], ordinals: range) -> None:
        self._sift()
        records, self._sifted = self._records[: self._sifted], 0
        is_shared = records["address"] >> OFFSET_BITS == SHARED_REGION
        keys = records["site"] << 2 | is_shared << 1 | records["kind"] & Kind.WRITE
        for members in _groups(keys):
            self._recorded += _requests(np.take(records, members), batch, sites)

    def _sift(self) -> None:
        """Drop what no counter looks at. Most of a Hopper kernel's records are of that kind."""
        if (length := int(self._length[0])) > len(self._records):
            raise UnsupportedKernel(f"a workgroup makes over {len(self._records):,} accesses")
        fresh = self._records[self._sifted : length]
        is_global = fresh["address"] >> OFFSET_BITS != SHARED_REGION
        wanted = (is_global | self._has_lanes[fresh["site"]]) & (fresh["kind"] & Kind.LANDING == 0)
        kept = np.compress(wanted, fresh)
        fresh[: len(kept)] = kept
        self.accesses += len(fresh)
        self._length[0] = self._sifted = self._sifted + len(kept)


def _requests(records: Array, batch: Batch, sites: Sequence[Site]) -> Iterator[Requests]:
    """The records are those of one instruction. A masked lane's address means nothing."""
    instruction, regions = sites[records["site"][0]].instruction, records["address"] >> OFFSET_BITS
    for region in np.flatnonzero(np.bincount(regions[records["size"] > 0])).tolist():
        if region == PRIVATE_REGION:
            continue
        sizes = np.where(regions == region, records["size"], 0)
        offsets = records["address"] & (1 << OFFSET_BITS) - 1
        if has_lanes(instruction):
            slots, warp_size = records["slot"], batch.launch.warp_size
            # Only the banks need whole warps, and a serial kernel's idle lanes would fill the host's memory.
            lanes = warp_size if region == SHARED_REGION else int((slots % warp_size).max()) + 1
            offsets, sizes = _by_warp(slots, (offsets, sizes), warp_size, lanes)
        else:
            offsets, sizes = (column[:, None] for column in runs(offsets, sizes))
        used = sizes.any(axis=1)
        name = batch.regions[region].name
        yield Requests(instruction, name, region == SHARED_REGION, offsets[used], sizes[used])


def _by_warp(slots: Array, columns: Sequence[Array], warp_size: int, lanes: int) -> Iterator[Array]:
    """The n-th time that each lane of a warp reaches the instruction makes one request."""
    order, visits = _sorting(slots), np.bincount(slots, minlength=(slots.max() // warp_size + 1) * warp_size)
    visits = visits.reshape(-1, warp_size)[:, :lanes]
    reached = np.arange(visits.max()) < visits[visits.any(axis=1), :, None]  # [warp, lane, turn]
    for column in columns:
        table = np.zeros(reached.shape, np.int64)
        table[reached] = column[order]
        yield table.swapaxes(1, 2).reshape(-1, lanes)


def _groups(keys: Array) -> list[Array]:
    """The positions of each distinct key, in order."""
    counts = np.bincount(keys)
    return np.split(_sorting(keys), counts[counts > 0].cumsum())[:-1]


def _sorting(keys: Array) -> Array:
    """NumPy sorts keys of up to 16 bits in linear time."""
    return np.argsort(keys.astype(np.min_scalar_type(keys.max(initial=0))), kind="stable")
