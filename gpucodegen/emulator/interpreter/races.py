"""Finds missing barriers, which threads that go in step would never show."""

import numpy as np

from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.numbers import padded
from gpucodegen.runtime.elements import Array

_NONE, _SEVERAL = -1, -2


class Races:
    """Which warp has read, and which has written, each element of shared memory since the last barrier."""

    def __init__(self, size: int, threads: int, warp_size: int) -> None:
        self._readers, self._writers = np.full((2, size), _NONE, np.int8)
        self._threads, self._warp_size = np.arange(threads), warp_size

    def barrier(self) -> None:
        self._readers.fill(_NONE)
        self._writers.fill(_NONE)

    def read(self, addresses: Array, mask: Array | None) -> None:
        addresses, threads = self._accesses(addresses, mask)
        # Warps that write one element write the same value, and each may read its own back.
        self._require_none(
            self._writers[addresses] >= 0, self._writers, addresses, threads, "reads", "written"
        )
        self._note(self._readers, addresses, threads)

    def write(self, addresses: Array, mask: Array | None) -> None:
        addresses, threads = self._accesses(addresses, mask)
        self._require_none(
            self._readers[addresses] != _NONE, self._readers, addresses, threads, "writes", "read"
        )
        self._note(self._writers, addresses, threads)

    def _accesses(self, addresses: Array, mask: Array | None) -> tuple[Array, Array]:
        threads = padded(self._threads, addresses.ndim - 1)
        addresses, threads, chosen = np.broadcast_arrays(addresses, threads, True if mask is None else mask)
        return addresses[chosen], threads[chosen]

    def _require_none(
        self, suspect: Array, warps: Array, addresses: Array, threads: Array, does: str, done: str
    ) -> None:
        if (racing := np.flatnonzero(suspect & (warps[addresses] != threads // self._warp_size))).size:
            problem = f"it {does} byte {addresses[racing[0]]} of shared memory, which another warp has {done}"
            raise Fault(f"missing barrier: {problem}", int(threads[racing[0]]))

    def _note(self, table: Array, addresses: Array, threads: Array) -> None:
        warps, earlier = threads // self._warp_size, table[addresses]
        table[addresses] = warps
        table[addresses[(table[addresses] != warps) | ((earlier != _NONE) & (earlier != warps))]] = _SEVERAL
