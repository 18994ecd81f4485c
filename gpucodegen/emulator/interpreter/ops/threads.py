"""What passes between threads: ids, barriers, shuffles and asynchronous copies."""

from typing import Any

import numpy as np

from gpucodegen.emulator.interpreter.faults import Fault, Unsupported
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import index, padded
from gpucodegen.emulator.interpreter.ops.accesses import mask_of, run_of
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array


@decodes("gpu.thread_id")
def _thread_id(op: Op) -> Run:
    axis = "xyz".index(op.keyword("dimension"))
    return lambda frame: _bounded(
        op, np.unravel_index(np.arange(frame.group.threads), frame.group.block, order="F")[axis]
    )


@decodes("gpu.block_id")
def _block_id(op: Op) -> Run:
    axis = "xyz".index(op.keyword("dimension"))
    return lambda frame: _bounded(op, index(frame.group.position[axis]))


@decodes("gpu.cluster_block_id")
def _rank(op: Op) -> Run:
    is_x = op.keyword("dimension") == "x"
    return lambda frame: _bounded(op, index(frame.group.position[0] % len(frame.group.cluster) * is_x))


@decodes("gpu.grid_dim")
def _grid_dim(op: Op) -> Run:
    axis = "xyz".index(op.keyword("dimension"))
    return lambda frame: index(frame.group.grid[axis])


def _bounded(op: Op, ids: Array) -> Array:
    if "upper_bound" in op.attributes and ids.max() >= op.attributes["upper_bound"].value:
        raise Fault(f"it gives {ids.max()}, which is not under its upper_bound")
    return ids


@decodes("gpu.barrier")
def _barrier(_: Op) -> Run:
    """The threads go in step, so there is nothing to wait for."""
    return lambda frame: frame.group.races and frame.group.races.barrier()


@decodes("nvvm.bar.warp.sync")
def _warp_barrier(_: Op) -> Run:
    return lambda *_: None


@decodes("gpu.shuffle")
def _shuffle(op: Op) -> Run:
    if op.keyword("mode") != "xor":
        raise Unsupported(f"gpu.shuffle {op.keyword('mode')}")

    def run(frame: Frame, values: Array, mask: Array, _: Array) -> list[Array]:
        return [frame.group.spread(values)[np.arange(frame.group.threads) ^ mask], np.ones(1, bool)]

    return run


@decodes("nvgpu.device_async_copy")
def _start_copy(op: Op) -> Run:
    """It lands only when it is waited for, so that a missing wait gives a wrong result."""
    split, count = op.splitter(), op.attributes["dstElements"].value

    def run(frame: Frame, *operands: Any) -> None:
        destination: View
        (destination,), to, (source,), at, limit = split(operands)
        is_read = np.arange(count) < padded(limit[0] if limit else index(count), 1)
        values = source.memory.load(run_of(source, at, (count,)), mask_of(frame, 1, is_read))
        values = np.where(is_read, values, np.zeros((), values.dtype))
        positions, mask = run_of(destination, to, (count,)), mask_of(frame, 1)
        if races := frame.group.races:
            races.write(destination.memory.addresses(positions), mask)
        frame.group.copies[-1].append(lambda: destination.memory.store(positions, values, mask))

    return run


@decodes("nvvm.cp.async.commit.group")
def _commit(_: Op) -> Run:
    return lambda frame: frame.group.copies.append([])


@decodes("nvvm.cp.async.wait.group")
def _wait(op: Op) -> Run:
    left = op.attributes["n"].value

    def run(frame: Frame) -> None:
        while len(frame.group.copies) > left + 1:
            for land in frame.group.copies.pop(0):
                land()

    return run
