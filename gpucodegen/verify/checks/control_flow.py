"""Checks the plan of a large function with control flow or updates, by following it on the CPU."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import HostStep, every_step, steps_inside
from gpucodegen.runtime.sizes import evaluate
from gpucodegen.runtime.steps import SizedCopy, SizedLaunch, actions
from gpucodegen.verify.boxes import Positions, whole
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.dispatches import BeforeLaunch, launch_case, require_writable
from gpucodegen.verify.checks.layers import Run, judge_layers, needs_layers
from gpucodegen.verify.checks.trace import Trace
from gpucodegen.verify.comparison import Mismatch, Output, compare
from gpucodegen.verify.float_formats import to_stored
from gpucodegen.verify.inputs import Expected, Inputs
from gpucodegen.verify.memory import sparse_zeros, view
from gpucodegen.verify.reference.updates import NOWHERE
from gpucodegen.verify.verdict import Check

_TYPICAL_TRIPS = 16  # Of a loop that data ends.


def most_trips(steps: Sequence[HostStep], sizes: Mapping[str, int]) -> int:
    """About how often the innermost steps are taken."""
    known = {
        **sizes,
        **{step["name"]: _TYPICAL_TRIPS for step in every_step(steps) if step["kind"] == "read"},
    }
    most = 1
    for step in steps:
        trips = 1
        if step["kind"] == "loop":
            trips = evaluate(step.get("count", _TYPICAL_TRIPS), known)
            known[step["counter"]] = trips // 2
        most = max([most, *(trips * most_trips(inner, known) for inner in steps_inside(step))])
    return most


def check_control_flow(
    case: Case, inputs: Inputs, check: Check, before_launch: BeforeLaunch | None = None
) -> None:
    memory, known, trace = case.memory(inputs.arrays), dict(case.sizes), Trace()

    def buffer(name: str) -> Array:
        if name not in memory:
            memory[name] = sparse_zeros((case.allocated_bytes(name),), np.uint8)
        return memory[name].reshape(-1).view(np.uint8)

    for action in actions(case.function["steps"], known, case.folder):
        if isinstance(action, SizedLaunch):
            piece = launch_case(case, action)
            arrays = [view(buffer(each.buffer), each.type, each.shape) for each in piece.parameters]
            places, computed = piece.places(arrays), {}
            if before_launch:
                before_launch(piece, memory, [(n, whole(each.shape)) for n, each in enumerate(piece.outputs)])
            for output, values in zip(piece.outputs, piece.reference.evaluate(arrays).results, strict=True):
                require_writable(case, output.buffer)
                computed[output] = (stored := to_stored(values, output.type)), [whole(output.shape)]
                _write(buffer(output.buffer), output, stored, places.get(output))
            trace.add(piece, computed)
        elif isinstance(action, SizedCopy):
            require_writable(case, action.target)
            buffer(action.target)[action.offset :][: action.size] = buffer(action.source)[: action.size]
        else:
            known[action["name"]] = int(view(buffer(action["buffer"]), "i64", ()))
    expected = Expected(case.reference, inputs)
    results = [np.ravel(view(buffer(output.buffer), output.type, output.shape)) for output in case.outputs]
    with recording_failure(check):
        for place, (output, got) in enumerate(zip(case.outputs, results, strict=True)):
            compare(check, output, range(got.size), got, partial(expected.values, place))
    if needs_layers(case, check):
        judge_layers(case, inputs, [Run(None, trace, results)], check)


def _write(memory: Array, output: Output, values: Array, places: Positions | None) -> None:
    if places is None:
        view(memory, output.type, output.shape)[...] = values
        return
    elements, is_made = view(memory, output.type, (memory.size // output.stored.itemsize,)), places != NOWHERE
    if ((places < NOWHERE) | (places >= elements.size)).any():
        raise Mismatch(f"{output.name} reaches outside it")
    elements[places[is_made]] = np.ravel(values)[is_made]
