"""Clusters: workgroups that run at the same time, and can signal and copy into each other's shared memory.

The top byte of a shared pointer says whose memory it is in. Here that is the owner's rank xor the thread's
own, so a bare offset is local, and any instruction that knows nothing of clusters faults on a remote one.
"""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from gpucodegen.emulator.batch import Array, Batch, Unit
from gpucodegen.emulator.faults import ThreadFault
from gpucodegen.emulator.operation import Operation, OperationTable, Scope, Wait, Warps
from gpucodegen.emulator.ordering import Clocks

RANK_SHIFT = 24
_OFFSET = (1 << RANK_SHIFT) - 1


def counterpart(warps: Warps, slot: int, rank: int) -> int:
    """The slot of the same thread in the cluster's workgroup of that rank."""
    launch = warps.batch.launch
    if not 0 <= rank < launch.cluster:
        warps.fail(slot, f"there is no workgroup of rank {rank} in a cluster of {launch.cluster}")
    return slot + (rank - launch.rank(slot)) * launch.lanes


def owner(warps: Warps, slot: int, pointer: int) -> tuple[int, int]:
    """The thread's counterpart in the workgroup that a pointer leads to, and the offset there."""
    rank = pointer >> RANK_SHIFT & 0xFF ^ warps.batch.launch.rank(slot)
    return counterpart(warps, slot, rank), pointer & _OFFSET


def _map_address(warps: Warps) -> Array:
    """LLVM may do it early, for lanes whose rank does not exist. Only a use of that pointer faults."""
    launch, ranks = warps.batch.launch, warps.integer(1)
    pointers: Array = warps.integer(0) & _OFFSET | (ranks ^ launch.rank(warps.slots)) << RANK_SHIFT
    return pointers


class RemoteSignals(Unit):
    """A workgroup's shared memory goes when it exits, so it must first have waited for others' signals."""

    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self._last: dict[tuple[int, int], tuple[int, int]] = {}  # clock and site, by sender and workgroup

    def note(self, slot: int, receiver: int, site: int) -> None:
        launch = self.batch.launch
        if receiver != slot:
            clock = self.batch.ordering.own_clock(slot // launch.warp_size)
            self._last[slot, receiver // launch.lanes] = clock, site

    def finish(self) -> None:
        launch = self.batch.launch
        for (slot, workgroup), (clock, site) in self._last.items() if launch.sanitize else ():
            warps = np.arange(workgroup * launch.warps, (workgroup + 1) * launch.warps)
            if self.batch.ordering.latest_known(warps, of=slot // launch.warp_size) < clock:
                raise ThreadFault("missing wait: the workgroup that it signals may have exited", slot, site)


@dataclass
class _Round:
    clocks: Clocks
    arrivals: int = 0


class _Barrier(Unit):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.arrived, self.waited = np.zeros((2, batch.size * batch.launch.warps), np.int64)  # by warp
        self._rounds: dict[tuple[int, int], _Round] = defaultdict(lambda: _Round(batch.ordering.nothing()))

    def round_of(self, warp: int) -> _Round:
        return self._rounds[warp // self.batch.launch.cluster_warps, int(self.waited[warp])]

    def missing(self, warp: int) -> int:
        return self.batch.launch.cluster_warps - self.round_of(warp).arrivals


def _arrive(warps: Warps) -> None:
    """A relaxed arrival releases here too: machine code tells the two apart only by a fence."""
    barrier = warps.batch.unit(_Barrier)
    is_first = barrier.arrived[warps.numbers] == barrier.waited[warps.numbers]
    warps.require(is_first[:, None], "its warp arrives at the cluster's barrier twice, with no wait between")
    barrier.arrived[warps.numbers] += 1
    for warp in warps.numbers.tolist():
        use = barrier.round_of(warp)
        use.arrivals += 1
        np.maximum(use.clocks, warps.batch.ordering.release(warp), out=use.clocks)


def _all_have_arrived(warps: Warps) -> Array:
    return np.array([[not warps.batch.unit(_Barrier).missing(warp)] for warp in warps.numbers.tolist()])


def _absent(warps: Warps) -> str:
    return f"{warps.batch.unit(_Barrier).missing(int(warps.numbers[0]))} more warps of its cluster"


def _leave(warps: Warps) -> None:
    barrier = warps.batch.unit(_Barrier)
    for warp in warps.numbers.tolist():
        warps.batch.ordering.acquire(warp, barrier.round_of(warp).clocks)
    barrier.waited[warps.numbers] += 1


_BARRIER = r"(?:nvvm|ptx)\.barrier\.cluster\."

TABLE: OperationTable = {
    r"nvvm\.mapa\.shared\.cluster": lambda: Operation(_map_address, Scope.THREAD),
    rf"{_BARRIER}arrive(?:\.relaxed)?(?:\.aligned)?": lambda: Operation(_arrive, is_barrier=True),
    rf"{_BARRIER}wait(?:\.aligned)?": lambda: Operation(
        _leave, wait=Wait(_all_have_arrived, _absent), is_barrier=True
    ),
}
