"""The workgroups that run side by side, and the access to their memory that instructions need.

Warps and lanes are numbered through the whole batch. A lane's number is called its slot.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from gpucodegen.emulator.addresses import POISON, PRIVATE_REGION, SHARED_REGION, Kind, Region
from gpucodegen.emulator.faults import AccessFault
from gpucodegen.emulator.launch import Launch
from gpucodegen.emulator.machine import machine
from gpucodegen.emulator.ordering import AGENT_AND_LANE, AGENT_SHIFT, IN_FLIGHT, LANE_SHIFT, Clocks, Ordering
from gpucodegen.runtime.device import Bytes

Array = NDArray[Any]
Slots = int | Array
Moment = tuple[int, int]  # an agent, and a value of its clock

CELL_BYTES = 24


class Unit:
    """State that a family of instructions keeps for a batch, such as its mbarriers."""

    def __init__(self, batch: "Batch") -> None:
        self.batch = batch

    def finish(self) -> None:
        """Called when every thread has exited."""


UnitT = TypeVar("UnitT", bound=Unit)


class LocalMemory:
    """Shared or private memory: a row for each workgroup, or each thread. `cell_span` 0 is unwatched."""

    def __init__(self, name: str, rows: int, size: int, cell_span: int = 0) -> None:
        self.stride = size + -size % 16
        total = rows * self.stride
        self._bytes, self._written = np.empty(total, np.uint8), np.empty(total, np.uint8)
        self._cells = np.empty(total // cell_span * CELL_BYTES if cell_span else 0, np.uint8)
        cells = self._cells.ctypes.data if cell_span else 0
        self.region = Region(
            name, self._bytes.ctypes.data, size, self._written.ctypes.data, 0, cells, cell_span or 1
        )

    def reset(self) -> None:
        self._written.fill(0)
        self._cells.fill(0)


class Batch:
    def __init__(
        self, launch: Launch, size: int, shared: LocalMemory, private: LocalMemory, ordering: Ordering
    ):
        self.launch = launch
        self.size = size  # in workgroups, though the last batch may run fewer
        self.ordering = ordering
        self.regions = {**launch.regions, SHARED_REGION: shared.region, PRIVATE_REGION: private.region}
        self._memories = shared, private
        self._units: dict[type[Unit], Any] = {}

    def reset(self) -> None:
        for memory in self._memories:
            memory.reset()
        self.ordering.reset()
        self._units.clear()

    def finish(self) -> None:
        for unit in self._units.values():
            unit.finish()

    def unit(self, kind: type[UnitT]) -> UnitT:
        if kind not in self._units:
            self._units[kind] = kind(self)
        unit: UnitT = self._units[kind]
        return unit

    def load(self, site: int, slots: Slots, addresses: Array, size: int, alignment: int) -> Bytes:
        """Gives [*addresses.shape, size]."""
        data = np.empty((*addresses.shape, size), np.uint8)
        self._transfer(site, slots, addresses, data, alignment, Kind.READ)
        return data

    def load_asynchronously(
        self, site: int, slot: int, addresses: Array, until: Moment, fenced: Clocks
    ) -> Bytes:
        """Read pieces of 16 bytes through the async proxy. They count as being read until that moment."""
        data = np.empty((*addresses.shape, 16), np.uint8)
        self._transfer(site, slot, addresses, data, 16, Kind.READ, _restamp(until), fenced.ctypes.data)
        return data

    def store(self, site: int, slots: Slots, addresses: Array, data: Array, alignment: int) -> None:
        """`data` is [*addresses.shape, element]."""
        self._transfer(site, slots, addresses, data, alignment, Kind.WRITE | Kind.STAGED)

    def claim(self, site: int, slots: Slots, addresses: Array, size: int, alignment: int) -> None:
        """Start an asynchronous write. Until it lands the bytes are poison, and any access to them races."""
        poison = np.full((*addresses.shape, size), POISON, np.uint8)
        self._transfer(site, slots, addresses, poison, alignment, Kind.WRITE, (0, IN_FLIGHT))

    def load_remotely(self, site: int, slot: int, owner: int, address: int, size: int) -> Bytes:
        """From the shared memory of `owner`, which is a slot in the same cluster."""
        data = np.empty(size, np.uint8)
        self._transfer_for(slot, site, owner, np.array(address), data, Kind.READ)
        return data

    def claim_remotely(self, site: int, slot: int, owner: int, addresses: Array, size: int) -> None:
        poison = np.full((*addresses.shape, size), POISON, np.uint8)
        self._transfer_for(slot, site, owner, addresses, poison, Kind.WRITE)

    def _transfer_for(
        self, slot: int, site: int, owner: int, addresses: Array, data: Bytes, kind: Kind
    ) -> None:
        """In another's memory, with the thread's own stamp and clocks. A write is left in flight."""
        warp, lane = divmod(slot, self.launch.warp_size)
        cleared, stamp = _restamp((warp % self.launch.cluster_warps, self.ordering.own_clock(warp) + 1))
        restamp = cleared, stamp | lane << LANE_SHIFT | IN_FLIGHT * (kind == Kind.WRITE)
        known = self.ordering.clocks[warp].ctypes.data
        try:
            self._transfer(site, owner, addresses, data, data.shape[-1], kind, restamp, known)
        except AccessFault:
            machine().configure(slot=slot)  # The fault is the thread's, and not the owner's.
            raise AccessFault from None

    def land(self, site: int, slots: Slots, addresses: Array, data: Array, at: Moment | None = None) -> None:
        """Finish an asynchronous write, as if made at that moment, or else by the threads now."""
        stamp = _restamp(at) if at else (0, 0)
        self._transfer(site, slots, addresses, data, 1, Kind.WRITE | Kind.LANDING, stamp)

    def _transfer(
        self,
        site: int,
        slots: Slots,
        addresses: Array,
        data: Array,
        alignment: int,
        kind: Kind,
        restamp: Sequence[int] = (0, 0),
        clocks: int | None = None,
    ) -> None:
        if not (count := addresses.size):
            return
        who = np.full(addresses.shape, slots, np.int64)
        where, data = np.ascontiguousarray(addresses, np.int64), np.ascontiguousarray(data)
        arrays = who.ctypes.data, where.ctypes.data, data.ctypes.data
        if not machine().transfer(
            *arrays, count, data.nbytes // count, alignment, site, kind, *restamp, clocks
        ):
            raise AccessFault(through_async_proxy=clocks is not None)


def _restamp(moment: Moment) -> tuple[int, int]:
    """The bits to clear in a thread's stamp, and those to set."""
    agent, clock = moment
    return AGENT_AND_LANE | IN_FLIGHT, agent << AGENT_SHIFT | min(clock, IN_FLIGHT - 1)
