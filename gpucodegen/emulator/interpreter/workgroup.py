"""What the threads of one workgroup have in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.emulator.interpreter.memory import POISON, Memory
from gpucodegen.emulator.interpreter.races import Races
from gpucodegen.runtime.device import Dim3
from gpucodegen.runtime.elements import Array

_SHARED_BYTES = 1 << 18  # All that an address in a wgmma descriptor can reach.
_ORDINARY = 0x3C  # A small positive number in every type.


@dataclass
class Barrier:
    """One that counts arrivals, and bytes that are due from the copy engine."""

    expected: int
    pending: int
    bytes_due: int = 0
    phase: int = 0


@dataclass
class Workgroup:
    """Before the distribute stage a function has no threads, and one call stands for all its workgroups."""

    block: Dim3 = (1, 1, 1)
    position: Dim3 = (0, 0, 0)
    warp_size: int = 32
    finds_races: bool = False
    is_contrary: bool = False  # See InterpretedDevice.
    grid: Dim3 = (1, 1, 1)
    checks_axes: bool = False  # An index must stay inside its own axis, and not only inside the buffer.
    # Of a function's loop over workgroups: which to run, unless all, and then how many there are.
    chosen: Sequence[int] | None = None
    count: int = 1
    barriers: dict[int, Barrier] = field(default_factory=dict)  # By address.
    # Groups of copies that land only when they are waited for. The last one is still open.
    copies: list[list[Callable[[], None]]] = field(default_factory=lambda: [[]])
    cluster: list["Workgroup"] = field(default_factory=list, repr=False)  # By rank, with this one among them.
    cluster_arrivals: int = 0
    progress: int = 0  # Grows with anything that might end a wait.
    _allocated: dict[object, int] = field(default_factory=dict)
    _next_address: int = 0

    @property
    def threads(self) -> int:
        return prod(self.block)

    @property
    def order(self) -> int:
        """The step by which to go through work that is parallel."""
        return -1 if self.is_contrary else 1

    @property
    def poison(self) -> int:
        """Each byte of memory that nothing has written."""
        return _ORDINARY if self.is_contrary else POISON

    @cached_property
    def shared(self) -> Array:
        return np.full(_SHARED_BYTES, self.poison, np.uint8)

    @cached_property
    def races(self) -> Races | None:
        return Races(_SHARED_BYTES, self.threads, self.warp_size) if self.finds_races else None

    def allocate(
        self, site: object, count: int, dtype: np.dtype[Any], address: int | None, alignment: int
    ) -> Memory:
        """At `address` once the address stage has placed it, and until then in a place of its own."""
        size = count * dtype.itemsize
        if address is None:
            address = self._allocated.setdefault(site, self._next_address + -self._next_address % alignment)
            self._next_address = max(self._next_address, address + size)
        if address + size > _SHARED_BYTES:
            raise Unsupported(f"over {_SHARED_BYTES} bytes of shared memory")
        return Memory(
            "shared memory", self.shared[address : address + size].view(dtype), None, address, self.races
        )

    def arrive(self, barrier: Barrier, arrivals: int = 0, bytes_due: int = 0) -> None:
        self.progress += 1
        barrier.pending -= arrivals
        barrier.bytes_due += bytes_due
        if barrier.pending <= 0 and barrier.bytes_due == 0:
            barrier.pending += barrier.expected
            barrier.phase += 1

    def spread(self, values: Array) -> Array:
        """With a value for each thread, where all had one between them."""
        return np.broadcast_to(values, (self.threads, *values.shape[1:]))
