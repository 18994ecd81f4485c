"""Hopper's barriers and copy engine.

A copy is done at once, so it is the emulator that finds a missing fence or wait among these.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpucodegen.emulator.instructions.swizzle import swizzled
from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.memory import Memory, View
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, Waiting, decodes
from gpucodegen.emulator.interpreter.workgroup import Barrier
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import TensorMap
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(frozen=True)
class BoundMap:
    memory: Memory
    offset: int
    shape: list[int]
    strides: list[int]
    box: list[int]
    swizzle: int

    @classmethod
    def of(cls, described: TensorMap, views: Sequence[View], sizes: Sequence[int]) -> "BoundMap":
        known = numbered(sizes)
        shape, strides = (
            [evaluate(each, known) for each in part] for part in (described["shape"], described["strides"])
        )
        offset, memory = evaluate(described["offset"], known), views[described["buffer"]].memory
        return cls(memory, offset, shape, strides, described["box"], described["swizzle"])

    def places(self, corner: Sequence[int], address: int) -> tuple[Array, Array, Array]:
        """Of each element of a box: in the tensor, whether it is inside that, and in shared memory."""
        positions, is_inside = np.full(self.box, self.offset), np.ones(self.box, bool)
        for axis, start, extent, stride in zip(
            np.indices(self.box, sparse=True), corner[::-1], self.shape, self.strides, strict=True
        ):
            positions += (start + axis) * stride
            is_inside &= (start + axis >= 0) & (start + axis < extent)
        size = self.memory.elements.itemsize
        shared = swizzled(address + size * np.arange(positions.size), self.swizzle) // size
        return positions.ravel(), is_inside.ravel(), shared


def _each_thread(frame: Frame, *operands: Array) -> Iterator[list[int]]:
    columns = np.stack([frame.group.spread(each) for each in operands], axis=1)
    yield from (columns if frame.active is None else columns[frame.group.spread(frame.active)]).tolist()


def _barrier(frame: Frame, address: int) -> Barrier:
    if address not in frame.group.barriers:
        raise Fault(f"the mbarrier at byte {address} of shared memory has not been initialised")
    return frame.group.barriers[address]


@decodes("llvm.inttoptr")
def _pointer(_: Op) -> Run:
    return lambda _, address: address


@decodes("nvvm.setmaxregister", "nvvm.fence.proxy", "nvvm.fence.mbarrier.init", "nvvm.wgmma.fence.aligned")
@decodes("nvvm.wgmma.commit.group.sync.aligned", "nvvm.wgmma.wait.group.sync.aligned")
@decodes("nvvm.cp.async.bulk.commit.group", "nvvm.cp.async.bulk.wait_group")
def _nothing(_: Op) -> Run:
    return lambda *_: None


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
            frame.group.arrive(_barrier(frame, address), *([1, *amount] if expects else amount or [1]))

    return run


@decodes("nvvm.mbarrier.try_wait.parity")
def _wait(_: Op) -> Run:
    def run(frame: Frame, addresses: Array, parities: Array, _: Array) -> Waiting:
        for address, parity in set(map(tuple, _each_thread(frame, addresses, parities))):
            while _barrier(frame, address).phase % 2 == parity:
                yield

    return run


@decodes("nvvm.cp.async.bulk.tensor.shared.cluster.global")
def _load_box(op: Op) -> Run:
    split = op.splitter()

    def run(frame: Frame, *operands: Any) -> None:
        (addresses,), (bound,), corners, (barriers,), *_ = split(operands)
        shared = frame.group.shared.view(bound.memory.elements.dtype)
        for address, barrier, *corner in _each_thread(frame, addresses, barriers, *corners):
            positions, is_inside, places = bound.places(corner, address)
            shared[places] = np.where(
                is_inside, bound.memory.load(positions, is_inside), np.zeros((), shared.dtype)
            )
            frame.group.arrive(_barrier(frame, barrier), bytes_due=-places.size * shared.itemsize)

    return run


@decodes("nvvm.cp.async.bulk.tensor.global.shared.cta")
def _store_box(_: Op) -> Run:
    def run(frame: Frame, bound: BoundMap, *operands: Array) -> None:
        shared = frame.group.shared.view(bound.memory.elements.dtype)
        for address, *corner in _each_thread(frame, *operands):
            positions, is_inside, places = bound.places(corner, address)
            bound.memory.store(positions, shared[places], is_inside)

    return run
