"""This machine's processor as a device: it links kernel.o into the process, and runs it on threads."""

import ctypes
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from math import prod

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.cpu.host import ENTRY
from gpucodegen.runtime.cpu.object_file import linked
from gpucodegen.runtime.device import BUFFER_ALIGNMENT, Bytes, Dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch

THREADS = "GPUCODEGEN_THREADS"

_KERNELS_ALIGNMENT = 16  # What a kernel takes for granted of each buffer.
_Entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int64, ctypes.c_void_p)


class CpuBuffer:
    def __init__(self, data: Bytes) -> None:
        self.data, self.size, self.address = data, data.size, data.ctypes.data

    def write(self, data: Bytes) -> None:
        self.data[: data.size] = data

    def read(self, size: int) -> Bytes:
        return self.data[:size].copy()

    def copy_from(self, source: "CpuBuffer", offset: int, size: int) -> None:
        self.data[offset : offset + size] = source.data[:size]


class CpuDevice:
    def __init__(self, folder: BuiltFolder, on: str | None = None) -> None:
        if on is not None:
            raise UserError(f"{folder.path} was built for a CPU, so it cannot run on {on}: leave out `on`")
        self.threads = thread_count()
        self._library = linked(folder)

    def allocate(self, name: str, size: int) -> CpuBuffer:
        try:
            room = np.empty(size + BUFFER_ALIGNMENT, np.uint8)
        except (MemoryError, ValueError):
            raise UserError(f"there is no room for the {size:,} bytes of {name}") from None
        return CpuBuffer(room[-room.ctypes.data % BUFFER_ALIGNMENT :][:size])

    def borrow(self, data: Bytes) -> CpuBuffer | None:
        return None if data.ctypes.data % _KERNELS_ALIGNMENT else CpuBuffer(data)

    def lend(self, buffer: CpuBuffer, size: int) -> Bytes:
        return buffer.data[:size]

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[CpuBuffer], sizes: Sequence[int]
    ) -> Callable[[], None]:
        entry = _Entry(self._library[ENTRY.format(dispatch["name"])])
        return _Launch(self, entry, prod(grid), dispatch["dynamic_shared_bytes"], buffers, sizes)


class _Launch:
    """Holds on to the code and to all that it points at. ctypes lets go of the GIL while it runs."""

    def __init__(
        self,
        device: CpuDevice,
        entry: Callable[..., None],
        workgroups: int,
        scratch_bytes: int,
        buffers: Sequence[CpuBuffer],
        sizes: Sequence[int],
    ) -> None:
        self._device, self._entry, self._workgroups, self._buffers = device, entry, workgroups, buffers
        values = [*(buffer.address for buffer in buffers), *sizes]
        self._parameters = (ctypes.c_int64 * len(values))(*values)
        self._scratch = [
            device.allocate("scratch", scratch_bytes) for _ in range(min(device.threads, workgroups))
        ]

    def __call__(self) -> None:
        taken = ctypes.c_int64(0)

        def work(scratch: CpuBuffer) -> None:
            self._entry(self._parameters, ctypes.byref(taken), self._workgroups, scratch.address)

        own, *others = self._scratch
        helpers = [_pool(os.getpid(), self._device.threads - 1).submit(work, each) for each in others]
        try:
            work(own)
        finally:  # One that has not started would find nothing left.
            if started := [helper for helper in helpers if not helper.cancel()]:
                wait(started)


def thread_count() -> int:
    if not (asked := os.environ.get(THREADS, "").strip()):
        return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if not asked.isdecimal() or int(asked) < 1:
        raise UserError(f"{THREADS} should be a whole number of threads, 1 or more, not {asked!r}")
    return int(asked)


@cache
def _pool(process: int, threads: int) -> ThreadPoolExecutor:
    """One for each process, since a fork has none of its parent's threads."""
    return ThreadPoolExecutor(threads, thread_name_prefix="gpucodegen")
