"""Runs a function's kernels whole, keeps what each launch writes, and checks each dispatch where it is."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from math import prod
from typing import Any

from gpucodegen.emulator.faults import KernelFault
from gpucodegen.errors import UserError
from gpucodegen.runtime.device import Buffer, Dim3
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.verify.boxes import Wanted, whole
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.dispatches import LaunchCase, are_apart, code_of, launch_case
from gpucodegen.verify.checks.layers import Run, judge_layers, needs_layers
from gpucodegen.verify.checks.plan import compare_wanted, corners, results_in
from gpucodegen.verify.checks.trace import Trace
from gpucodegen.verify.checks.whole import check_whole, launched
from gpucodegen.verify.comparison import Mismatch, Output
from gpucodegen.verify.inputs import Inputs, fairest
from gpucodegen.verify.memory import view
from gpucodegen.verify.reference.updates import NOWHERE
from gpucodegen.verify.verdict import Check

_WHOLE_UP_TO = 200_000_000  # In the reference's units of cost.


def check_whole_by_layers(case: Case) -> list[Check]:
    check = check_whole(case)
    if not needs_layers(case, check):
        return [check]
    return [*check_layers(case, fairest(case.draws()), [None], check), check]


def check_layers(case: Case, inputs: Inputs, boxes: Sequence[Wanted | None], check: Check) -> list[Check]:
    """Adds to `check`, which compared these boxes from end to end. Returns the dispatches' own checks."""
    recorder, recorded = _Recorder(case), copy(case)
    recorded.device = recorder  # type: ignore[assignment]
    # `check` has the same fault already, or stands alone if 1-configure.mlir is of no use.
    with suppress(Mismatch, KernelFault, UserError):
        call = launched(recorded, inputs)
        buffers = {each.buffer: call.buffer(each.buffer) for each in case.outputs}
        memory = {name: buffer.read(buffer.size) for name, buffer in buffers.items()}
        runs = [Run(wanted, recorder.trace, results_in(case, memory, wanted)) for wanted in boxes]
        judge_layers(case, inputs, runs, check)
    return [each for each in recorder.checks.values() if each.failure or not each.is_weak]


class _Recorder:
    """A device around the case's own."""

    def __init__(self, case: Case) -> None:
        self._case, self._names = case, dict[int, str]()
        self.trace, self.checks = Trace(), dict[object, Check]()

    def allocate(self, name: str, size: int) -> Any:
        self._names[id(buffer := self._case.device.allocate(name, size))] = name
        return buffer

    def bind(
        self, dispatch: Dispatch, grid: Dim3, buffers: Sequence[Any], sizes: Sequence[int]
    ) -> Callable[[], None]:
        names = [self._names[id(each)] for each in buffers]
        piece = launch_case(self._case, SizedLaunch(dispatch, grid, names, list(sizes)))
        run = self._case.device.bind(dispatch, grid, buffers, sizes)
        return partial(self._launch, piece, dict(zip(names, buffers, strict=True)), run)

    def _launch(self, piece: LaunchCase, buffers: dict[str, Buffer], run: Callable[[], None]) -> None:
        code, arguments = code_of(piece.launch), list[Array]()
        for each in piece.parameters:
            each.require_room(buffers[each.buffer].size, piece.launch.dispatch["name"])
        if code not in self.checks or piece.positions:
            arguments = [view(buffers[x.buffer].read(x.size), x.type, x.shape) for x in piece.parameters]
        run()
        written, places = dict[Output, Array](), piece.places(arguments)
        for output in piece.outputs:
            buffer, size = buffers[output.buffer], prod(output.shape) * output.stored.itemsize
            if code in self.checks and not self.trace.has_room(size):
                continue
            contents = buffer.read(buffer.size if output in places else size)
            if (at := places.get(output)) is None:
                written[output] = view(contents, output.type, output.shape)
            elif are_apart(at) and NOWHERE not in at:
                written[output] = contents.view(output.stored).take(at, mode="clip").reshape(output.shape)
        self.trace.add(piece, {output: (each, [whole(output.shape)]) for output, each in written.items()})
        if code not in self.checks and len(written) == len(piece.outputs):
            self.checks[code] = _check_launch(piece, arguments, list(written.values()))


def _check_launch(piece: LaunchCase, arguments: list[Array], written: Sequence[Array]) -> Check:
    name, groups = piece.launch.dispatch["name"], prod(piece.launch.grid)
    check = Check("dispatch", name, [name], groups, groups, elements=sum(each.size for each in written))
    memory = {output.buffer: each for output, each in zip(piece.outputs, written, strict=True)}
    everything: Wanted = [whole(each.shape) if each.size else None for each in written]
    with recording_failure(check):
        for wanted in [everything] if piece.reference.cost() <= _WHOLE_UP_TO else corners(piece):
            inputs = Inputs(arguments, piece.reference, piece.reference.evaluate(arguments, wanted))
            compare_wanted(piece, memory, inputs, wanted, check)
    check.elements_real = check.elements_compared
    return check
