"""A launch's own function in 1-configure.mlir: the reference for a kernel that uses temporaries."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import STATUS_BUFFER
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.verify.boxes import Box, Positions, Shape
from gpucodegen.verify.case import CONFIGURED, Case
from gpucodegen.verify.checks.tiles import last_row
from gpucodegen.verify.comparison import Mismatch, Output
from gpucodegen.verify.inputs import Inputs, Parameter, draws, fairest
from gpucodegen.verify.memory import sparse_zeros
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.reference.lowering.prepare import Known
from gpucodegen.verify.reference.signature import BufferParameter, buffer_parameters
from gpucodegen.verify.reference.updates import NOWHERE, with_stored_positions, with_stored_values

_DISPATCHES_KEPT = 64


@dataclass(frozen=True)
class LaunchCase:
    """A piece of a Case: one of its launches, as a function of its own.

    `parameters` has the type and shape in which that function sees each of the launch's buffers. Its last
    outputs may be updates: values that go to the positions in their buffers that `positions` gives.
    """

    launch: SizedLaunch
    reference: Reference
    parameters: list[Parameter]
    outputs: list[Output]
    read: set[str]
    positions: Reference | None

    @property
    def written(self) -> set[str]:
        """The buffers that it writes and does not read."""
        return {STATUS_BUFFER, *(output.buffer for output in self.outputs)} - self.read

    def places(self, arguments: Sequence[Array]) -> dict[Output, Positions]:
        """For each update, where each of its elements goes."""
        found = self.positions.evaluate(arguments).results if self.positions else []
        return dict(zip(self.outputs[::-1], map(np.ravel, found[::-1]), strict=False))


# Gets the buffers as the launch finds them, and the boxes of its outputs that can be computed from them.
BeforeLaunch = Callable[[LaunchCase, dict[str, Array], Sequence[tuple[int, Box]]], None]


def inputs_for(case: Case, piece: LaunchCase, known: dict[str, Array]) -> Inputs:
    """It gets the function's own arguments and constants, and random values for other dispatches' results."""
    given = known | {name: sparse_zeros((case.allocated_bytes(name),), np.uint8) for name in piece.written}
    ends = [last_row(output.shape) for output in piece.outputs]
    return fairest(draws(piece.reference, piece.parameters, case.seed + 1, given, ends))


def require_writable(case: Case, buffer: str) -> None:
    if buffer in case.read_only:
        raise Mismatch(f"it writes to {buffer}, which is an input")


def are_apart(places: Positions) -> bool:
    """Whether an update writes anything, and nothing twice."""
    made = places[places != NOWHERE]
    return bool(made.size and np.diff(np.sort(made)).all())


def launch_cases(case: Case) -> list[LaunchCase]:
    return [launch_case(case, launch) for launch in case.launches]


def distinct(pieces: Sequence[LaunchCase]) -> list[LaunchCase]:
    """The layers of a model run the same code, which one launch tests as well as all."""
    firsts: dict[object, LaunchCase] = {}
    for piece in pieces:
        firsts.setdefault(code_of(piece.launch), piece)
    return list(firsts.values())


def code_of(launch: SizedLaunch) -> tuple[object, ...]:
    return launch.dispatch["name"], *launch.sizes


def launch_case(case: Case, launch: SizedLaunch) -> LaunchCase:
    name, relaxations = launch.dispatch["name"], Relaxations.of([launch.dispatch])
    buffers, reference, positions = _function(case.configured, name, tuple(launch.sizes), relaxations)
    if len(buffers) != len(launch.buffers):
        raise case.folder.damaged(f"launch.json and {CONFIGURED} disagree on the buffers of {name}")
    named = list(zip(launch.buffers, buffers, strict=True))
    parameters = [Parameter(buffer, each.type, each.shape) for buffer, each in named]
    outputs = [Output(buffer, buffer, each.type, each.shape) for buffer, each in named if each.is_output]
    updated = [(buffer, each.type) for buffer, each in named if each.is_updated]
    for (buffer, type_), shape in zip(updated, reference.result_shapes[len(outputs) :], strict=True):
        assert shape is not None
        outputs.append(Output(f"the update of {buffer}", buffer, type_, shape))
    read = {buffer for buffer, each in named if each.is_input}
    return LaunchCase(launch, reference, parameters, outputs, read, positions)


@lru_cache(maxsize=_DISPATCHES_KEPT)
def _function(
    text: str, name: str, sizes: tuple[int, ...], relaxations: Relaxations
) -> tuple[list[BufferParameter], Reference, Reference | None]:
    buffers = buffer_parameters(text, name, sizes)
    arguments: list[Shape | Known] = [*(each.shape for each in buffers), *map(Known, sizes)]
    if not any(each.is_updated for each in buffers):
        return buffers, Reference(text, name, arguments, relaxations), None
    values, positions = (rewritten(text, name) for rewritten in (with_stored_values, with_stored_positions))
    return buffers, Reference(values, name, arguments, relaxations), Reference(positions, name, arguments)
