"""Checks the lowering that the compiler and the reference share, against the dialect's own implementation.

The other checks hold the kernel to the reference. Here an oracle takes the kernel's place, so the kernel
is within two tolerances of a result that owes nothing to gpucodegen/frameworks/.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from math import prod

import ml_dtypes
import numpy as np

from gpucodegen.runtime.elements import COMPLEX, Array, Integer, element
from gpucodegen.runtime.plan import Tensor, has_control_flow
from gpucodegen.verify.boxes import Box, Shape, Wanted, positions_in, whole
from gpucodegen.verify.case import SOURCE, Case, recording_failure
from gpucodegen.verify.checks.control_flow import most_trips
from gpucodegen.verify.checks.noise import Noise
from gpucodegen.verify.checks.plan import corners
from gpucodegen.verify.checks.whole import as_passed
from gpucodegen.verify.comparison import compare
from gpucodegen.verify.float_formats import to_stored
from gpucodegen.verify.inputs import TIED_AND_WIDE, Expected, Inputs, fairest, is_fair
from gpucodegen.verify.oracles.oracle import OtherShape, Question, Unable
from gpucodegen.verify.oracles.table import ORACLES, Oracle
from gpucodegen.verify.reference.dialects import Dialect, normalized
from gpucodegen.verify.verdict import Check, Verdict

_MOST_WHOLE = 30_000_000_000  # In the reference's units of cost.
_LOOPS = "upstream MLIR's loops on the CPU"
_BY_NOISE = "that tolerance is from a run with random rounding errors"
_READ_BY = {
    Dialect.STABLEHLO: "the compiler's lowering of StableHLO",
    Dialect.TOSA: "the compiler's lowering of TOSA",
    Dialect.TORCH: "torch-mlir's lowering and the compiler's reading of tm_tensor",
}


def check_lowering(case: Case, verdict: Verdict, *, is_whole: bool) -> None:
    """Also records what stood for the source."""
    if case.dialect == Dialect.UPSTREAM:
        verdict.references.append(f"{_LOOPS}, which share nothing with the compiler")
        return
    reference = f"{_LOOPS}, after {_READ_BY[case.dialect]}"
    try:
        oracles, check = _judged(case, is_whole)
    except Unable as reason:
        verdict.references.append(f"{reference}, whose faults it would share; {reason}")
        if case.dialect == Dialect.STABLEHLO:
            verdict.not_run.append(f"{case.name} against {reason}")
    else:
        verdict.checks.append(check)
        verdict.references.append(f"{check.oracle} of {oracles[0].version}, and {reference}")


def _judged(case: Case, is_whole: bool) -> tuple[list[Oracle], Check]:
    if case.dialect not in ORACLES:
        raise Unable("there is no other implementation to ask")
    cost = case.reference.cost() * most_trips(case.function["steps"], case.sizes)
    boxes = [] if is_whole or has_control_flow(case.function) else corners(case)
    oracles = [_BoundOracle(oracle, case, boxes, cost) for oracle in ORACLES[case.dialect]]
    if not boxes and not is_whole and cost > _MOST_WHOLE:
        raise Unable(f"{oracles[0].oracle}: that would take too long; try --whole")
    first = boxes[0] if boxes else None
    answers = [_best_answer(oracles, fairest(case.draws(first)))]
    if not answers[0][1].failure and not case.given:
        # TOSA leaves a sum that overflows undefined, so its model may refuse these. The first answer stands.
        with suppress(Unable):
            for inputs in filter(is_fair, case.draws(first, [TIED_AND_WIDE])):
                answers.append(_best_answer(oracles, inputs))
    if answers[-1][1].failure:
        return [answers[-1][0]], answers[-1][1]
    agreeing = list(dict.fromkeys(oracle for oracle, _ in answers))
    return agreeing, replace(answers[0][1], oracle=" and ".join(map(str, agreeing)))


def _best_answer(oracles: Sequence["_BoundOracle"], inputs: Inputs) -> tuple[Oracle, Check]:
    """The first that agrees with the reference, or else the first that disagrees."""
    failures = []
    reasons: dict[str, str] = {}  # Each is told once.
    for bound in oracles:
        try:
            check = bound.check(inputs)
        except Unable as reason:
            reasons.setdefault(str(reason), f"{bound.oracle}: {reason}")
            continue
        if not check.failure:
            return bound.oracle, check
        failures.append((bound.oracle, check))
    if not failures:
        raise Unable("; ".join(reasons.values()))
    oracle, check = failures[0]
    others = [f"{each} disagrees too" for each, _ in failures[1:]] + [
        f"no word from {each}" for each in reasons.values()
    ]
    return oracle, replace(check, failure="\n".join([str(check.failure), *others]))


class _BoundOracle:
    """An oracle, set to one case. With no `boxes`, it gives every result whole."""

    def __init__(self, oracle: Oracle, case: Case, boxes: Sequence[Wanted], cost: int) -> None:
        self.oracle, self._case, self._cost = oracle, case, cost
        self._asked: Sequence[Wanted | None] = boxes or [None]
        self._compiled = cache(oracle.compiled)
        self._lenient = cache(partial(case.reference_with, oracle.relaxations))

    def check(self, inputs: Inputs) -> Check:
        case = self._case
        self.oracle.require_able(self._cost)
        blank = Check("lowering", case.name, elements=case.elements, oracle=str(self.oracle))
        arguments = list(map(_typed, case.function["arguments"], inputs.arrays))
        try:  # One corner at a time, so that XLA can leave out the work that it does not need.
            answers = [self._compiled(self._question(wanted))(arguments) for wanted in self._asked]
        except OtherShape as error:
            return replace(blank, failure=str(error))
        # The kernel's tolerances mostly do for the oracle too, and their reference is compiled already.
        check = self._compared(replace(blank), answers, partial(Expected, case.reference, inputs))
        if check.failure:
            check = self._compared(replace(blank), answers, partial(Expected, self._lenient(), inputs))
        if check.is_weak and not check.failure and len(case.launches) > 1:
            # An oracle shows no tensors on the way, so it has no cut points.
            seen = self._compared(replace(blank, note=_BY_NOISE), answers, partial(Noise, case, inputs))
            return check if seen.failure or seen.is_weak else seen
        return check

    def _compared(
        self, check: Check, answers: list[list[Array]], expect: Callable[[Wanted | None], Expected | Noise]
    ) -> Check:
        wording = f"{{element}} is {{got}} by {self.oracle}, but {{wanted}} as the compiler reads the source"
        with recording_failure(check):
            for wanted, answer in zip(self._asked, answers, strict=True):
                expected = expect(wanted)
                for (place, box), array in zip(self._parts(wanted), answer, strict=True):
                    output = self._case.outputs[place]
                    positions = positions_in(box, output.shape) if wanted else range(prod(output.shape))
                    got = _stored(array, output.type)
                    compare(check, output, positions, got, partial(expected.values, place), wording)
        return check

    def _parts(self, wanted: Wanted | None) -> list[tuple[int, Box]]:
        boxes = wanted or [whole(output.shape) for output in self._case.outputs]
        return [(place, box) for place, box in enumerate(boxes) if box is not None]

    def _question(self, wanted: Wanted | None) -> Question:
        case, function = self._case, self._case.function
        arguments = tuple(map(_own_shape, function["arguments"], (each.shape for each in case.parameters)))
        results = tuple(map(_own_shape, function["results"], (each.shape for each in case.outputs)))
        parts = tuple((place, box[: len(results[place])]) for place, box in self._parts(wanted))
        source = normalized(case.folder.read_bytes(SOURCE))
        return Question(source, function["name"], arguments, results, parts)


def _own_shape(tensor: Tensor, as_compared: Shape) -> Shape:
    """With no last axis for the parts of a complex number."""
    return as_compared[: len(tensor["shape"])]


def _typed(parameter: Tensor, stored: Array) -> Array:
    kind = element(parameter["type"])
    if isinstance(kind, Integer) and kind.bits < 8:
        if kind.bits not in (2, 4):
            raise Unable(f"it has no {parameter['type']}")
        return stored.astype(getattr(ml_dtypes, kind.stored.name.replace("8", str(kind.bits))))
    return as_passed(parameter, stored) if parameter["type"] in COMPLEX else kind.decode(stored)


def _stored(values: Array, type_: str) -> Array:
    flat = np.ascontiguousarray(values).reshape(-1)
    return to_stored(flat.view(flat.real.dtype), type_)
