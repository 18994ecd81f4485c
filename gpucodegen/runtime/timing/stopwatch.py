"""Times one built folder with only the vendor's driver. As a program, it prints the result as JSON."""

import json
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import Array, element
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.device import GpuDevice
from gpucodegen.runtime.plan import Tensor
from gpucodegen.runtime.program import Program
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.timing.results import Timing
from gpucodegen.runtime.timing.sampling import Work, time_in_turns

_FILLER_BYTES = 2**28  # More than any chip's last cache.
_STALLS_PER_COPY = 4
_DISTINCT_ELEMENTS = 65_537


def time_folder(path: Path, sizes: Mapping[str, int]) -> tuple[str, Timing]:
    """The GPU's name, and the time of one call of each of the folder's functions."""
    folder = BuiltFolder(path)
    device = GpuDevice(folder)
    programs = [Program(folder, device, function["name"]) for function in folder.plan["functions"]]
    calls = [
        program.prepare(*(random_argument(each, sizes) for each in program.function["arguments"]))
        for program in programs
    ]
    for call in calls:
        call.launch()

    def work() -> None:
        for call in calls:
            call.launch(check_assertions=False)

    return device.driver.name(), gpu_stopwatch(device)(work)


def gpu_stopwatch(device: GpuDevice) -> Callable[[Work], Timing]:
    filler = device.allocate("filler", 2 * _FILLER_BYTES)

    def stall(length: int) -> None:
        """With no kernel of our own to run, large copies do both jobs."""
        for _ in range(1 + length // _STALLS_PER_COPY):
            device.driver.copy(filler.address, filler.address + _FILLER_BYTES, _FILLER_BYTES, 0)

    return lambda work: time_in_turns({"": work}, partial(_Event, device), stall)[""]


class _Event:
    def __init__(self, device: GpuDevice) -> None:
        self._driver, self._stream, self._handle = device.driver, 0, device.driver.event()

    def record(self) -> None:
        self._driver.record(self._handle, self._stream)

    def query(self) -> bool:
        return self._driver.has_passed(self._handle)

    def synchronize(self) -> None:
        self._driver.wait(self._stream)

    def elapsed_time(self, end: "_Event") -> float:
        return self._driver.milliseconds(self._handle, end._handle)


def random_argument(parameter: Tensor, sizes: Mapping[str, int]) -> Array:
    """Floats are random, since a chip runs faster on zeros. Integers are 0, which is a safe index."""
    kind, shape = element(parameter["type"]), [evaluate(extent, sizes) for extent in parameter["shape"]]
    if name := parameter.get("value"):
        return np.array(sizes[str(name)], kind.stored)
    values: Array = np.random.default_rng(0).uniform(-1, 1, _DISTINCT_ELEMENTS).astype(np.float32)
    if parameter["type"] == "bf16":
        values = values.view(np.uint32) >> 16
    elif parameter["type"].startswith("f8"):
        values = values.view(np.uint32) & 0xB7 | 8  # Normal and under 1 in every 8-bit format.
    elif kind.stored.kind not in "fc":
        values = np.zeros_like(values)
    return kind.decode(np.resize(values.astype(kind.stored), shape))


if __name__ == "__main__":
    try:
        print(json.dumps(time_folder(Path(sys.argv[1]), json.loads(sys.argv[2]))))
    except UserError as error:
        sys.exit(str(error))
