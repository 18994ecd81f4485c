"""Hopper's copy engine, the TMA, which moves a box of a tensor between global and shared memory."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import prod

import numpy as np

from gpucodegen.emulator.addresses import in_shared
from gpucodegen.emulator.batch import Array, Batch, Unit
from gpucodegen.emulator.faults import ThreadFault
from gpucodegen.emulator.instructions.clusters import counterpart
from gpucodegen.emulator.instructions.conversions import rounded_to_tf32
from gpucodegen.emulator.instructions.mbarriers import Mbarriers
from gpucodegen.emulator.instructions.swizzle import CHUNK, swizzled
from gpucodegen.emulator.operation import Operation, OperationTable, Scope, Warps
from gpucodegen.emulator.tensor_maps import copy_problem, windows_from


@lru_cache(maxsize=256)
def _rows(box: tuple[int, ...], element_bytes: int, swizzle: int, shared: int) -> tuple[Array, Array]:
    """Where each row starts in the box, and the addresses of its chunks in shared memory."""
    starts = np.indices((*box[:-1], 1)).reshape(len(box), -1).T
    offsets = shared + np.arange(0, prod(box) * element_bytes, CHUNK).reshape(len(starts), -1)
    return starts, in_shared(swizzled(offsets, swizzle))


class _Box:
    """One copy's box, as rows of its contiguous dimension. The instruction lists that dimension first."""

    def __init__(
        self,
        warps: Warps,
        slot: int,
        tensor_map: int,
        shared: int,
        corner: Sequence[int],
        offsets: Sequence[int] = (),
    ) -> None:
        bound, corner, offsets = warps.batch.launch.tensor_maps.get(tensor_map), corner[::-1], offsets[::-1]
        if bound is None:
            warps.fail(slot, "its tensor map is not one of the kernel's parameters")
        if problem := copy_problem(bound.shape, bound.im2col, corner, offsets):
            warps.fail(slot, problem)
        if shared % 128:
            warps.fail(
                slot, f"misaligned box at offset {shared} of shared memory: it needs a multiple of 128"
            )
        size, width = bound.element_bytes, bound.box[-1]
        if corner[-1] * size % CHUNK:
            warps.fail(slot, f"misaligned box at column {corner[-1]}, which is not a multiple of 16 bytes")

        row_indices, self.chunks = _rows(tuple(bound.box), size, bound.swizzle, shared)
        first = min(max(-corner[-1], 0), width)
        end = max(min(bound.shape[-1] - corner[-1], width), first)
        if bound.im2col:
            indices = windows_from(bound.shape, bound.im2col, corner, offsets, bound.box[0])
        else:
            indices = row_indices + corner
        inside = ((indices >= 0) & (indices < bound.shape))[:, :-1].all(axis=1)
        # The part that is inside the tensor.
        self.rows = np.flatnonzero(inside & (end > first))
        self.bytes = slice(first * size, end * size)
        self.addresses = bound.address + indices[self.rows] @ bound.strides + first * size


def _load(
    rank: int,
    shared: int,
    barrier: int,
    tensor_map: int,
    corner: int,
    offsets: int = 0,
    multicast: int = 0,
    flag: int = 0,
) -> Operation:
    """The arguments after the rank are the positions of the operands, and 0 for one that it lacks."""

    def compute(warps: Warps) -> None:
        batch, site = warps.batch, warps.site
        taps = range(offsets, offsets + rank - 2) if offsets else ()
        operands = barrier, tensor_map, shared, *range(corner, corner + rank), *taps
        for slot, signal, pointer, offset, *start in warps.threads(*operands):
            tap = [each & 0xFFFF for each in start[rank:]]
            box = _Box(warps, slot, pointer, offset & 0xFFFF_FFFF, start[:rank], tap)
            data = np.zeros((len(box.chunks), box.chunks.shape[1] * CHUNK), np.uint8)
            data[box.rows, box.bytes] = batch.load(
                site, slot, box.addresses, box.bytes.stop - box.bytes.start, CHUNK
            )
            if batch.launch.tensor_maps[pointer].rounds_to_tf32:
                data = rounded_to_tf32(data.view(np.uint32)).view(np.uint8)
            abandoned = ThreadFault(
                "missing wait: the workgroup exits while this copy is in flight", slot, site
            )
            for receiver in _receivers(warps, slot, multicast, flag):
                mbarrier = batch.unit(Mbarriers).of(warps, slot, receiver, signal)
                batch.claim_remotely(site, slot, receiver, box.chunks, CHUNK)
                mbarrier.attach(partial(batch.land, site, receiver, box.chunks, data), abandoned)
                mbarrier.update(bytes_due=-data.size)

    return Operation(compute, Scope.THREAD)


def _receivers(warps: Warps, slot: int, multicast: int, flag: int) -> list[int]:
    """The operand at `multicast` is a mask of ranks, and any at `flag` says whether that counts."""
    if not multicast or (flag and not warps.immediate(flag) & 1):
        return [slot]
    mask = int(warps.integer(multicast)[warps.slots == slot][0]) & 0xFFFF
    return [counterpart(warps, slot, rank) for rank in range(mask.bit_length()) if mask >> rank & 1]


@dataclass
class _Queue:
    """One thread's stores. Groups count from 1."""

    committed: int = 0
    read: int = 0  # the groups that are known to be done with shared memory
    stores: list[tuple[int, int, Callable[[], None]]] = field(default_factory=list)  # group, site, landing


class _Stores(Unit):
    def __init__(self, batch: Batch) -> None:
        super().__init__(batch)
        self.queues: defaultdict[int, _Queue] = defaultdict(_Queue)

    def agent(self, slot: int) -> int:
        launch = self.batch.launch
        return self.batch.ordering.agent(("stores", slot % (launch.cluster * launch.lanes)))

    def finish(self) -> None:
        for slot, queue in self.queues.items():
            for group, site, land in queue.stores:
                if group > queue.read and self.batch.launch.sanitize:
                    problem = (
                        "missing wait: the workgroup exits while this copy still reads its shared memory"
                    )
                    raise ThreadFault(problem, slot, site)
                land()


def _store(rank: int, shared: int, tensor_map: int, corner: int) -> Operation:
    def compute(warps: Warps) -> None:
        batch, site, stores = warps.batch, warps.site, warps.batch.unit(_Stores)
        for slot, pointer, offset, *start in warps.threads(tensor_map, shared, *range(corner, corner + rank)):
            if min(start) < 0:
                warps.fail(slot, "a box that is stored cannot start at a negative coordinate")
            box, queue = _Box(warps, slot, pointer, offset & 0xFFFF_FFFF, start), stores.queues[slot]
            if not box.rows.size:
                continue
            chunks, group = box.chunks[box.rows, : -(-box.bytes.stop // CHUNK)], queue.committed + 1
            fenced = batch.ordering.fenced(slot // warps.lanes.size)
            rows = batch.load_asynchronously(site, slot, chunks, (stores.agent(slot), group), fenced)
            data = rows.reshape(len(chunks), -1)[:, box.bytes]
            batch.claim(site, slot, box.addresses, data.shape[1], CHUNK)
            queue.stores.append((group, site, partial(batch.land, site, slot, box.addresses, data)))

    return Operation(compute, Scope.THREAD, has_agent=True, stores_through_maps=True)


def _queues(warps: Warps) -> Iterator[tuple[int, _Queue]]:
    """Threads that have never stored have nothing to commit, or to wait for."""
    queues = warps.batch.unit(_Stores).queues
    return ((slot, queues[slot]) for (slot,) in warps.threads() if slot in queues)


def _commit(warps: Warps) -> None:
    for _, queue in _queues(warps):
        queue.committed += 1


def _wait(only_reads: str | None) -> Operation:
    def compute(warps: Warps) -> None:
        for slot, queue in _queues(warps):
            done, agent = queue.committed - warps.immediate(0), warps.batch.unit(_Stores).agent(slot)
            queue.read = max(queue.read, done)
            warps.batch.ordering.observe(slot // warps.lanes.size, agent, done)
            while not only_reads and queue.stores and queue.stores[0][0] <= done:
                queue.stores.pop(0)[2]()

    return Operation(compute, Scope.THREAD)


_INTRINSIC, _PTX = r"nvvm\.cp\.async\.bulk\.tensor\.", r"ptx\.cp\.async\.bulk\.tensor\.([1-5])d\."
_PTX_LOAD = rf"{_PTX}shared::(?:cta|cluster)\.global(?:\.tile)?\.mbarrier::complete_tx::bytes"
_HINT = r"(?:\.L2::cache_hint)?"

TABLE: OperationTable = {
    rf"{_INTRINSIC}g2s\.tile\.([1-5])d": lambda rank: _load(
        int(rank), 0, 1, 2, 3, multicast=int(rank) + 3, flag=int(rank) + 5
    ),
    rf"{_INTRINSIC}g2s\.cta\.tile\.([1-5])d": lambda rank: _load(int(rank), 0, 1, 2, 3),
    rf"{_INTRINSIC}g2s\.im2col\.([3-5])d": lambda rank: _load(
        int(rank), 0, 1, 2, 3, int(rank) + 3, multicast=2 * int(rank) + 1, flag=2 * int(rank) + 3
    ),
    rf"{_INTRINSIC}g2s\.cta\.im2col\.([3-5])d": lambda rank: _load(int(rank), 0, 1, 2, 3, int(rank) + 3),
    rf"{_PTX_LOAD}{_HINT}": lambda rank: _load(int(rank), 0, int(rank) + 2, 1, 2),
    rf"{_PTX_LOAD}\.multicast::cluster{_HINT}": lambda rank: _load(
        int(rank), 0, int(rank) + 2, 1, 2, multicast=int(rank) + 3
    ),
    rf"{_PTX}shared::(?:cta|cluster)\.global\.im2col\.mbarrier::complete_tx::bytes": lambda rank: _load(
        int(rank), 0, int(rank) + 2, 1, 2, offsets=int(rank) + 3
    ),
    rf"{_INTRINSIC}s2g\.tile\.([1-5])d": lambda rank: _store(int(rank), 0, 1, 2),
    rf"{_PTX}global\.shared::cta(?:\.tile)?\.bulk_group{_HINT}": lambda rank: _store(
        int(rank), tensor_map=0, corner=1, shared=int(rank) + 1
    ),
    r"(?:nvvm|ptx)\.cp\.async\.bulk\.commit[._]group": lambda: Operation(_commit, Scope.THREAD),
    r"(?:nvvm|ptx)\.cp\.async\.bulk\.wait[._]group(\.read)?": _wait,
}
