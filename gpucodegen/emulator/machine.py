"""Python's handle on the code in native/, and on the kernels that are linked against it."""

import ctypes
import re
import threading
from collections.abc import Mapping
from ctypes import c_int32, c_int64, c_void_p
from functools import cache
from importlib.resources import files
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpucodegen.emulator.addresses import REGION_COUNT, Region
from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.runtime.cpu import jit

# The machine's state is in global variables, so there is one launch at a time in a process.
LOCK = threading.Lock()

_FILES = ("accesses.ll", "races.ll", "threads.ll", "warps.ll")
_Run = ctypes.CFUNCTYPE(c_int32, c_void_p, c_void_p, c_int64)
_Transfer = ctypes.CFUNCTYPE(
    c_int32, *[c_void_p] * 3, *[c_int64] * 3, c_int32, c_int32, c_int64, c_int64, c_void_p
)
_REGION_FIELDS = 7


class Machine:
    def __init__(self) -> None:
        text = (
            "".join((files(__package__) / "native" / name).read_text() for name in _FILES) + jit.NARROW_FLOATS
        )
        exports = {"emu_run", "emu_transfer", *re.findall(r"^@(emu_\w+)", text, re.M)}
        self.library = jit.link(jit.compile_object(text, level=1), exports)
        self._run = _Run(self.library["emu_run"])
        self.transfer = _Transfer(self.library["emu_transfer"])

    def variable(self, name: str, dtype: DTypeLike = np.int64, length: int = 1) -> NDArray[Any]:
        """A writable view of the variable emu_<name>."""
        memory = ctypes.c_byte * (length * np.dtype(dtype).itemsize)
        return np.frombuffer(memoryview(memory.from_address(self.library[f"emu_{name}"])), dtype)

    def configure(self, **settings: int | NDArray[Any]) -> None:
        """Set variables to numbers, or to the addresses of arrays, which the caller must keep alive."""
        for name, setting in settings.items():
            number = setting if isinstance(setting, int) else setting.ctypes.data
            c_int64.from_address(self.library[f"emu_{name}"]).value = number

    def map(self, regions: Mapping[int, Region]) -> None:
        table = self.variable("regions", length=_REGION_FIELDS * REGION_COUNT).reshape(REGION_COUNT, -1)
        table[:] = 0
        for index, each in regions.items():
            shift = each.cell_span.bit_length() - 1
            table[index] = each.host_address, each.written, each.cells, each.size, each.initialised, shift, 0

    def run(self, step: int, threads: NDArray[np.bool_]) -> bool:
        """Call the native function `step` for each thread in [warp, lane]. Returns False if one faulted."""
        return bool(self._run(step, threads.ctypes.data, len(threads)))


@cache
def machine() -> Machine:
    return Machine()


class NativeCode(Protocol):
    """What the scheduler runs. A step is for one thread, or with `by_warp` is as native/warps.ll says."""

    start: int
    resume: int
    tables: list[int]
    frame_bytes: int  # for each lane
    by_warp: bool


class NativeKernel:
    """`text` defines emu_start, emu_resume if it is a coroutine, and emu_table_0 and so on."""

    by_warp = False

    def __init__(self, name: str, text: str, tables: int, is_coroutine: bool) -> None:
        symbols = [f"emu_table_{index}" for index in range(tables)]
        steps = ["emu_start", "emu_resume"] if is_coroutine else ["emu_start"]
        try:
            # Optimising a large kernel takes four times as long, and it runs hardly any faster.
            image = jit.compile_object(text, level=0)
            self._library = jit.link(image, steps + symbols, uses=[machine().library.name])
        except RuntimeError as error:
            raise UnsupportedKernel(f"{name}: the emulator cannot run this: {str(error).strip()}") from None
        self.start: int = self._library["emu_start"]
        self.resume: int = self._library[steps[-1]]
        self.tables: list[int] = [self._library[symbol] for symbol in symbols]
        self.frame_bytes = self._measure_frame() if is_coroutine else 0

    def _measure_frame(self) -> int:
        """Start one thread with no room for its frame. It says what it needs, and goes no further."""
        zeros = np.zeros(REGION_COUNT, np.int64)
        native = machine()
        native.configure(warps=1, cluster=1, warp_size=1, by_warp=0, frame_stride=0)
        native.configure(arguments=zeros, thread_ids=zeros, workgroup_ids=zeros, clocks=zeros)
        native.run(self.start, np.ones((1, 1), np.bool_))
        return int(native.variable("frame_bytes")[0])
