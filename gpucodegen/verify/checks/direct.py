"""Verifying on a device that runs the binary itself, and so cannot say which bytes a kernel has written."""

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Buffer, Bytes, Device, Dim3
from gpucodegen.runtime.gpu.device import GpuDevice
from gpucodegen.runtime.plan import STATUS_BUFFER, Dispatch, every_step
from gpucodegen.verify.boxes import Wanted
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.control_flow import most_trips
from gpucodegen.verify.checks.dispatches import LaunchCase, distinct, inputs_for, launch_cases
from gpucodegen.verify.checks.layers import needs_layers
from gpucodegen.verify.checks.plan import compare_wanted, corners
from gpucodegen.verify.checks.recording import check_layers, check_whole_by_layers
from gpucodegen.verify.checks.whole import launched
from gpucodegen.verify.inputs import Inputs, fairest, require_defined
from gpucodegen.verify.verdict import Check, Verdict

_MOST_WHOLE = 30_000_000_000  # In the reference's units of cost.
_UNWRITTEN = 0xFF  # A NaN in every float type that has one, so what is never written is wrong.


class DeviceFault(Exception):
    """A launch has failed. A GPU can do nothing more in this process."""


class WatchedBuffer:
    def __init__(self, inner: Buffer) -> None:
        self.inner, self.size = inner, inner.size
        self._uploaded: Bytes | None = None
        inner.write(np.full(inner.size, _UNWRITTEN, np.uint8))

    def write(self, data: Bytes) -> None:
        self._uploaded = data
        self.inner.write(data)

    def read(self, size: int) -> Bytes:
        return self.inner.read(size)

    def copy_from(self, source: "WatchedBuffer", offset: int, size: int) -> None:
        self.inner.copy_from(source.inner, offset, size)

    def written(self) -> NDArray[np.bool_]:
        """Of an input, the bytes that have changed. Any byte of another buffer may have been written."""
        if self._uploaded is None:
            return np.ones(self.size, bool)
        return np.asarray(self.read(self._uploaded.size) != self._uploaded)


class WatchedDevice:
    def __init__(self, inner: Device[Any]) -> None:
        self._inner = inner

    def allocate(self, name: str, size: int) -> WatchedBuffer:
        return WatchedBuffer(self._inner.allocate(name, size))

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[WatchedBuffer], sizes: Sequence[int]
    ) -> Callable[[], None]:
        launch = self._inner.bind(dispatch, grid, [buffer.inner for buffer in buffers], sizes)
        if not isinstance(device := self._inner, GpuDevice):
            return launch

        def launch_and_wait() -> None:
            try:
                launch()
                device.driver.wait_for_all_streams()
            except UserError as error:
                raise DeviceFault(f"{dispatch['name']}: {error}") from None

        return launch_and_wait


def check_corners(case: Case, verdict: Verdict) -> None:
    """Run all of a large function, and compare as much of its results as the reference can afford."""
    kinds = {step["kind"] for step in every_step(case.function["steps"])}
    boxes = [] if kinds & {"loop", "read"} else corners(case)  # A loop's result needs all of its trips.
    is_local = case.in_place or "copy" in kinds  # An update may be far from any corner.
    cost = most_trips(case.function["steps"], case.sizes) * case.reference.cost()
    if (is_local or not boxes) and cost <= _MOST_WHOLE:
        verdict.checks += check_whole_by_layers(case)
        return
    if not boxes:
        verdict.checks += [
            _check_launch(case, piece) for piece in distinct(launch_cases(case)) if not piece.positions
        ]
        verdict.not_run.append(f"{case.name} against the source: that would take too long; try --whole")
        return
    inputs = fairest(case.draws(boxes[0]))
    require_defined(inputs, case.name)
    groups = sum(prod(launch.grid) for launch in case.launches)
    names = [launch.dispatch["name"] for launch in case.launches]
    with recording_failure(
        check := Check("sampled", case.name, names, groups, groups, elements=case.elements)
    ):
        _compare(case, launched(case, inputs).buffer, inputs, boxes, check)
    if needs_layers(case, check):
        verdict.checks += check_layers(case, inputs, boxes, check)
    verdict.checks.append(check)


def _check_launch(case: Case, piece: LaunchCase) -> Check:
    launch, inputs, groups = piece.launch, inputs_for(case, piece, case.constants), prod(piece.launch.grid)
    device: Any = case.device
    buffers = {}
    for name, array in sorted(
        zip(launch.buffers, inputs.arrays, strict=True), key=lambda pair: pair[1].nbytes
    ):
        buffers[name] = device.allocate(name, array.nbytes)
        if name == STATUS_BUFFER or name not in piece.written:
            buffers[name].write(np.ravel(array).view(np.uint8))
    device.bind(launch.dispatch, launch.grid, [buffers[name] for name in launch.buffers], launch.sizes)()
    name, elements = launch.dispatch["name"], sum(prod(output.shape) for output in piece.outputs)
    check = Check("dispatch", name, [name], groups, groups, elements=elements)
    with recording_failure(check):
        _compare(piece, buffers.__getitem__, inputs, corners(piece), check)
    return check


def _compare(
    case: Case | LaunchCase,
    buffer: Callable[[str], Buffer],
    inputs: Inputs,
    boxes: list[Wanted],
    check: Check,
) -> None:
    memory = {each.buffer: buffer(each.buffer).read(buffer(each.buffer).size) for each in case.outputs}
    for wanted in boxes:
        compare_wanted(case, memory, inputs, wanted, check)
