"""scf: loops and branches, which each thread may take in its own way."""

from collections.abc import Sequence
from itertools import product
from math import prod
from typing import Any

import numpy as np

from gpucodegen.emulator.interpreter.faults import Fault, Unsupported
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import index, padded, uniform
from gpucodegen.emulator.interpreter.ops.views import slicer
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, Waiting, as_results, decodes, in_turns
from gpucodegen.runtime.elements import Array


@decodes("scf.if")
def _if(op: Op) -> Run:
    then, otherwise = op.block(0), op.block(1) if len(op.operation.regions[1].blocks) else None

    def run(frame: Frame, condition: Array) -> Waiting:
        some, others = frame.only(condition), frame.only(~condition)
        if not others.is_running:
            return as_results((yield from then.run(frame)))
        if not some.is_running:
            return as_results((yield from otherwise.run(frame))) if otherwise else None
        if not otherwise:
            return (yield from then.run(some))
        results = yield from in_turns([frame.group], [then.run(some), otherwise.run(others)])
        return as_results(_merged(condition, *results))

    return run


@decodes("scf.for")
def _for(op: Op) -> Run:
    body = op.block()

    def run(frame: Frame, at: Array, end: Array, step: Array, *starts: Any) -> Waiting:
        carried = list(starts)
        if frame.only(step <= 0).is_running:
            raise Fault("its loop has a step that is not positive")
        while (inner := frame.only(goes_on := at < end)).is_running:
            results = yield from body.run(frame if goes_on.all() else inner, [at, *carried])
            carried, at = _merged(goes_on, results, carried), np.where(goes_on, at + step, at)
        return as_results(carried)

    return run


@decodes("scf.while")
def _while(op: Op) -> Run:
    before, after = op.block(0), op.block(1)

    def run(frame: Frame, *starts: Any) -> Waiting:
        goes_on, *results = yield from before.run(frame, starts)
        while (inner := frame.only(goes_on)).is_running:
            again, *later = yield from before.run(inner, (yield from after.run(inner, results)))
            results, goes_on = _merged(goes_on, later, results), goes_on & again
        return as_results(results)

    return run


@decodes("scf.forall")
def _forall(op: Op) -> Run:
    """One iteration after another. The loop over workgroups writes straight into the function's outputs."""
    split, body = op.splitter(), op.block()
    bounds = [op.mixed(f"static{name}") for name in ("LowerBound", "UpperBound", "Step")]
    slices = [each for block in body.terminator.operation.regions[0] for each in block.operations]
    insertions = [(slicer(op.sibling(each)), list(map(op.slot, each.operands))) for each in slices]
    outermost = [each for each in op.operation.operation.parent.regions[0].blocks[0] if each.name == op.name]
    is_grid = op.operation.operation.parent.name == "func.func" and len(outermost) == 1
    is_grid &= "mapping" in op.attributes and "#gpu.block" in str(op.attributes["mapping"])

    def run(frame: Frame, *operands: Any) -> Waiting:
        *dynamic, outputs = split(operands)
        starts, ends, steps = (
            list(map(uniform, fill(each))) for fill, each in zip(bounds, dynamic, strict=True)
        )
        if min(steps, default=1) <= 0:
            raise Fault("its loop has a step that is not positive")
        group = frame.group
        axes = [axis[:: group.order] for axis in map(range, starts, ends, steps)]
        outputs = [
            each if is_grid and each.memory.written is not None else each.writable() for each in outputs
        ]
        taken: dict[int, Array] = {}
        if is_grid:
            group.count = prod(map(len, axes))
        for point in _points(axes, group.chosen if is_grid else None):
            group.position = (*point[::-1], 0, 0)[:3] if is_grid else group.position  # type: ignore[assignment]
            yield from body.run(frame, [*map(index, point), *outputs])
            for part_of, slots in insertions:
                source, *rest = (frame.values[slot] for slot in slots)
                (part := part_of(frame, source, *rest)).write(source.read())
                if group.is_contrary:
                    _claim(part, taken)
        return as_results(outputs)

    return run


def _claim(part: View, taken: dict[int, Array]) -> None:
    """`taken` has, for each output's memory, the elements that earlier iterations have put there."""
    flags = taken.setdefault(id(part.memory), np.zeros(part.memory.elements.size, bool))
    if flags[part.positions()].any():
        raise Fault("two of its iterations write the same element")
    flags[part.positions()] = True


def _points(axes: Sequence[range], chosen: Sequence[int] | None) -> Any:
    if chosen is None:
        return product(*axes)
    places = (np.unravel_index(number, list(map(len, axes))) for number in chosen)
    return ([axis[each] for axis, each in zip(axes, place, strict=True)] for place in places)


def _merged(condition: Array, chosen: list[Any], others: list[Any]) -> list[Any]:
    if condition.all():
        return chosen
    return [_either(condition, a, b) for a, b in zip(chosen, others, strict=True)]


def _either(condition: Array, a: Any, b: Any) -> Any:
    if isinstance(a, tuple):
        return tuple(_merged(condition, list(a), list(b)))
    if isinstance(a, View):
        raise Unsupported("a buffer that differs from thread to thread")
    return np.where(padded(condition, max(a.ndim - condition.ndim, 0)), a, b)
