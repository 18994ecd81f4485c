"""Hopper's barriers and copy engine.

A copy is done at once, so it is the emulator that finds a missing fence or wait among these.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucodegen.emulator.instructions.clusters import RANK_SHIFT
from gpucodegen.emulator.instructions.conversions import rounded_to_tf32
from gpucodegen.emulator.instructions.swizzle import swizzled
from gpucodegen.emulator.interpreter.faults import Fault, Unsupported
from gpucodegen.emulator.interpreter.memory import Memory, View
from gpucodegen.emulator.interpreter.numbers import uniform
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, Waiting, decodes
from gpucodegen.emulator.interpreter.workgroup import Barrier, Workgroup
from gpucodegen.emulator.tensor_maps import copy_problem, windows_from
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import Im2colWalk, TensorMap
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(frozen=True)
class BoundMap:
    memory: Memory
    offset: int
    shape: list[int]
    strides: list[int]
    box: list[int]
    swizzle: int
    type: str
    im2col: Im2colWalk | None

    @classmethod
    def of(cls, described: TensorMap, views: Sequence[View], sizes: Sequence[int]) -> "BoundMap":
        known = numbered(sizes)
        shape, strides = (
            [evaluate(each, known) for each in part] for part in (described["shape"], described["strides"])
        )
        offset, memory = evaluate(described["offset"], known), views[described["buffer"]].memory
        return cls(
            memory,
            offset,
            shape,
            strides,
            described["box"],
            described["swizzle"],
            described["type"],
            described.get("im2col"),
        )

    def places(
        self, corner: Sequence[int], address: int, offsets: Sequence[int] = ()
    ) -> tuple[Array, Array, Array]:
        """Of each element of a box: in the tensor, whether it is inside that, and in shared memory."""
        corner, offsets = corner[::-1], [each & 0xFFFF for each in reversed(offsets)]
        if problem := copy_problem(self.shape, self.im2col, corner, offsets):
            raise Fault(problem)
        steps = np.indices(self.box, sparse=True)
        if self.im2col:
            *pixels, channel = windows_from(self.shape, self.im2col, corner, offsets, self.box[0]).T[
                ..., None
            ]
            point = [*pixels, channel + steps[1]]
        else:
            point = [start + axis for start, axis in zip(corner, steps, strict=True)]
        positions, is_inside = np.full(self.box, self.offset), np.ones(self.box, bool)
        for index, extent, stride in zip(point, self.shape, self.strides, strict=True):
            positions += index * stride
            is_inside &= (index >= 0) & (index < extent)
        size = self.memory.elements.itemsize
        shared = swizzled(address + size * np.arange(positions.size), self.swizzle) // size
        return positions.ravel(), is_inside.ravel(), shared


def _each_thread(frame: Frame, *operands: Array) -> Iterator[list[int]]:
    columns = np.stack([frame.group.spread(each) for each in operands], axis=1)
    yield from (columns if frame.active is None else columns[frame.group.spread(frame.active)]).tolist()


def _barrier(group: Workgroup, address: int) -> Barrier:
    if address not in group.barriers:
        raise Fault(f"the mbarrier at byte {address} of shared memory has not been initialised")
    return group.barriers[address]


def _ranked(frame: Frame, rank: int) -> Workgroup:
    if rank >= len(cluster := frame.group.cluster):
        raise Fault(f"there is no workgroup of rank {rank} in a cluster of {len(cluster)}")
    return cluster[rank]


@decodes("llvm.inttoptr", "llvm.addrspacecast")
def _pointer(_: Op) -> Run:
    return lambda _, address: address


@decodes("nvvm.setmaxregister", "nvvm.fence.proxy", "nvvm.fence.mbarrier.init", "nvvm.wgmma.fence.aligned")
@decodes("nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned")
@decodes("nvvm.cp.async.bulk.commit.group", "nvvm.cp.async.bulk.wait_group", "nvvm.prefetch")
@decodes("nvvm.barrier.arrive")  # Named barriers only decide who goes first.
def nothing(_: Op) -> Run:
    return lambda *_: None


@decodes("nvvm.mapa")
def _in_rank(_: Op) -> Run:
    """The top byte is one more than the rank, and 0 for the thread's own workgroup."""
    return lambda _, address, rank: address | rank + 1 << RANK_SHIFT


@decodes("nvvm.cluster.arrive.relaxed")
def _arrive_at_cluster(_: Op) -> Run:
    def run(frame: Frame) -> None:
        frame.group.cluster_arrivals += 1
        frame.group.progress += 1

    return run


@decodes("nvvm.cluster.wait")
def _wait_for_cluster(_: Op) -> Run:
    def run(frame: Frame) -> Waiting:
        while any(each.cluster_arrivals < frame.group.cluster_arrivals for each in frame.group.cluster):
            yield

    return run


@decodes("nvvm.stmatrix")
def _store_matrices(op: Op) -> Run:
    """Eight lanes point to the rows of each 8x8 matrix, and four lanes hold each row."""
    if op.keyword("layout") != "row":
        raise Unsupported("an stmatrix that transposes")

    def run(frame: Frame, addresses: Array, *registers: Array) -> None:
        group, count = frame.group, len(registers)
        words = np.stack([group.spread(each).reshape(-1, 8, 4) for each in registers], axis=1)
        rows = group.spread(addresses).reshape(-1, 32)[:, : 8 * count].reshape(-1, count, 8, 1)
        is_running = slice(None) if frame.active is None else group.spread(frame.active)[::32]
        group.shared.view(words.dtype)[(rows // 4 + np.arange(4))[is_running]] = words[is_running]

    return run


@decodes("nvvm.mbarrier.init")
def _initialize(_: Op) -> Run:
    def run(frame: Frame, addresses: Array, counts: Array) -> None:
        frame.group.barriers |= {
            at: Barrier(count, count) for at, count in _each_thread(frame, addresses, counts)
        }

    return run


@decodes("nvvm.mbarrier.arrive", "nvvm.mbarrier.arrive.expect_tx")
def _arrive(op: Op) -> Run:
    expects = op.name.endswith("expect_tx")

    def run(frame: Frame, *operands: Array) -> None:
        for address, *amount in _each_thread(frame, *operands):
            top, offset = divmod(address, 1 << RANK_SHIFT)
            group = _ranked(frame, top - 1) if top else frame.group
            group.arrive(_barrier(group, offset), *([1, *amount] if expects else amount or [1]))

    return run


@decodes("nvvm.mbarrier.try_wait.parity")
def _wait(_: Op) -> Run:
    def run(frame: Frame, addresses: Array, parities: Array, _: Array) -> Waiting:
        for address, parity in set(map(tuple, _each_thread(frame, addresses, parities))):
            while _barrier(frame.group, address).phase % 2 == parity:
                yield

    return run


@decodes("nvvm.cp.async.bulk.tensor.shared.cluster.global")
def _load_box(op: Op) -> Run:
    split = op.splitter()

    def run(frame: Frame, *operands: Any) -> None:
        (addresses,), (bound,), corners, (barriers,), offsets, masks, *_ = split(operands)
        receivers = [_ranked(frame, n) for mask in masks for n in range(16) if uniform(mask) >> n & 1]
        for address, barrier, *start in _each_thread(frame, addresses, barriers, *corners, *offsets):
            positions, is_inside, places = bound.places(start[: len(corners)], address, start[len(corners) :])
            box = bound.memory.load(positions, is_inside)
            box = rounded_to_tf32(box.view(np.uint32)) if bound.type == "tf32" else box
            for group in receivers if masks else [frame.group]:
                group.shared.view(box.dtype)[places] = np.where(is_inside, box, np.zeros((), box.dtype))
                group.arrive(_barrier(group, barrier), bytes_due=-box.nbytes)

    return run


@decodes("nvvm.cp.async.bulk.tensor.global.shared.cta")
def _store_box(_: Op) -> Run:
    def run(frame: Frame, bound: BoundMap, *operands: Array) -> None:
        shared = frame.group.shared.view(bound.memory.elements.dtype)
        for address, *corner in _each_thread(frame, *operands):
            positions, is_inside, places = bound.places(corner, address)
            bound.memory.store(positions, shared[places], is_inside)

    return run
