"""The emulator's buffers. What nothing has written reads as poison, so that it shows in the results."""

import mmap
import sys

import numpy as np
from numpy.typing import NDArray

from gpucodegen.emulator.addresses import POISON, Region
from gpucodegen.emulator.batch import Array
from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Bytes

# Without it, Linux refuses a mapping that is larger than its memory. Python names it only from 3.13.
MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000 if sys.platform == "linux" else 0)


def sparse_bytes(size: int, purpose: str) -> Bytes:
    """Zeros that cost nothing until a page is touched. NumPy's own would ask for huge pages."""
    try:
        pages = mmap.mmap(-1, max(size, 1), mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | MAP_NORESERVE)
    except (OSError, OverflowError):
        raise UserError(f"this machine has no room for the {size} bytes of {purpose}") from None
    return np.frombuffer(pages, np.uint8)[:size]


class EmulatedBuffer:
    """`bytes` is its memory, not a copy. A byte that nothing has written means nothing there."""

    def __init__(self, name: str, memory: Bytes, initialised: int) -> None:
        self.name = name
        self.size = memory.size
        self.bytes = memory
        self._initialised = initialised
        self._written = sparse_bytes(self.size, name).view(np.bool_)

    @classmethod
    def empty(cls, name: str, size: int) -> "EmulatedBuffer":
        return cls(name, sparse_bytes(size, name), 0)

    @classmethod
    def around(cls, name: str, array: Array) -> "EmulatedBuffer":
        if not (array.flags.c_contiguous and array.flags.writeable):
            raise ValueError(f"the array for {name} must be contiguous and writable")
        return cls(name, array.reshape(-1).view(np.uint8), array.nbytes)

    @property
    def region(self) -> Region:
        return Region(
            self.name, self.bytes.ctypes.data, self.size, self._written.ctypes.data, self._initialised
        )

    def write(self, data: Bytes) -> None:
        self.bytes[: data.size] = data
        self._initialised = max(self._initialised, data.size)

    def read(self, size: int) -> Bytes:
        copy, rest = self.bytes[:size].copy(), slice(self._initialised, size)
        np.copyto(copy[rest], POISON, where=~self._written[rest])
        return copy

    def copy_from(self, source: "EmulatedBuffer", offset: int, size: int) -> None:
        part = slice(offset, offset + size)
        self.bytes[part], self._written[part] = source.read(size), source._written[:size]
        self._written[part][: source._initialised] = True

    def written(self) -> NDArray[np.bool_]:
        """For each byte, whether a kernel has stored to it. A view: slice it before scanning gigabytes."""
        return self._written
