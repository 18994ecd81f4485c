"""A record of what each warp asked of memory, for counters to be built on."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from gpucodegen.emulator.addresses import OFFSET_BITS, PRIVATE_REGION, SHARED_REGION, Kind
from gpucodegen.emulator.batch import Array, Batch
from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.emulator.machine import machine
from gpucodegen.emulator.memory import sparse_bytes
from gpucodegen.emulator.translation.writer import Site
from gpucodegen.runtime.device import Dim3

_RECORD = np.dtype(
    [("address", "i8"), ("size", "i8"), ("slot", "i4"), ("site", "i4"), ("kind", "i4")], align=True
)
_CAPACITY = 1 << 25
_SPACES = {SHARED_REGION: "shared", PRIVATE_REGION: "private"}


@dataclass(frozen=True)
class Request:
    """What one warp reads or writes in one buffer, in one execution of an instruction.

    The three arrays have an entry for each lane that takes part. The copy engine and wgmma have no
    lanes: each of their pieces is a request of the thread that issued them.
    """

    instruction: str  # the line of kernel.ll
    workgroup: Dim3
    warp: int
    space: str  # global, shared or private
    buffer: str
    writes: bool
    lanes: Array
    offsets: Array
    sizes: Array


class Trace:
    """Pass one to a launch of a few workgroups.

    `executed` counts, by its line of kernel.ll, the warps that ran each barrier, cross-lane, matrix or
    asynchronous instruction. `requests` are in the order of the warps, then of the instructions.
    """

    def __init__(self) -> None:
        self.requests: list[Request] = []
        self.executed: Counter[str] = Counter()
        self._records = sparse_bytes(_CAPACITY * _RECORD.itemsize, "a trace").view(_RECORD)

    def count(self, instruction: str, warps: int) -> None:
        self.executed[instruction] += warps

    def begin_batch(self) -> None:
        machine().configure(trace=self._records, trace_length=0, trace_capacity=_CAPACITY)

    def end_batch(self, batch: Batch, sites: Sequence[Site], ordinals: range) -> None:
        if (length := int(machine().variable("trace_length")[0])) > _CAPACITY:
            raise UnsupportedKernel(
                f"{length} accesses are too many to trace: run fewer workgroups, or smaller"
            )
        launch, records = batch.launch, self._records[:length]
        for group in _by_request(records[records["kind"] & Kind.LANDING == 0], launch.warp_size):
            address, _, slot, site, kind = group[0].item()
            workgroup, warp = divmod(slot // launch.warp_size, launch.warps)
            region = address >> OFFSET_BITS
            request = Request(
                instruction=sites[site].instruction,
                workgroup=launch.position(ordinals[workgroup]),
                warp=warp,
                space=_SPACES.get(region, "global"),
                buffer=batch.regions[region].name,
                writes=bool(kind & Kind.WRITE),
                lanes=group["slot"] % launch.warp_size,
                offsets=group["address"] & (1 << OFFSET_BITS) - 1,
                sizes=group["size"],
            )
            self.requests.append(request)


def _by_request(records: Array, warp_size: int) -> Iterator[Array]:
    """Lanes run one after another here, so the n-th time that each reaches an access makes a request."""
    access = records["site"].astype(np.int64) << 1 | records["kind"] & Kind.WRITE
    order = np.lexsort((access, records["slot"]))
    records, access = records[order], access[order]
    starts = _changes(records["slot"], access)
    turn = np.arange(len(records)) - np.flatnonzero(starts)[starts.cumsum() - 1]

    real = np.flatnonzero(records["size"])  # A masked lane has its turn, but asks for nothing.
    keys = [
        key[real] for key in (records["address"] >> OFFSET_BITS, turn, access, records["slot"] // warp_size)
    ]
    order = np.lexsort(keys)
    bounds = np.flatnonzero(_changes(*(key[order] for key in keys)))
    yield from np.split(records[real[order]], bounds)[1:]


def _changes(*keys: Array) -> Array:
    changed: Array = np.any([np.diff(key, prepend=-1) != 0 for key in keys], axis=0)
    return changed
