"""mbarrier: a phase ends when its arrivals are in, and so are the bytes that it was told to expect."""

from collections.abc import Callable, Iterator

import numpy as np

from gpucodegen.emulator.addresses import in_shared, locate
from gpucodegen.emulator.batch import Array, Batch, Moment, Unit
from gpucodegen.emulator.faults import ThreadFault
from gpucodegen.emulator.instructions.clusters import RemoteSignals, owner
from gpucodegen.emulator.operation import Operation, OperationTable, Scope, Wait, Warps

# The state is kept here, and this in shared memory, so that a store over a barrier is noticed.
_MARK = np.frombuffer(b"mbarrier", np.uint64)
_COUNT_LIMIT = 1 << 20


class Mbarrier:
    def __init__(self, batch: Batch, slot: int, address: int, count: int, earlier: "Mbarrier | None") -> None:
        self.name = f"the mbarrier at offset {locate(address)[1]}"
        self.count = self.pending = count
        self.bytes_due = self.phase = 0
        self._agent = batch.ordering.agent((batch.launch.rank(slot), address))
        self._start: int = earlier.phase_end[1] if earlier else 0  # A clock never goes back.
        self._arrivals, self._completed = batch.ordering.nothing(), batch.ordering.nothing()
        self._batch = batch
        self.copies: list[tuple[Moment, Callable[[Moment], None], ThreadFault | None]] = []

    @property
    def phase_end(self) -> Moment:
        return self._agent, self._start + self.phase + 1

    def attach(self, land: Callable[[Moment], None], if_abandoned: ThreadFault | None = None) -> None:
        """A copy lands only when a thread has waited for the current phase."""
        self.copies.append((self.phase_end, land, if_abandoned))

    def release(self, warp: int) -> None:
        np.maximum(self._arrivals, self._batch.ordering.release(warp), out=self._arrivals)

    def update(self, arrivals: int = 0, bytes_due: int = 0) -> None:
        self.pending -= arrivals
        self.bytes_due += bytes_due
        if self.pending == 0 and self.bytes_due == 0:
            self._arrivals[:, self._agent] = self.phase_end[1]
            self._completed = self._arrivals.copy()
            self.phase, self.pending = self.phase + 1, self.count

    def arrive(self, warps: Warps, slot: int, arrivals: int = 1, bytes_due: int = 0) -> None:
        if not 0 < arrivals <= self.pending:
            warps.fail(slot, f"{self.name} gets {arrivals} arrivals, but its phase lacks only {self.pending}")
        if not 0 <= bytes_due < _COUNT_LIMIT:
            warps.fail(slot, f"{self.name} cannot expect {bytes_due} bytes")
        self.update(arrivals, bytes_due)

    def acquire(self, warp: int) -> None:
        while self.copies and self.copies[0][0] < self.phase_end:
            moment, land, _ = self.copies.pop(0)
            land(moment)
        self._batch.ordering.acquire(warp, self._completed)


class Mbarriers(Unit):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.by_place: dict[tuple[int, int], Mbarrier] = {}

    def place(self, slot: int, pointer: int) -> tuple[int, int]:
        return slot // self.batch.launch.lanes, in_shared(pointer)

    def check(self, warps: Warps, operand: int) -> None:
        """Each thread must name a barrier, and be ordered after its initialisation."""
        slots, addresses = warps.slots[warps.active], in_shared(warps.integer(operand)[warps.active])
        intact = self.batch.load(warps.site, slots, addresses, 8, 8).view(np.uint64) == _MARK
        if not intact.all():
            offset = locate(int(addresses[intact.argmin()]))[1]
            warps.fail(
                int(slots[intact.argmin()]), f"there is no mbarrier at offset {offset} of shared memory"
            )

    def at(self, slot: int, pointer: int) -> Mbarrier:
        return self.by_place[self.place(slot, pointer)]

    def of(self, warps: Warps, slot: int, holder: int, pointer: int) -> Mbarrier:
        """As `check` and `at`, in the workgroup of `holder`, which is a slot of the same cluster."""
        address = in_shared(pointer)
        if self.batch.load_remotely(warps.site, slot, holder, address, 8).view(np.uint64) != _MARK:
            warps.fail(slot, f"there is no mbarrier at offset {locate(address)[1]} of shared memory")
        return self.at(holder, pointer)

    def named_by(self, warps: Warps, operand: int, *others: int) -> Iterator[tuple[Mbarrier, int, list[int]]]:
        """For each thread: its barrier, its slot and its other operands."""
        self.check(warps, operand)
        for slot, pointer, *values in warps.threads(operand, *others):
            yield self.at(slot, pointer), slot, values

    def finish(self) -> None:
        for barrier in self.by_place.values():
            for _, _, fault in barrier.copies:
                if fault and self.batch.launch.sanitize:
                    raise fault


def _write(warps: Warps, contents: Array) -> None:
    slots, addresses = warps.slots[warps.active], in_shared(warps.integer(0)[warps.active])
    warps.batch.store(warps.site, slots, addresses, np.tile(contents, (len(slots), 1)), 8)


def _initialise(warps: Warps) -> None:
    counts, barriers = warps.integer(1), warps.batch.unit(Mbarriers)
    warps.require((counts > 0) & (counts < _COUNT_LIMIT), "an mbarrier's count must be from 1 to 2^20 - 1")
    _write(warps, _MARK)
    for slot, pointer, count in warps.threads(0, 1):
        place = barriers.place(slot, pointer)
        barriers.by_place[place] = Mbarrier(warps.batch, slot, place[1], count, barriers.by_place.get(place))


def _arrival(counted: bool, expects: bool) -> Operation:
    """A second operand is the bytes to expect, or else the number of arrivals."""

    def compute(warps: Warps) -> None:
        barriers = warps.batch.unit(Mbarriers)
        barriers.check(warps, 0)
        for slot, threads, (pointer, *values) in warps.alike(*range(warps.operand_count)):
            barrier, amount = barriers.at(slot, pointer), threads * (values[0] if values else 1)
            if counted:
                barrier.release(slot // warps.lanes.size)
                barrier.arrive(warps, slot, *((threads, amount) if expects else (amount,)))
            else:
                barrier.update(bytes_due=amount)

    return Operation(compute, Scope.THREAD)


def _arrive_in_cluster(warps: Warps) -> None:
    batch = warps.batch
    for slot, pointer, count in warps.threads(0, 1):
        receiver, offset = owner(warps, slot, pointer)
        barrier = batch.unit(Mbarriers).of(warps, slot, receiver, offset)
        barrier.release(slot // warps.lanes.size)
        barrier.arrive(warps, slot, count)
        batch.unit(RemoteSignals).note(slot, receiver, warps.site)


def _phase_is_over(warps: Warps) -> Array:
    """A wait on what is no barrier ends at once, in a fault."""
    barriers, outcomes, lengths = warps.batch.unit(Mbarriers), [], []
    for slot, threads, (pointer, parity) in warps.alike(0, 1):
        barrier = barriers.by_place.get(barriers.place(slot, pointer))
        outcomes.append(barrier is None or barrier.phase % 2 != parity)
        lengths.append(threads)
    over = np.zeros_like(warps.active)
    over[warps.active] = np.repeat(outcomes, lengths)
    return over


def _shortfall(warps: Warps) -> str:
    slot, pointer, parity = next(warps.threads(0, 1))
    barrier = warps.batch.unit(Mbarriers).at(slot, pointer)
    state = f"phase {barrier.phase} lacks {barrier.pending} of {barrier.count} arrivals"
    return f"parity {parity} of {barrier.name}, whose {state} and {barrier.bytes_due} bytes"


def _acquire(warps: Warps) -> Array:
    barriers = warps.batch.unit(Mbarriers)
    barriers.check(warps, 0)
    for slot, _, (pointer, parity) in warps.alike(0, 1):
        if parity not in (0, 1):
            warps.fail(slot, "a phase's parity must be 0 or 1")
        barriers.at(slot, pointer).acquire(slot // warps.lanes.size)
    return np.ones_like(warps.active)


def _wait(is_poll: bool) -> Operation:
    return Operation(_acquire, Scope.THREAD, wait=Wait(_phase_is_over, _shortfall, is_poll))


_SUFFIX = r"(?:\.(?:release|acquire))?(?:\.cta|\.scope\.cta\.space\.cta)?(?:\.shared(?:::cta)?)?(?:\.b64)?"
_MBARRIER = r"(?:nvvm|ptx)\.mbarrier\."

TABLE: OperationTable = {
    rf"{_MBARRIER}init{_SUFFIX}": lambda: Operation(
        _initialise, Scope.THREAD, shared_store_bytes=8, has_agent=True
    ),
    rf"{_MBARRIER}inval{_SUFFIX}": lambda: Operation(lambda warps: _write(warps, ~_MARK), Scope.THREAD),
    rf"{_MBARRIER}arrive{_SUFFIX}": lambda: _arrival(counted=True, expects=False),
    r"nvvm\.mbarrier\.arrive\.scope\.(?:cta|cluster)\.space\.cluster": lambda: Operation(
        _arrive_in_cluster, Scope.THREAD
    ),
    rf"{_MBARRIER}arrive\.expect[._]tx{_SUFFIX}": lambda: _arrival(counted=True, expects=True),
    rf"{_MBARRIER}expect[._]tx(?:\.relaxed)?{_SUFFIX}": lambda: _arrival(counted=False, expects=True),
    rf"{_MBARRIER}(?:try|test)[._]wait\.parity(?:\.tl)?{_SUFFIX}": lambda: _wait(is_poll=True),
    # assembly.py's name for a loop around try_wait.
    rf"{_MBARRIER}wait\.parity{_SUFFIX}": lambda: _wait(is_poll=False),
}
