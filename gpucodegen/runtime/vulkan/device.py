"""Runs kernel.spv on a Vulkan device, once the device is known to have what the kernels need."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Bytes, Dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.runtime.vulkan import spirv_binary
from gpucodegen.runtime.vulkan.driver import VulkanDriver, open_driver
from gpucodegen.runtime.vulkan.requirements import check_device, check_loadable

_WORD = 4  # Copies move whole words.
_VECTOR = 16  # A kernel may see a buffer as an array of these.
_LARGEST = 2**31  # Kernels count elements in signed words.


class VulkanBuffer:
    def __init__(self, driver: VulkanDriver, size: int) -> None:
        self._driver, self._queue, self.size = driver, driver.device.queue, size
        self.handle = driver.allocate(_rounded_up(max(size, 1), _VECTOR))

    def write(self, data: Bytes) -> None:
        self._write_at(0, data)

    def read(self, size: int) -> Bytes:
        return self._read_at(0, _rounded_up(max(size, 1), _WORD))[:size]

    def copy_from(self, source: "VulkanBuffer", offset: int, size: int) -> None:
        if offset % _WORD or size % _WORD or source is self:
            self._write_at(offset, source.read(size))
            return
        with self._driver.commands() as encoder:
            encoder.copy_buffer_to_buffer(source.handle, 0, self.handle, offset, size)

    def _read_at(self, offset: int, size: int) -> Bytes:
        return np.frombuffer(self._queue.read_buffer(self.handle, offset, size), np.uint8).copy()

    def _write_at(self, offset: int, data: Bytes) -> None:
        """The other bytes of the first and last word stay as they are."""
        end = offset + data.size
        if ahead := offset % _WORD:
            data = np.concatenate([self._read_at(offset - ahead, _WORD)[:ahead], data])
        if used := end % _WORD:
            last = self._read_at(end - used, _WORD) if end < self.size else np.zeros(_WORD, np.uint8)
            data = np.concatenate([data, last[used:]])
        if data.size:
            self._queue.write_buffer(self.handle, offset - ahead, data)


class VulkanDevice:
    def __init__(self, folder: BuiltFolder, number: int | None = None) -> None:
        capabilities = spirv_binary.capabilities_of(folder) if folder.plan["dispatches"] else set()
        check_loadable(folder, capabilities)
        self.driver = driver = open_driver(number)
        check_device(folder, capabilities, driver)
        self._pipelines: dict[str, Any] = {}
        if capabilities:
            with driver.reporting(f"load {folder.path / spirv_binary.BINARY}"):
                self._module = driver.module(folder.read_bytes(spirv_binary.BINARY))

    def allocate(self, name: str, size: int) -> VulkanBuffer:
        most = min(self.driver.limits["max-storage-buffer-binding-size"], _LARGEST) // _VECTOR * _VECTOR
        if size > most:
            raise UserError(
                f"{name} has {size} bytes, and a buffer on {self.driver.name} holds at most {most}"
            )
        with self.driver.reporting(f"allocate {size} bytes for {name}"):
            return VulkanBuffer(self.driver, size)

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[VulkanBuffer], sizes: Sequence[int]
    ) -> Callable[[], None]:
        name, driver = dispatch["name"], self.driver
        if len(buffers) > (most := driver.limits["max-storage-buffers-per-shader-stage"] - 1):
            raise UserError(f"{name} takes {len(buffers)} buffers, and {driver.name} can bind {most}")
        numbers = np.array([0, *sizes], np.int64).view(np.uint8)
        launch_words = self.allocate("sizes", numbers.size)
        launch_words.write(numbers)
        with driver.reporting(f"prepare {name}"):
            if name not in self._pipelines:
                are_written = [number in dispatch.get("writes", ()) for number in range(len(buffers))]
                self._pipelines[name] = driver.pipeline(self._module, name, [False, *are_written])
            group = driver.bind(self._pipelines[name], [each.handle for each in (launch_words, *buffers)])
        return partial(self._launch, name, group, grid)

    def _launch(self, name: str, group: Any, grid: Dim3) -> None:
        with self.driver.reporting(f"launch {name}"):
            self.driver.launch(self._pipelines[name], group, grid)


def _rounded_up(size: int, step: int) -> int:
    return -(-size // step) * step
