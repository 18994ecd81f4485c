"""Times the GPU's work alone: not Python's, and not with the data left in the cache."""

import json
import statistics
import sys
from collections.abc import Callable, Mapping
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

_FILLER_BYTES = 2**28  # More than any chip's last cache.
_MOST_FILLS = 64
_WARM_UPS, _FEWEST_SAMPLES, _MOST_SAMPLES = 3, 5, 40
_ENOUGH_MICROSECONDS = 100_000
_DISTINCT_ELEMENTS = 65_537


def time_folder(path: Path, sizes: Mapping[str, int]) -> tuple[str, Timing]:
    """The GPU's name, and the time of one call of each of the folder's functions."""
    folder = BuiltFolder(path)
    device = GpuDevice(folder)
    programs = [Program(folder, device, function["name"]) for function in folder.plan["functions"]]
    calls = [
        program.prepare(*(_argument(each, sizes) for each in program.function["arguments"]))
        for program in programs
    ]
    for call in calls:
        call.launch()

    def work() -> None:
        for call in calls:
            call.launch(check_assertions=False)

    sample = _sampler(device, work, fills=min(2 * len(folder.plan["dispatches"]), _MOST_FILLS))
    for _ in range(_WARM_UPS):
        sample()
    samples = [sample() for _ in range(_FEWEST_SAMPLES)]
    while len(samples) < _MOST_SAMPLES and sum(samples) < _ENOUGH_MICROSECONDS:
        samples.append(sample())
    low, median, high = statistics.quantiles(samples, method="inclusive")
    spread = (high - low) / median if median else 0.0
    return device.driver.name(), Timing(microseconds=median, spread=spread, samples=len(samples))


def _sampler(device: GpuDevice, work: Callable[[], None], fills: int) -> Callable[[], float]:
    """Large copies empty the cache, and keep the GPU busy until the host has queued all of the work."""
    driver, filler = device.driver, device.allocate("filler", 2 * _FILLER_BYTES)
    start, end = driver.event(), driver.event()

    def sample() -> float:
        for _ in range(fills):
            driver.copy(filler.address, filler.address + _FILLER_BYTES, _FILLER_BYTES, device.stream)
        driver.record(start, device.stream)
        work()
        driver.record(end, device.stream)
        driver.wait(device.stream)
        return 1000 * driver.milliseconds(start, end)

    return sample


def _argument(parameter: Tensor, sizes: Mapping[str, int]) -> Array:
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
