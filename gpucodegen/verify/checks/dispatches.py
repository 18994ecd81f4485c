"""A launch's own function in 1-configure.mlir: the reference for a kernel that uses temporaries."""

from dataclasses import dataclass

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import STATUS_BUFFER
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.verify.boxes import Shape
from gpucodegen.verify.case import Case
from gpucodegen.verify.checks.tiles import last_row
from gpucodegen.verify.comparison import Output
from gpucodegen.verify.inputs import Inputs, Parameter, draws, fairest
from gpucodegen.verify.memory import sparse_zeros
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.reference.lowering.prepare import Known
from gpucodegen.verify.reference.signature import buffer_parameters

CONFIGURED = "1-configure.mlir"


@dataclass(frozen=True)
class LaunchCase:
    """A piece of a Case: one of its launches, as a function of its own.

    `parameters` has the type and shape in which that function sees each of the launch's buffers.
    """

    launch: SizedLaunch
    reference: Reference
    parameters: list[Parameter]
    outputs: list[Output]

    @property
    def written(self) -> set[str]:
        return {STATUS_BUFFER, *(output.buffer for output in self.outputs)}


def inputs_for(case: Case, piece: LaunchCase, known: dict[str, Array]) -> Inputs:
    """It gets the function's own arguments and constants, and random values for other dispatches' results."""
    given = known | {name: sparse_zeros((case.allocated_bytes(name),), np.uint8) for name in piece.written}
    ends = [last_row(output.shape) for output in piece.outputs]
    return fairest(draws(piece.reference, piece.parameters, case.seed + 1, given, ends))


def launch_cases(case: Case) -> list[LaunchCase]:
    return [launch_case(case, launch) for launch in case.launches]


def launch_case(case: Case, launch: SizedLaunch) -> LaunchCase:
    text = case.folder.read_text(CONFIGURED)
    name = launch.dispatch["name"]
    buffers = buffer_parameters(text, name, launch.sizes)
    if len(buffers) != len(launch.buffers):
        raise case.folder.damaged(f"launch.json and {CONFIGURED} disagree on the buffers of {name}")
    arguments: list[Shape | Known] = [*(each.shape for each in buffers), *map(Known, launch.sizes)]
    reference = Reference(text, name, arguments, Relaxations.of([launch.dispatch]))
    named = list(zip(launch.buffers, buffers, strict=True))
    parameters = [Parameter(buffer, each.type, each.shape) for buffer, each in named]
    outputs = [Output(buffer, buffer, each.type, each.shape) for buffer, each in named if each.is_output]
    return LaunchCase(launch, reference, parameters, outputs)
