"""The checks of a function that is too large to emulate whole."""

from collections.abc import Sequence
from math import prod

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import has_control_flow
from gpucodegen.verify.boxes import Box, Wanted, whole
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.control_flow import check_control_flow, most_trips
from gpucodegen.verify.checks.dispatches import (
    LaunchCase,
    are_apart,
    code_of,
    distinct,
    inputs_for,
    launch_cases,
)
from gpucodegen.verify.checks.plan import check_plan, corners
from gpucodegen.verify.checks.sampled import Sample
from gpucodegen.verify.checks.sampled_dispatch import SampledDispatch
from gpucodegen.verify.checks.tiles import last_row
from gpucodegen.verify.comparison import Mismatch
from gpucodegen.verify.inputs import fairest, require_defined
from gpucodegen.verify.verdict import Check, Verdict

# In the reference's units of cost.
_WHOLE_PLAN_UP_TO = 1_000_000_000
_MOST_TO_FOLLOW = 30_000_000_000
_LAUNCH_COST = 100_000_000  # Of compiling a dispatch's function for one trip's sizes.

_LARGEST_TO_FOLLOW = 100_000_000  # Elements of one tensor.


def check_large(case: Case, verdict: Verdict) -> None:
    """Emulating the launches before a dispatch would take too long, so its inputs are computed on the CPU."""
    written = {each["buffer"] for each in case.function["outputs"]}.intersection(case.launches[0].buffers)
    is_all = len(case.launches) == 1 and {output.buffer for output in case.outputs} <= written
    if is_all and not has_control_flow(case.function):
        verdict.checks.append(_check_only_launch(case))
        return
    pieces = launch_cases(case)
    if is_followed_whole(case, pieces):
        _check_by_following(case, distinct(pieces), verdict)
        return
    everything: Wanted = [whole(each.shape) if all(each.shape) else None for each in case.outputs]
    boxes = [everything] if case.reference.cost() <= _WHOLE_PLAN_UP_TO else corners(case)
    inputs = fairest(case.draws(boxes[0] if boxes else [None] * len(case.outputs)))
    require_defined(inputs, case.name)
    known = case.memory(inputs.arrays)
    sampled = {code_of(piece.launch): SampledDispatch(case, piece, known) for piece in distinct(pieces)}
    verdict.checks += [each.check for each in sampled.values()]
    if not boxes:
        verdict.not_run.append(f"{case.name} against the source: even one row of its result is too much work")
        return

    def before_launch(piece: LaunchCase, memory: dict[str, Array], parts: Sequence[tuple[int, Box]]) -> None:
        sampled[code_of(piece.launch)].repeat_on(piece, memory, parts)

    verdict.checks.append(check := Check("plan", case.name, elements=case.elements))
    with recording_failure(check):
        check_plan(case, pieces, inputs, boxes, check, before_launch)


def is_followed_whole(case: Case, pieces: Sequence[LaunchCase]) -> bool:
    """No part of a loop's result can be had without its earlier trips, and an update may be anywhere."""
    return has_control_flow(case.function) or any(piece.positions for piece in pieces)


def _check_by_following(case: Case, pieces: Sequence[LaunchCase], verdict: Verdict) -> None:
    """An update runs on what the plan has computed by then, as random indices would go nowhere, or clash."""
    plain = (piece for piece in pieces if not piece.positions)
    sampled = {code_of(piece.launch): SampledDispatch(case, piece, case.constants) for piece in plain}
    verdict.checks += [each.check for each in sampled.values()]
    waiting = {code_of(piece.launch): piece for piece in pieces if piece.positions}

    def before_launch(piece: LaunchCase, memory: dict[str, Array], parts: Sequence[tuple[int, Box]]) -> None:
        if (code := code_of(piece.launch)) in sampled:
            sampled[code].repeat_on(piece, memory, parts)
        elif first := waiting.pop(code, None):
            verdict.checks.append(update := SampledDispatch(case, first, memory).check)
            update.elements_real = update.elements_compared

    trips = most_trips(case.function["steps"], case.sizes)
    if trips * max(case.reference.cost(), _LAUNCH_COST * len(pieces)) > _MOST_TO_FOLLOW:
        what = "its loops are" if trips > 1 else "following all of it is"
        verdict.not_run.append(f"{case.name} against the source: {what} too much work")
    elif _largest_computed(pieces) > _LARGEST_TO_FOLLOW:
        verdict.not_run.append(f"{case.name} against the source: following all of it takes too much memory")
    else:
        inputs = fairest(case.draws())
        require_defined(inputs, case.name)
        with recording_failure(check := Check("plan", case.name, elements=case.elements)):
            check_control_flow(case, inputs, check, before_launch)
        verdict.checks.append(check)
    for piece in waiting.values():
        if all(map(are_apart, piece.places(inputs_for(case, piece, case.constants).arrays).values())):
            verdict.checks.append(SampledDispatch(case, piece, case.constants).check)


def _largest_computed(pieces: Sequence[LaunchCase]) -> int:
    """In elements. The reference holds each with its error, and so each tensor on the way to it."""
    return max((prod(each.shape) for piece in pieces for each in piece.outputs), default=0)


def _check_only_launch(case: Case) -> Check:
    inputs = fairest(case.draws([last_row(output.shape) for output in case.outputs]))
    require_defined(inputs, case.name)
    check = Check("sampled", case.name)
    with recording_failure(check):
        for output, shape in zip(case.outputs, case.reference.result_shapes, strict=True):
            output.require_shape(output.shape if shape is None else shape)
        sample = Sample(case, case.launches[0], case.memory(inputs.arrays), case.outputs, check)
        sample.run(case.reference.cost())
        if message := sample.failed_assertion():
            raise Mismatch(f"an assertion fails in the kernel: {message}")
        sample.compare(case.reference, inputs.arrays)
    return check
