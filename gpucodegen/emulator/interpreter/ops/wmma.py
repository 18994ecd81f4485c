"""NVIDIA's WMMA interface, for 16x16x16 in f16. A fragment's layout is left open, so any will do."""

import numpy as np

from gpucodegen.emulator.instructions.fragments import accumulate, product
from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.emulator.interpreter.memory import Memory
from gpucodegen.emulator.interpreter.ops.accesses import mask_of
from gpucodegen.emulator.interpreter.ops.matrices import as_fields, by_warp
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.runtime.elements import Array

_SIDE = 16
_PER_LANE = 8  # Adjacent elements of a row. An f16 fragment holds each twice.


@decodes("nvvm.wmma.load")
def _load(op: Op) -> Run:
    if op.keyword("eltype") != "f16" or op.keyword("frag") == "c":
        raise Unsupported(f"nvvm.wmma.load of {op.keyword('eltype')}")
    by_rows = op.keyword("layout") == "row"

    def run(frame: Frame, address: Array, stride: Array) -> tuple[Array, ...]:
        memory, positions = _tile(frame, address, stride, np.float16, by_rows)
        return tuple(np.split(memory.load(positions, mask_of(frame, 1)), _PER_LANE // 2, axis=1)) * 2

    return run


@decodes("nvvm.wmma.store")
def _store(op: Op) -> Run:
    by_rows = op.keyword("layout") == "row"

    def run(frame: Frame, address: Array, *operands: Array) -> None:
        *sums, stride = operands
        memory, positions = _tile(frame, address, stride, np.float32, by_rows)
        memory.store(positions, by_warp(frame, sums, np.float32).reshape(-1, _PER_LANE), mask_of(frame, 1))

    return run


@decodes("nvvm.wmma.mma")
def _multiply(_: Op) -> Run:
    def run(frame: Frame, *registers: Array) -> tuple[Array, ...]:
        a, b = (by_warp(frame, registers[at : at + 4], np.uint16).reshape(-1, _SIDE, _SIDE) for at in (0, 8))
        start = by_warp(frame, registers[16:], np.float32)
        return as_fields(accumulate(start, product(a, b, "f16", "f16").reshape(start.shape)))

    return run


def _tile(frame: Frame, address: Array, stride: Array, dtype: type, by_rows: bool) -> tuple[Memory, Array]:
    group = frame.group
    memory = Memory("shared memory", group.shared.view(dtype), races=group.races)
    own = np.arange(group.threads)[:, None] % 32 * _PER_LANE + np.arange(_PER_LANE)
    line, along = np.divmod(own, _SIDE)[:: 1 if by_rows else -1]
    return memory, address[:, None] // memory.elements.itemsize + line * stride[:, None] + along
