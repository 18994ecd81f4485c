"""A call that is launched once, on a device that shares the host's memory, and so copies next to nothing."""

from typing import Any, Protocol, runtime_checkable

import numpy as np

from gpucodegen.runtime.call import PreparedCall
from gpucodegen.runtime.device import Buffer, Bytes
from gpucodegen.runtime.elements import Array, element
from gpucodegen.runtime.plan import Tensor


@runtime_checkable
class SharesMemory(Protocol):
    def borrow(self, data: Bytes) -> Buffer | None:
        """A buffer that is this very memory, if kernels can read it where it is."""

    def lend(self, buffer: Any, size: int) -> Bytes:
        """The start of a buffer, not copied."""


class ZeroCopyCall(PreparedCall):
    _device: Any

    def _place(self, name: str, argument: Any) -> Buffer:
        borrowed = self._device.borrow(np.ascontiguousarray(argument).reshape(-1).view(np.uint8))
        return borrowed or super()._place(name, argument)

    def _download(self, result: Tensor) -> Array:
        """A result never shares memory with an argument, a constant or another result."""
        name, function = result["buffer"], self._function
        is_output = any(each["buffer"] == name for each in function["outputs"])
        if not is_output or sum(each["buffer"] == name for each in function["results"]) > 1:
            return super()._download(result)
        kind, (shape, size) = element(result["type"]), self._measure(result)
        return kind.decode(self._device.lend(self.buffer(name), size).view(kind.stored).reshape(shape))
