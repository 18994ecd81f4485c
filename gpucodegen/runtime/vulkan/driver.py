"""A Vulkan device, through wgpu."""

import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, cached_property
from typing import Any

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Dim3

_WANTED = ("memory-decoration-coherent", "shader-f64", "shader-int64", "subgroup")
_PROBED_THREADS = 128
_PROBE = f"""
@group(0) @binding(0) var<storage, read_write> words: array<u32>;
@compute @workgroup_size({_PROBED_THREADS})
"""
_SHUFFLES = """
fn probe(@builtin(local_invocation_index) thread: u32, @builtin(subgroup_size) size: u32) {
    var reach = 1u;
    for (var distance = 1u; distance < size; distance *= 2u) {
        let other = subgroupShuffleXor(thread, distance);
        reach = select(reach, 2u * distance, reach == distance && other == (thread ^ distance));
    }
    words[thread] = reach;
}
"""
# The square of 1 + 2^-12 has a last bit that only a fused product keeps. The words start as zeros.
_FMA = """
fn probe(@builtin(local_invocation_index) thread: u32) {
    let x = bitcast<f32>(words[thread] | 0x3f800800u);
    words[thread] = u32(fma(x, x, -1.00048828125) != 0.0);
}
"""


class VulkanDriver:
    def __init__(self, adapter: Any) -> None:
        self.name: str = adapter.info["device"]
        self.features = {feature for feature in _WANTED if feature in adapter.features}
        with self.reporting("open the device"):
            self.device = adapter.request_device_sync(required_features=sorted(self.features))
        self.limits: dict[str, int] = self.device.limits

    @cached_property
    def subgroup_size(self) -> int:
        """How many consecutive threads reach each other by shuffles. Measured, as wgpu gives a range."""
        return self._least_from(_SHUFFLES) if "subgroup" in self.features else 1

    @cached_property
    def fuses_fma(self) -> bool:
        return bool(self._least_from(_FMA))

    def _least_from(self, probe: str) -> int:
        words = self.allocate(4 * _PROBED_THREADS)
        pipeline = self.pipeline(self.device.create_shader_module(code=_PROBE + probe), "probe", [True])
        self.launch(pipeline, self.bind(pipeline, [words]), (1, 1, 1))
        return int(np.frombuffer(self.device.queue.read_buffer(words), np.uint32).min())

    def allocate(self, size: int) -> Any:
        return self.device.create_buffer(size=size, usage="STORAGE|COPY_SRC|COPY_DST")

    def module(self, image: bytes) -> Any:
        """wgpu would warn of each NoContraction that it drops."""
        logger = logging.getLogger("wgpu")
        level = logger.level
        logger.setLevel(logging.ERROR)
        try:
            return self.device.create_shader_module(code=image)
        finally:
            logger.setLevel(level)

    def pipeline(self, module: Any, name: str, are_written: Sequence[bool]) -> Any:
        kinds = ("storage" if is_written else "read-only-storage" for is_written in are_written)
        entries = [
            {"binding": n, "visibility": "COMPUTE", "buffer": {"type": kind}} for n, kind in enumerate(kinds)
        ]
        group = self.device.create_bind_group_layout(entries=entries)
        layout = self.device.create_pipeline_layout(bind_group_layouts=[group])
        return self.device.create_compute_pipeline(
            layout=layout, compute={"module": module, "entry_point": name}
        )

    def bind(self, pipeline: Any, buffers: Sequence[Any]) -> Any:
        entries = [{"binding": n, "resource": {"buffer": buffer}} for n, buffer in enumerate(buffers)]
        return self.device.create_bind_group(layout=pipeline.get_bind_group_layout(0), entries=entries)

    def launch(self, pipeline: Any, group: Any, grid: Dim3) -> None:
        with self.commands() as encoder:
            work = encoder.begin_compute_pass()
            work.set_pipeline(pipeline)
            work.set_bind_group(0, group)
            work.dispatch_workgroups(*grid)
            work.end()

    @contextmanager
    def commands(self) -> Iterator[Any]:
        encoder = self.device.create_command_encoder()
        yield encoder
        self.device.queue.submit([encoder.finish()])

    @contextmanager
    def reporting(self, purpose: str) -> Iterator[None]:
        try:
            yield
        except _wgpu().GPUError as error:
            raise UserError(
                f"wgpu could not {purpose} on {self.name}: {' '.join(str(error).split())}"
            ) from None


@cache
def open_driver(number: int | None) -> VulkanDriver:
    """The GPU with that number. With none: the first GPU, or else a driver that runs on the CPU."""
    with _runtime_folder():
        adapters = [
            each for each in _wgpu().gpu.enumerate_adapters_sync() if each.info["backend_type"] == "Vulkan"
        ]
    adapters.sort(key=lambda adapter: adapter.info["adapter_type"] != "DiscreteGPU")
    gpus = [adapter for adapter in adapters if adapter.info["adapter_type"] != "CPU"]
    if not adapters:
        raise UserError(
            "there is no Vulkan driver: install your GPU's, or Debian's mesa-vulkan-drivers and libvulkan1"
        )
    if number is not None and number >= len(gpus):
        names = ", ".join(adapter.info["device"] for adapter in adapters)
        raise UserError(f"Vulkan has no GPU number {number}: leave out `on` to run on one of {names}")
    return VulkanDriver((gpus or adapters)[number or 0])


def _wgpu() -> Any:
    try:
        import wgpu
    except ImportError:
        raise UserError("running a Vulkan kernel needs wgpu: pip install 'gpucodegen[vulkan]'") from None
    return wgpu


@contextmanager
def _runtime_folder() -> Iterator[None]:
    """Mesa looks for a display there, and prints an error where the variable is not set, as on a server."""
    if "XDG_RUNTIME_DIR" in os.environ:
        yield
        return
    with tempfile.TemporaryDirectory() as os.environ["XDG_RUNTIME_DIR"]:
        try:
            yield
        finally:
            del os.environ["XDG_RUNTIME_DIR"]
