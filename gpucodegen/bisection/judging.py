"""Compares what a device computes with the source, by the verifier's inputs, checks and tolerances."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from gpucodegen.bisection.trial import Trial
from gpucodegen.emulator.memory import EmulatedBuffer
from gpucodegen.interpreter.device import InterpretedDevice
from gpucodegen.model.plan import has_control
from gpucodegen.runtime.arguments import bind_arguments
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.npz import read_inputs
from gpucodegen.runtime.program import Program
from gpucodegen.verify.boxes import Wanted, whole
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.direct import compare_boxes
from gpucodegen.verify.dispatches import steps_of
from gpucodegen.verify.inputs import Inputs, fairest, require_defined
from gpucodegen.verify.large import check_large
from gpucodegen.verify.plan import check_plan, corners
from gpucodegen.verify.sizes import choose_sizes
from gpucodegen.verify.verdict import Check, Verdict
from gpucodegen.verify.whole import check_whole

# Of the reference's units of cost, and of results. Neither depends on the file, so all are run alike.
_WHOLE_UP_TO = 200_000_000
_MOST_ELEMENTS = 1_000_000

Checker = Callable[[Case, Verdict], None]


def judge(trial: Trial, folder: BuiltFolder, device: Any, large: Checker = check_large) -> Verdict:
    """Stops at the first failure."""
    verdict = Verdict()
    for case in _cases(trial, folder, device):
        if _is_whole(trial, case):
            verdict.checks.append(check_whole(case))
        else:
            large(case, verdict)
        if verdict.failures:
            break
    return verdict


def judge_on_gpu(trial: Trial, program: Program) -> Verdict:
    verdict = Verdict()
    for case in _cases(trial, program.folder, program.device):
        boxes: list[Wanted] = (
            [[whole(each.shape) for each in case.outputs]] if _is_whole(trial, case) else corners(case)
        )
        _check_boxes(case, verdict, boxes, compare_boxes)
    return verdict


def check_undivided(case: Case, verdict: Verdict) -> None:
    """A large function with no workgroups yet: upstream's lowering computes its results' corners."""
    _check_boxes(case, verdict, corners(case), lambda case, *rest: check_plan(case, steps_of(case), *rest))


def check_tiled(device: InterpretedDevice, case: Case, verdict: Verdict) -> None:
    """A large function that loops over its workgroups: some turns of that loop are run."""
    sizes = {each.buffer: prod(each.shape) * 8 for each in case.parameters}
    sizes |= {name: array.nbytes for name, array in case.constants.items()}
    for place, launch in enumerate(case.launches):
        buffers = [
            EmulatedBuffer.empty(name, sizes[name] if name in sizes else case.allocated_bytes(name))
            for name in launch.buffers
        ]
        case.launches[place] = replace(
            launch, grid=(device.workgroups_of(launch.dispatch, buffers, launch.sizes), 1, 1)
        )
    check_large(case, verdict)


def _cases(trial: Trial, folder: BuiltFolder, device: Any) -> Iterator[Case]:
    is_chosen = trial.function is not None or trial.inputs is not None
    for function in (
        [Program(folder, device, trial.function).function] if is_chosen else folder.plan["functions"]
    ):
        if trial.inputs:
            arrays, sizes = bind_arguments(function, read_inputs(trial.inputs, function))
            yield Case(
                folder, device, function, sizes, trial.seed, [np.array(each, order="C") for each in arrays]
            )
        else:
            for sizes in trial.sizes.get(function["name"]) or choose_sizes(function, folder, trial.seed):
                yield Case(folder, device, function, sizes, trial.seed)


def _is_whole(trial: Trial, case: Case) -> bool:
    if trial.coverage == "whole" or not case.launches or has_control(case.function):
        return True
    return (
        trial.coverage == "auto" and case.elements <= _MOST_ELEMENTS and case.reference.cost() <= _WHOLE_UP_TO
    )


def _check_boxes(
    case: Case,
    verdict: Verdict,
    boxes: list[Wanted],
    run: Callable[[Case, Inputs, list[Wanted], Check], None],
) -> None:
    if not boxes:
        verdict.not_run.append(f"{case.name}: even one row of its result is too much work")
        return
    inputs = fairest(case.draws(boxes[0]))
    require_defined(inputs, case.name)
    verdict.checks.append(check := Check("plan", case.name, elements=case.elements))
    with recording_failure(check):
        run(case, inputs, boxes, check)
