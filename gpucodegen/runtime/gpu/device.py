"""A real GPU of either vendor, as the runtime sees it."""

import contextlib
import copy
import struct
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Bytes, Dim3, dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.cuda import CudaDriver
from gpucodegen.runtime.gpu.driver import Driver
from gpucodegen.runtime.gpu.hip import HipDriver
from gpucodegen.runtime.gpu.libraries import Library
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.runtime.sizes import numbered

_SMALL_UPLOAD = 2**16
_ELF_HEADER = struct.Struct("<32xQQ6xHHHH2x")  # just where its two tables are, and their sizes


class GpuBuffer:
    """The memory lasts as long as `owner`, or as long as the buffer if it has none."""

    def __init__(self, device: "GpuDevice", address: int, size: int, owner: Any = None) -> None:
        self._driver, self._stream = device.driver, device.stream
        self.address, self.size, self.owner = address, size, owner

    def write(self, data: Bytes) -> None:
        # The caller may change `data` next. A driver reads pageable memory at once, but pinned memory later.
        if data.size > _SMALL_UPLOAD:
            self._driver.upload(self.address, data, self._stream)
            self._driver.wait(self._stream)
        elif data.size:
            self._driver.upload(self.address, data.copy(), self._stream)

    def read(self, size: int) -> Bytes:
        data = np.empty(size, np.uint8)
        if size:
            self._driver.download(data, self.address, self._stream)
        self._driver.wait(self._stream)
        return data

    def copy_from(self, source: "GpuBuffer", offset: int, size: int) -> None:
        self._driver.copy(self.address + offset, source.address, size, self._stream)


class GpuDevice:
    def __init__(self, folder: BuiltFolder, ordinal: int = 0) -> None:
        # The binary tells the vendor of a custom target too. Without a linker, an AMD build has none.
        found = {each.binary for each in (CudaDriver, HipDriver) if (folder.path / each.binary).exists()}
        target, linked = folder.plan["target"], found == {HipDriver.binary}
        if not found and (folder.path / "kernel.o").exists():
            raise UserError(f"{folder.path} has no {HipDriver.binary}: install ld.lld, and build it again")
        self.driver: Driver = (HipDriver if linked or target.startswith("gfx") else CudaDriver)(ordinal)
        self.driver.check_chip(target)
        self.stream = 0
        self._library: Library | None = None
        if folder.plan["dispatches"]:
            self._module = _Module(self.driver, _read_binary(folder, self.driver.binary))

    def shared_with(self, library: Library) -> "GpuDevice":
        """The same GPU, with the library's current stream and its allocator."""
        shared = copy.copy(self)
        shared.stream, shared._library = library.stream(), library
        return shared

    def allocate(self, name: str, size: int) -> GpuBuffer:
        room = max(size, 1)  # The drivers refuse a size of 0.
        if self._library and (allocation := self._library.allocate(room)):
            return GpuBuffer(self, allocation[0], size, allocation[1])
        buffer = GpuBuffer(self, self.driver.allocate(room), size)
        _release_with(buffer, self.driver, self.driver.free, buffer.address)
        return buffer

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[GpuBuffer], sizes: Sequence[int]
    ) -> Callable[[], None]:
        kernel = self.driver.kernel(self._module.handle, dispatch)
        values = [struct.pack("<Q", buffer.address) for buffer in buffers]
        values += [struct.pack("<q", size) for size in sizes]
        for described in dispatch.get("tensor_maps", []):
            if not 0 <= described["buffer"] < len(buffers):
                raise UserError(f"a tensor map of {dispatch['name']} has no buffer; build it again")
            address = buffers[described["buffer"]].address
            values.append(self.driver.tensor_map(described, address, numbered(sizes)))
        parameters = _Parameters(values, buffers)
        geometry = grid, dim3(dispatch["block"]), dispatch["dynamic_shared_bytes"]
        return lambda: self.driver.launch(kernel, *geometry, self.stream, parameters.address)


class _Module:
    def __init__(self, driver: Driver, image: bytes) -> None:
        self._image = image  # HIP may read it again when a kernel is first used.
        self.handle = driver.load(image)
        _release_with(self, driver, driver.unload, self.handle)


class _Parameters:
    """The `void **` that a launch takes. Holds on to everything that it points at."""

    def __init__(self, values: Sequence[bytes], buffers: Sequence[GpuBuffer]) -> None:
        self._buffers = buffers
        self._values = [np.frombuffer(value, np.uint8).copy() for value in values]
        self._pointers = np.array([value.ctypes.data for value in self._values], np.uint64)
        self.address = self._pointers.ctypes.data if values else 0


def _release_with(owner: object, driver: Driver, release: Callable[[Any], None], handle: object) -> None:
    """Call `release(handle)` once `owner` is garbage. At exit the driver frees everything itself."""

    def finalize() -> None:
        # After a kernel fault every call repeats the error, which has been raised where it can be caught.
        with contextlib.suppress(UserError):
            driver.wait_for_all_streams()
            release(handle)

    weakref.finalize(owner, finalize).atexit = False


def _read_binary(folder: BuiltFolder, name: str) -> bytes:
    """A driver takes an image with no length, so it would read past the end of a truncated one."""
    image = folder.read_bytes(name)
    if len(image) < _ELF_HEADER.size or not image.startswith(b"\x7fELF"):
        raise folder.damaged(f"{name} is not a GPU binary")
    programs, sections, program_size, program_count, section_size, section_count = _ELF_HEADER.unpack_from(
        image
    )
    if max(programs + program_size * program_count, sections + section_size * section_count) > len(image):
        raise folder.damaged(f"{name} is cut short")
    return image
