"""Times each dispatch of a built folder, on this machine's CPU or on a GPU."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from gpucodegen.devices import open_device
from gpucodegen.runtime.device import Device, Dim3
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.device import GpuDevice
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.runtime.program import Program
from gpucodegen.runtime.timing.stopwatch import gpu_stopwatch, random_argument
from gpucodegen.tools.profile.default_sizes import default_call

_FEWEST_SAMPLES, _MOST_SAMPLES, _ENOUGH_SECONDS = 3, 50, 0.1

Launch = Callable[[], None]


def measure(path: Path, sizes: Mapping[str, int], on: str | None) -> tuple[str, dict[str, float]]:
    """The device's name, and the microseconds of each dispatch's first launch in a call of each function."""
    folder = BuiltFolder(path)
    device = open_device(folder, on)
    if isinstance(device, GpuDevice):
        stopwatch = gpu_stopwatch(device)
        name, timed = device.driver.name(), _Timed(device, lambda launch: stopwatch(launch)["microseconds"])
    else:
        name, timed = "this CPU", _Timed(device, _by_the_clock)
    sizes = {**sizes, **default_call(folder, sizes)[0]}
    for function in folder.plan["functions"]:
        arguments = (random_argument(each, sizes) for each in function["arguments"])
        Program(folder, timed, function["name"])(*arguments)
    return name, timed.microseconds


class _Timed:
    """A device that times a launch where it stands in the call, so that its buffers hold what they should."""

    def __init__(self, device: Device[Any], stopwatch: Callable[[Launch], float]) -> None:
        self._device, self._stopwatch = device, stopwatch
        self.microseconds: dict[str, float] = {}

    def allocate(self, name: str, size: int) -> Any:
        return self._device.allocate(name, size)

    def bind(self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[Any], sizes: Sequence[int]) -> Launch:
        return partial(self._run, dispatch["name"], self._device.bind(dispatch, grid, buffers, sizes))

    def _run(self, name: str, launch: Launch) -> None:
        launch()
        if name not in self.microseconds:
            self.microseconds[name] = self._stopwatch(launch)


def _by_the_clock(launch: Launch) -> float:
    samples: list[float] = []
    while len(samples) < _FEWEST_SAMPLES or (len(samples) < _MOST_SAMPLES and sum(samples) < _ENOUGH_SECONDS):
        start = time.perf_counter()
        launch()
        samples.append(time.perf_counter() - start)
    return statistics.median(samples) * 1e6
