"""A real GPU of either vendor, as the runtime sees it."""

import struct
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from math import prod
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.runtime import dlpack
from gpucodegen.runtime.arguments import Argument, Extents
from gpucodegen.runtime.call import Caller
from gpucodegen.runtime.device import Dim3, as_bytes
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.function import LoadedFunction
from gpucodegen.runtime.gpu import memory
from gpucodegen.runtime.gpu.call import GpuCall, Replays, borrow
from gpucodegen.runtime.gpu.cuda import CudaDriver
from gpucodegen.runtime.gpu.driver import Driver
from gpucodegen.runtime.gpu.hip import HipDriver
from gpucodegen.runtime.gpu.launches import GpuLaunchList
from gpucodegen.runtime.gpu.libraries import Jax, library_of
from gpucodegen.runtime.gpu.memory import GpuBuffer
from gpucodegen.runtime.gpu.resident import Resident
from gpucodegen.runtime.layout import Command, Place, layouts_of, one_launch
from gpucodegen.runtime.plan import Dispatch

_ELF_HEADER = struct.Struct("<32xQQ6xHHHH2x")  # just where its two tables are, and their sizes


class GpuDevice:
    stops_at_failure = False

    def __init__(self, folder: BuiltFolder, ordinal: int = 0) -> None:
        # The binary tells the vendor of a custom target too. Without a linker, an AMD build has none.
        found = {each.binary for each in (CudaDriver, HipDriver) if (folder.path / each.binary).exists()}
        target, linked = folder.plan["target"], found == {HipDriver.binary}
        if not found and (folder.path / "kernel.o").exists():
            raise UserError(f"{folder.path} has no {HipDriver.binary}: install ld.lld, and build it again")
        self.driver: Driver = (HipDriver if linked or target.startswith("gfx") else CudaDriver)(ordinal)
        self.driver.check_chip(target)
        if isinstance(self.driver, CudaDriver):
            folder.compute_units = self.driver.compute_units()
        memory.release_garbage()
        self._replays: list[Replays] = []
        self._kernels: dict[str, Any] = {}
        if folder.dispatches:
            self._image = _read_binary(folder, self.driver.binary)  # HIP may read it again later.
            module = self.driver.load(self._image)
            memory.release_with(self, self.driver, self.driver.unload, module)
            # Now, since a driver may wait for the GPU to load a kernel, which a capture does not allow.
            self._kernels = {
                name: self.driver.kernel(module, each) for name, each in folder.dispatches.items()
            }

    def allocate(self, name: str, size: int) -> GpuBuffer:
        return memory.allocate(self.driver, size)

    def borrow(self, argument: Argument, value: Any) -> tuple[GpuBuffer, Extents] | None:
        if not dlpack.device_of(value):
            return None
        array = borrow(argument, value, self.driver, 0)
        self.driver.wait(0)  # So that a call on any stream may use it.
        return GpuBuffer(self.driver, 0, array.address, array.nbytes, array.owner), array.shape

    def keep(self, argument: Argument, value: Any) -> object:
        borrowed = self.borrow(argument, value)
        is_writable = borrowed and not isinstance(library_of(value), Jax)
        if is_writable or not argument.dtypes:  # With no dtypes, the host looks into it at each call.
            return value
        shape = borrowed[1] if borrowed else value.shape
        size = prod(shape) * argument.kind.stored.itemsize
        resident = Resident(self.driver, argument.kind, shape, size)
        if not borrowed:
            resident.buffer.write(as_bytes(argument.kind.encode(value)))
        elif size:
            resident.buffer.copy_from(borrowed[0], 0, size)
        self.driver.wait(0)
        return resident

    def caller(self, function: LoadedFunction) -> Caller:
        self._replays.append(replays := Replays(function.plan, self.driver))
        return partial(GpuCall, function, layouts_of(function, self), self.driver, replays)

    def launch_list(self, commands: Sequence[Command], places: Mapping[str, Place]) -> GpuLaunchList:
        return GpuLaunchList(commands, places, self.driver, self._kernels)

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[GpuBuffer], sizes: Sequence[int]
    ) -> Callable[[], None]:
        def launch() -> None:
            self.launch_list(*one_launch(dispatch, grid, buffers, sizes)).queue([0], 0)

        return launch

    def check_replays(self) -> None:
        memory.wait_for_all_streams(self.driver)
        for replays in self._replays:
            if replays.may_have_run:
                replays.check(self.driver, 0)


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
