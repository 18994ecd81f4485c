"""Holds a function of many launches to its source a layer at a time, and finds the launch that departs.

This comes after the comparison from end to end, and never passes what that has failed.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import has_control_flow
from gpucodegen.verify.boxes import Wanted
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.cut_points import CutPoints
from gpucodegen.verify.checks.noise import Noise
from gpucodegen.verify.checks.trace import Step, Trace, Written
from gpucodegen.verify.comparison import compare
from gpucodegen.verify.float_formats import FLOATS
from gpucodegen.verify.inputs import Inputs
from gpucodegen.verify.source_lines import title_of
from gpucodegen.verify.verdict import Check

_TIGHT = 0.03  # A tolerance from end to end that leaves little to gain,
_MANY_LAUNCHES = 8  # unless it is that of so many.
_LOOSE = 0.15  # Agreement within more than this does not show that the launches before were right.


@dataclass(frozen=True)
class Run:
    """`results` has the stored elements of each wanted box."""

    wanted: Wanted | None
    trace: Trace
    results: Sequence[Array | None]


def needs_layers(case: Case, check: Check) -> bool:
    if len(case.launches) < 2:
        return False
    least = 0.0 if len(case.launches) >= _MANY_LAUNCHES else _TIGHT
    return bool(check.failure) or (check.tolerance or 0.0) > least


def judge_layers(case: Case, inputs: Inputs, runs: Sequence[Run], check: Check) -> None:
    """Tightens `check`, or fails it, or says in it where the launches leave the source."""
    found: list[list[Check]] = []
    ends = Check(check.kind, check.subject)
    for run in runs:
        expected = case.reference.evaluate(inputs.arrays, run.wanted, watcher=(cuts := CutPoints(run.trace)))
        with recording_failure(ends):
            for output, got, values in zip(case.outputs, run.results, expected.results, strict=True):
                if got is not None:
                    compare(ends, output, range(got.size), got, lambda _, pairs=values: pairs.ravel())  # type: ignore[misc]
        found.append(list(cuts.found.values()))
        is_loose = any((each.tolerance or 0.0) > _LOOSE for each in (ends, *found[-1]))
        if (check.failure or ends.failure or is_loose) and (lost := _lost(run.trace, cuts)):
            if not check.failure and (check.tolerance or 0.0) > _LOOSE:
                with recording_failure(check):
                    Noise(case, inputs, run.wanted).require_near(run.results)
            if check.failure or ends.failure or ends.is_weak:
                check.note = _blame(case, run.trace, lost)
                return
    parts = [ends, *(each for checks in found for each in checks)]
    widest = max(each.tolerance or 0.0 for each in parts)
    if not (check.failure or ends.failure) and widest < (check.tolerance or 0.0):
        check.tolerance, check.cut_points = widest, max(map(len, found))
        check.elements_unjudged = sum(each.elements_unjudged for each in parts)


def _lost(trace: Trace, cuts: CutPoints) -> list[Step]:
    """The launches that write what the source does not compute, and that lead to nothing that it does."""
    right: set[int] = set()

    def is_right(written: Written) -> bool:
        if written in cuts.found or written.values is None:
            return written.values is None or (cuts.found[written].tolerance or 0.0) <= _LOOSE
        is_unjudged = not written.readers and written.output.type not in FLOATS
        return is_unjudged or not right.isdisjoint(written.readers)

    lost = []
    for number, step in reversed(list(enumerate(trace.steps))):
        if not all(map(is_right, step.written)):
            lost += [step] * (not all(each in cuts.found for each in step.written))
        elif any(each.values is not None for each in step.written):
            right.add(number)
    return lost[::-1]


def _blame(case: Case, trace: Trace, lost: Sequence[Step]) -> str:
    """A launch that only moves data has no tensor to match, so its reader is the first that can be judged."""
    first = next((step for step in lost if step.piece.reference.computes_floats), lost[0])
    text = (
        f"the first launch whose result the source does not compute is {title_of(case, first.piece.launch)}"
    )
    for step in lost[: lost.index(first)]:
        if any(each in first.read for each in step.written):
            text += f", which reads that of {title_of(case, step.piece.launch)}"
    # The host's copies and reads are not in the trace.
    return "\n".join([text, *([] if has_control_flow(case.function) else _loose_ends(case, trace, first))])


def _loose_ends(case: Case, trace: Trace, near: Step) -> Iterator[str]:
    """A wrong buffer, or a wrong order, mostly leaves a read with no write or a write with no read."""
    given = {*case.read_only, *case.in_place}
    for step in trace.steps:
        if unwritten := step.piece.read - given - {each.output.buffer for each in step.read}:
            yield f"{title_of(case, step.piece.launch)} reads {min(unwritten)} before any launch writes it"
            break
    results = {each for output in case.outputs for each in trace.contents.get(output.buffer, [])}
    unread = [each for step in trace.steps for each in step.written if not (each.readers or each in results)]
    if unread:
        nearest = min(unread, key=lambda each: abs(each.step - trace.steps.index(near)))
        writer = title_of(case, trace.steps[nearest.step].piece.launch)
        yield f"nothing reads what {writer} writes to {nearest.output.buffer}"
