"""A call on arrays that are on the GPU already, whose results stay there."""

from collections.abc import Mapping, Sequence
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.runtime import dlpack
from gpucodegen.runtime.arguments import Argument, mlir_type
from gpucodegen.runtime.call import PreparedCall
from gpucodegen.runtime.device import Buffer
from gpucodegen.runtime.elements import element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.device import GpuBuffer, GpuDevice
from gpucodegen.runtime.gpu.libraries import library_of
from gpucodegen.runtime.plan import Function, Tensor

_ALIGNMENT = 16  # The compiler takes every buffer to have it, and loads that many bytes at once.


class ResidentCall(PreparedCall):
    """The first argument on a GPU decides the stream, the allocator and the type of the results."""

    def __init__(
        self,
        folder: BuiltFolder,
        function: Function,
        device: GpuDevice,
        arguments: Sequence[object],
        constants: Mapping[str, Buffer],
    ) -> None:
        for result in function["results"]:
            if not element(result["type"]).shared_as():
                raise UserError(f"a result of {mlir_type(result)} cannot stay on the GPU: pass NumPy arrays")
        ours = [each for each in arguments if dlpack.device_of(each) == device.driver.dlpack_device]
        self._library = library_of(ours[0] if ours else None)
        self._mixed = any(type(library_of(each)) is not type(self._library) for each in ours)
        self._gpu = device.shared_with(self._library)
        super().__init__(folder, function, self._gpu, arguments, constants)

    def launch(self, *, check_assertions: bool = True) -> None:
        super().launch(check_assertions=check_assertions)
        self._wait_unless_ordered()

    def _accept(self, parameter: Tensor, value: object) -> Argument:
        where, here = dlpack.device_of(value), self._gpu.driver.dlpack_device
        if where is None:
            return super()._accept(parameter, value)
        if where != here:
            raise ValueError(
                f"it is on {dlpack.device_name(where)}, and the program is on {dlpack.device_name(here)}"
            )
        # DLPack calls CUDA's default stream 1, and HIP's 0.
        array = library_of(value).lend(self._gpu.stream or int(here[0] == dlpack.CUDA))
        if array.dtype not in (dtypes := element(parameter["type"]).shared_as()):
            raise ValueError(f"its dtype is {array.dtype}: pass {' or '.join(dtypes) or 'a NumPy array'}")
        if array.nbytes and array.address % _ALIGNMENT:
            raise ValueError(f"it does not start at a multiple of {_ALIGNMENT} bytes: pass a copy")
        return array

    def _place(self, name: str, argument: Any) -> Buffer:
        if isinstance(argument, dlpack.DeviceArray):
            return GpuBuffer(self._gpu, argument.address, argument.nbytes, argument.owner)
        return super()._place(name, argument)

    def _collect(self) -> tuple[Any, ...]:
        """Hand over the output buffers. A result that would alias anything else is copied."""
        unclaimed = {output["buffer"] for output in self._function["outputs"]}
        results = []
        for result in self._function["results"]:
            name, kind = result["buffer"], element(result["type"])
            shape, size = self._measure(result)
            buffer = self.buffer(name) if name in unclaimed else self._copy(name, size)
            unclaimed.discard(name)
            array = dlpack.DeviceArray(
                buffer.address,
                kind.shared_as()[0],
                kind.stored.itemsize,
                shape,
                self._gpu.driver.dlpack_device,
                owner=buffer,
            )
            results.append(self._library.wrap(array, buffer.owner))
        return tuple(results)

    def _copy(self, name: str, size: int) -> GpuBuffer:
        copy = self._gpu.allocate(name, size)
        if size:
            self._gpu.driver.copy(copy.address, self.buffer(name).address, size, self._gpu.stream)
            self._wait_unless_ordered()
        return copy

    def _wait_unless_ordered(self) -> None:
        """A library that is not on our stream could reuse an argument, or read a result, too early."""
        if self._mixed or not self._library.follows_stream:
            self._gpu.driver.wait(self._gpu.stream)
