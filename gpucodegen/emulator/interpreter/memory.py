"""Buffers, and the strided views of them that stand for memrefs and tensors alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import TYPE_CHECKING, Any

import numpy as np

from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.numbers import index, padded, uniform
from gpucodegen.emulator.memory import sparse_bytes
from gpucodegen.runtime.elements import Array

if TYPE_CHECKING:
    from gpucodegen.emulator.interpreter.races import Races

POISON = 0xFF  # A NaN in every float type that has one there.
_POISONED_UP_TO = 1 << 24  # Bytes. Anything larger is left sparse.


@dataclass(frozen=True)
class Memory:
    name: str
    elements: Array
    written: Array | None = None  # For an argument: a flag for each byte, with a row for each element.
    address: int = 0  # In shared memory, of its first byte.
    races: "Races | None" = None
    order: Array | None = None  # Where each element lies, if not in its own place.

    @classmethod
    def undefined(cls, name: str, count: int, dtype: np.dtype[Any], poison: int) -> "Memory":
        size = count * dtype.itemsize
        raw = np.full(size, poison, np.uint8) if size <= _POISONED_UP_TO else sparse_bytes(size, name)
        return cls(name, raw.view(dtype))

    def load(self, positions: Array, mask: Array | None) -> Array:
        """What it gives where the mask is false means nothing."""
        if mask is not None:
            if not mask.any():
                return np.zeros(np.broadcast_shapes(positions.shape, mask.shape), self.elements.dtype)
            positions = np.where(mask, positions, 0)
        self._require_inside(positions, "reads")
        if self.races:
            self.races.read(self.addresses(positions), mask)
        loaded: Array = self.elements[self._placed(positions)]
        return loaded

    def store(self, positions: Array, values: Array, mask: Array | None, order: int = 1) -> None:
        """Of several values for one element the last stays, or the first if `order` is -1."""
        positions, values, chosen = np.broadcast_arrays(positions, values, True if mask is None else mask)
        if not chosen.any():
            return
        self._require_inside(positions if mask is None else np.where(chosen, positions, 0), "writes")
        if self.races:
            self.races.write(self.addresses(positions), mask)
        if mask is not None:
            positions, values = positions[chosen], values[chosen]
        self.elements[self._placed(positions).ravel()[::order]] = values.ravel()[::order]
        if self.written is not None:
            self.written[positions] = True

    def addresses(self, positions: Array) -> Array:
        addresses: Array = self.address + positions * self.elements.itemsize
        return addresses

    def _placed(self, positions: Array) -> Array:
        return positions if self.order is None else self.order[positions]

    def _require_inside(self, positions: Array, verb: str) -> None:
        if positions.size and (positions.min() < 0 or positions.max() >= self.elements.size):
            first = tuple(np.argwhere((positions < 0) | (positions >= self.elements.size))[0])
            problem = f"it {verb} element {positions[first]} of {self.name}, which has {self.elements.size}"
            raise Fault(problem, int(first[0]) if first else 0)


@dataclass(frozen=True)
class View:
    """Its numbers count elements, and each thread may have its own. A tensor is never written in place."""

    memory: Memory
    offset: Array
    sizes: Sequence[Array]
    strides: Sequence[Array]
    is_tensor: bool

    @classmethod
    def dense(cls, memory: Memory, shape: Sequence[int], *, is_tensor: bool) -> "View":
        strides = [index(prod(shape[axis + 1 :])) for axis in range(len(shape))]
        return cls(memory, index(0), list(map(index, shape)), strides, is_tensor)

    @classmethod
    def holding(cls, values: Array) -> "View":
        """A new tensor."""
        return cls.dense(Memory("a tensor", values.flatten()), values.shape, is_tensor=True)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(uniform, self.sizes))

    def at(self, indices: Sequence[Array]) -> Array:
        return sum((each * stride for each, stride in zip(indices, self.strides, strict=True)), self.offset)

    def require_inside(self, indices: Sequence[Array], mask: Array | None = None) -> None:
        """An index may leave its axis and still land in the buffer."""
        for axis, (each, size) in enumerate(zip(indices, self.sizes, strict=True)):
            is_outside = (each < 0) | (each >= padded(size, max(each.ndim - 1, 0)))
            if (is_outside if mask is None else is_outside & mask).any():
                raise Fault(f"it goes beyond axis {axis} of its operand, whose size is {size.flat[0]}")

    def part(self, offsets: Sequence[Array], sizes: Sequence[Array], steps: Sequence[Array]) -> "View":
        strides = [stride * step for stride, step in zip(self.strides, steps, strict=True)]
        return replace(self, offset=self.at(offsets), sizes=sizes, strides=strides)

    def read(self) -> Array:
        """All of it, where it is the same for every thread."""
        return self.memory.load(self.positions(), None)[0, ...]

    def write(self, values: Array) -> None:
        if [size for size in values.shape if size != 1] != [size for size in self.shape if size != 1]:
            raise Fault(f"it puts {list(values.shape)} elements in the place of {list(self.shape)}")
        self.memory.store(self.positions(), values[None].reshape(1, *self.shape), None)

    def writable(self) -> "View":
        return View.holding(self.read()) if self.is_tensor else self

    def positions(self) -> Array:
        axes = zip(np.indices(self.shape, sparse=True), self.strides, strict=True)
        return sum(
            (axis * uniform(stride) for axis, stride in axes),
            padded(index(uniform(self.offset)), len(self.sizes)),
        )
