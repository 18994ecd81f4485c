"""Arrays of gigabytes that cost only the pages in use."""

import ctypes
import mmap
import os
import tempfile
from math import prod

import numpy as np
from numpy.typing import DTypeLike, NDArray

from gpucodegen.emulator.memory import MAP_NORESERVE, sparse_bytes
from gpucodegen.runtime.elements import Array, element

_MAP_FIXED = 0x10
_SCANNED_WHOLE = 1 << 24

_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_void_p
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, *[ctypes.c_int] * 3, ctypes.c_int64]
_libc.mincore.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p]


def view(memory: Array, type_: str, shape: tuple[int, ...]) -> Array:
    """The start of a buffer, as a tensor of an MLIR type."""
    stored = element(type_).stored
    return memory.reshape(-1).view(np.uint8)[: prod(shape) * stored.itemsize].view(stored).reshape(shape)


def sparse_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    return sparse_bytes(prod(shape) * np.dtype(dtype).itemsize, "a tensor").view(dtype).reshape(shape)


def repeated(period: Array, shape: tuple[int, ...]) -> Array:
    """`period`, a whole number of pages, over and over: the same memory, mapped many times."""
    count = -(-prod(shape) // period.size)
    array = sparse_zeros((count * period.size,), period.dtype)
    with tempfile.TemporaryFile() as file:
        file.write(period.view(np.uint8).data)
        file.flush()
        access, flags = mmap.PROT_READ | mmap.PROT_WRITE, mmap.MAP_PRIVATE | _MAP_FIXED | MAP_NORESERVE
        for address in range(array.ctypes.data, array.ctypes.data + array.nbytes, period.nbytes):
            if _libc.mmap(address, period.nbytes, access, flags, file.fileno(), 0) != address:
                raise MemoryError(os.strerror(ctypes.get_errno()))
    return array[: prod(shape)].reshape(shape)


def true_positions(flags: NDArray[np.bool_]) -> NDArray[np.int64]:
    """As np.flatnonzero, but without reading the pages of a sparse array that nothing has touched."""
    if flags.size <= _SCANNED_WHOLE:
        return np.flatnonzero(flags)
    lead = flags.ctypes.data % mmap.PAGESIZE
    resident = np.zeros(-(-(lead + flags.size) // mmap.PAGESIZE), np.uint8)
    if _libc.mincore(flags.ctypes.data - lead, lead + flags.size, resident.ctypes.data):
        return np.flatnonzero(flags)
    edges = np.flatnonzero(np.diff(resident & 1, prepend=0, append=0)) * mmap.PAGESIZE - lead
    runs = [start + np.flatnonzero(flags[start:stop]) for start, stop in edges.clip(0).reshape(-1, 2)]
    return np.concatenate([np.zeros(0, np.int64), *runs])
