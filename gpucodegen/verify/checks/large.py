"""The checks of a function that is too large to emulate whole."""

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import has_control_flow
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.control_flow import check_control_flow, most_trips
from gpucodegen.verify.checks.dispatches import LaunchCase, inputs_for, launch_cases
from gpucodegen.verify.checks.plan import check_plan, corners
from gpucodegen.verify.checks.sampled import Sample
from gpucodegen.verify.checks.tiles import last_row
from gpucodegen.verify.comparison import Mismatch
from gpucodegen.verify.inputs import fairest, require_defined
from gpucodegen.verify.verdict import Check, Verdict

# In the reference's units of cost.
_MOST_TO_FOLLOW = 30_000_000_000
_LAUNCH_COST = 100_000_000  # Of compiling a dispatch's function for one trip's sizes.


def check_large(case: Case, verdict: Verdict) -> None:
    """The inputs of a later dispatch would take most of the earlier ones to compute, so each runs alone."""
    if has_control_flow(case.function):
        _check_with_control_flow(case, verdict)
        return
    written = {each["buffer"] for each in case.function["outputs"]}.intersection(case.launches[0].buffers)
    if len(case.launches) == 1 and {output.buffer for output in case.outputs} <= written:
        verdict.checks.append(_check_only_launch(case))
        return
    pieces, boxes = launch_cases(case), corners(case)
    inputs = fairest(case.draws(boxes[0] if boxes else [None] * len(case.outputs)))
    require_defined(inputs, case.name)
    verdict.checks += [_check_launch(case, piece, case.read_only(inputs.arrays)) for piece in pieces]
    if not boxes:
        verdict.not_run.append(f"{case.name} against the source: even one row of its result is too much work")
        return
    verdict.checks.append(check := Check("plan", case.name, elements=case.elements))
    with recording_failure(check):
        check_plan(case, pieces, inputs, boxes, check)


def _check_with_control_flow(case: Case, verdict: Verdict) -> None:
    """No part of a loop's result can be had without all its earlier trips, so the plan is followed whole."""
    verdict.checks += [_check_launch(case, piece, case.constants) for piece in launch_cases(case)]
    trips = most_trips(case.function["steps"], case.sizes)
    if trips * max(case.reference.cost(), _LAUNCH_COST * len(case.launches)) > _MOST_TO_FOLLOW:
        verdict.not_run.append(f"{case.name} against the source: its loops are too much work")
        return
    inputs = fairest(case.draws())
    require_defined(inputs, case.name)
    verdict.checks.append(check := Check("plan", case.name, elements=case.elements))
    with recording_failure(check):
        check_control_flow(case, inputs, check)


def _check_only_launch(case: Case) -> Check:
    inputs = fairest(case.draws([last_row(output.shape) for output in case.outputs]))
    require_defined(inputs, case.name)
    check = Check("sampled", case.name)
    with recording_failure(check):
        for output, shape in zip(case.outputs, case.reference.result_shapes, strict=True):
            output.require_shape(output.shape if shape is None else shape)
        sample = Sample(case, case.launches[0], case.read_only(inputs.arrays), case.outputs, check)
        sample.run(case.reference.cost())
        if message := sample.failed_assertion():
            raise Mismatch(f"an assertion fails in the kernel: {message}")
        sample.compare(case.reference, inputs.arrays)
    return check


def _check_launch(case: Case, piece: LaunchCase, known: dict[str, Array]) -> Check:
    inputs = inputs_for(case, piece, known)
    pairs = zip(piece.launch.buffers, inputs.arrays, strict=True)
    contents = {name: array for name, array in pairs if name not in piece.written} | known
    check = Check("dispatch", piece.launch.dispatch["name"])
    with recording_failure(check):
        sample = Sample(case, piece.launch, contents, piece.outputs, check)
        sample.run(piece.reference.cost())
        sample.compare(piece.reference, inputs.arrays)
    return check
