"""cp.async: each thread's copies into shared memory land when it waits for their group."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from gpucodegen.emulator.addresses import in_shared
from gpucodegen.emulator.batch import Array, Batch, Moment, Unit
from gpucodegen.emulator.instructions.mbarriers import Mbarriers
from gpucodegen.emulator.operation import Operation, OperationTable, Scope, Warps


@dataclass(frozen=True)
class _Copies:
    """Those that one execution of an instruction started."""

    site: int
    slots: Array
    groups: Array
    addresses: Array
    data: Array

    def only(self, chosen: Array) -> "_Copies":
        return _Copies(
            self.site, *(each[chosen] for each in (self.slots, self.groups, self.addresses, self.data))
        )

    def land(self, batch: Batch, at: Moment | None = None) -> None:
        batch.land(self.site, self.slots, self.addresses, self.data, at)


class _Queues(Unit):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.committed = np.zeros(batch.size * batch.launch.lanes, np.int64)
        self.pending: list[_Copies] = []

    def take(self, slots: Array, groups_left: int) -> list[_Copies]:
        """Remove these threads' copies, but for their latest groups. -1 takes uncommitted copies too."""
        limits = np.zeros_like(self.committed)
        limits[slots] = self.committed[slots] - groups_left
        taken, kept = [], []
        for copies in self.pending:
            due = copies.groups < limits[copies.slots]
            if due.all():
                taken.append(copies)
            elif due.any():
                taken.append(copies.only(due))
                kept.append(copies.only(~due))
            else:
                kept.append(copies)
        self.pending = kept
        return taken


def _start(warps: Warps, size: int, length_operand: int) -> None:
    """Bytes past the source's length, if the instruction has one, are filled with zeros."""
    batch, active = warps.batch, warps.active
    has_length = length_operand < warps.operand_count
    lengths = warps.integer(length_operand) if has_length else np.full(active.shape, size)
    warps.require((lengths >= 0) & (lengths <= size), f"the source's length must be from 0 to {size} bytes")
    slots, sources, lengths = warps.slots[active], warps.integer(1)[active], lengths[active]
    data = np.zeros((len(slots), size), np.uint8)
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        chosen = lengths == length
        data[chosen, :length] = batch.load(warps.site, slots[chosen], sources[chosen], length, size)
    addresses, queues = in_shared(warps.integer(0)[active]), batch.unit(_Queues)
    batch.claim(warps.site, slots, addresses, size, size)
    queues.pending.append(_Copies(warps.site, slots, queues.committed[slots], addresses, data))


def _copy(size: str) -> Operation:
    return Operation(lambda warps: _start(warps, int(size), 2), Scope.THREAD, shared_store_bytes=int(size))


def _copy_in_assembly(level: str) -> Operation:
    smallest = 16 if level == "cg" else 4
    return Operation(
        lambda warps: _start(warps, warps.immediate(2), 3), Scope.THREAD, shared_store_bytes=smallest
    )


def _commit(warps: Warps) -> None:
    warps.batch.unit(_Queues).committed[warps.slots[warps.active]] += 1


def _wait(warps: Warps) -> None:
    groups_left = warps.immediate(0) if warps.operand_count else -1
    for copies in warps.batch.unit(_Queues).take(warps.slots[warps.active], groups_left):
        copies.land(warps.batch)


def _arrive_when_landed(counts: str | None) -> Operation:
    """Without .noinc the barrier's count goes up first, so the arrival only holds the phase back."""

    def compute(warps: Warps) -> None:
        batch = warps.batch
        threads = [(barrier, slot) for barrier, slot, _ in batch.unit(Mbarriers).named_by(warps, 0)]
        for barrier in dict(threads):
            slots = [slot for named, slot in threads if named is barrier]
            for copies in batch.unit(_Queues).take(np.array(slots), -1):
                barrier.attach(partial(copies.land, batch))
            if counts:
                barrier.arrive(warps, slots[0], len(slots))

    return Operation(compute, Scope.THREAD)


_EITHER = r"(?:nvvm|ptx)\.cp\.async"

TABLE: OperationTable = {
    r"nvvm\.cp\.async\.c[ag]\.shared\.global\.(4|8|16)(?:\.s)?": _copy,
    r"ptx\.cp\.async\.(ca|cg)\.shared(?:::cta)?\.global(?:\.L2::\d+B)?": _copy_in_assembly,
    rf"{_EITHER}\.commit[._]group": lambda: Operation(_commit, Scope.THREAD),
    rf"{_EITHER}\.wait[._](?:group|all)": lambda: Operation(_wait, Scope.THREAD),
    rf"{_EITHER}\.mbarrier\.arrive(\.noinc)?(?:\.shared(?:::cta)?)?(?:\.b64)?": _arrive_when_landed,
}
