"""What DLPack leaves out: a library's current stream, its allocator, and how to make one of its arrays."""

import sys
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.runtime.dlpack import DeviceArray, borrow


class Library:
    """One that shows neither its stream nor its allocator, such as JAX.

    It may reuse an argument's memory as soon as a call returns, so the call must wait for its kernels.
    """

    follows_stream = False

    def __init__(self, example: Any) -> None:
        self._example = example

    def stream(self) -> int:
        return 0

    def lend(self, stream: int) -> DeviceArray:
        """The example itself, which is written before `stream` goes on."""
        return borrow(self._example, stream)

    def allocate(self, size: int) -> tuple[int, Any] | None:
        """An address and its owner. Once the owner goes, only later work on the stream reuses the memory."""
        return None

    def wrap(self, array: DeviceArray, allocation: Any) -> Any:
        """Make an array of this library. `allocation` is the owner that `allocate` returned."""
        if not hasattr(self._example, "__array_namespace__"):
            return array
        result = self._example.__array_namespace__().from_dlpack(array)
        if result.dtype.itemsize != array.itemsize:
            raise UserError(f"a result of {array.dtype} became {result.dtype}: in JAX, set jax_enable_x64")
        return result


class PyTorch(Library):
    follows_stream = True

    def stream(self) -> int:
        return int(sys.modules["torch"].cuda.current_stream(self._example.device).cuda_stream)

    def lend(self, stream: int) -> DeviceArray:
        with sys.modules["torch"].cuda.device(self._example.get_device()):  # It lends from no other.
            return super().lend(stream)

    def allocate(self, size: int) -> tuple[int, Any]:
        torch = sys.modules["torch"]
        allocation = torch.empty(size, dtype=torch.uint8, device=self._example.device)
        return allocation.data_ptr(), allocation

    def wrap(self, array: DeviceArray, allocation: Any) -> Any:
        return allocation[: array.nbytes].view(getattr(sys.modules["torch"], array.dtype)).view(array.shape)


class CuPy(Library):
    follows_stream = True

    def stream(self) -> int:
        with self._example.device:
            return int(sys.modules["cupy"].cuda.get_current_stream().ptr)

    def lend(self, stream: int) -> DeviceArray:
        with self._example.device:  # It has `stream` wait for the current device's stream.
            return super().lend(stream)

    def allocate(self, size: int) -> tuple[int, Any]:
        with self._example.device:
            allocation = sys.modules["cupy"].cuda.alloc(size)
        return allocation.ptr, allocation

    def wrap(self, array: DeviceArray, allocation: Any) -> Any:
        lacks_type = array.dtype == "bfloat16" != self._example.dtype.name  # Only some versions have it.
        dtype = "uint16" if lacks_type else array.dtype
        return sys.modules["cupy"].ndarray(array.shape, dtype, allocation)


def library_of(array: Any) -> Library:
    for module, array_type, library in (("torch", "Tensor", PyTorch), ("cupy", "ndarray", CuPy)):
        if isinstance(array, getattr(sys.modules.get(module), array_type, ())):
            return library(array)
    return Library(array)
