"""Checks how a function was split into dispatches: their functions, chained, against the source."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from math import prod

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import (
    Box,
    Shape,
    Wanted,
    clipped,
    merged,
    positions_in,
    reshaped,
    slices,
    volume,
    whole,
)
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.dispatches import BeforeLaunch, LaunchCase, require_writable
from gpucodegen.verify.checks.layers import Run, judge_layers, needs_layers
from gpucodegen.verify.checks.tiles import last_row, only
from gpucodegen.verify.checks.trace import Computed, Trace
from gpucodegen.verify.comparison import Mismatch, Output, compare
from gpucodegen.verify.float_formats import to_stored
from gpucodegen.verify.inputs import Expected, Inputs
from gpucodegen.verify.memory import sparse_zeros, view
from gpucodegen.verify.verdict import Check

# In the reference's units of cost.
_CHEAP = 100_000_000
_MOST = 30_000_000_000
_SIDES = (256, 32, 8, 2)


def corners(case: Case | LaunchCase) -> list[Wanted]:
    """Boxes at both ends of each result, if those are cheap. Otherwise part of the last row."""
    shapes = [output.shape for output in case.outputs]
    for side in _SIDES:
        ends = [clipped(tuple(range(n - side, n) for n in shape), shape) for shape in shapes]
        starts = [clipped((range(side),) * len(shape), shape) for shape in shapes]
        both: list[Wanted] = [[box if volume(box) else None for box in boxes] for boxes in (ends, starts)]
        if all(case.reference.cost(wanted) <= _CHEAP for wanted in both):
            return both[: 1 if ends == starts else 2]
    row = [last_row(shape) for shape in shapes]
    return [row] if case.reference.cost(row) <= _MOST else []


def check_plan(
    case: Case,
    pieces: Sequence[LaunchCase],
    inputs: Inputs,
    boxes: Sequence[Wanted],
    check: Check,
    before_launch: BeforeLaunch | None = None,
) -> None:
    runs = []
    for wanted in boxes:
        memory = _chained(case, pieces, inputs.arrays, wanted, trace := Trace(), before_launch)
        runs.append(Run(wanted, trace, results_in(case, memory, wanted)))
        with recording_failure(check):
            compare_wanted(case, memory, inputs, wanted, check)
        if check.failure:
            break
    if needs_layers(case, check):
        judge_layers(case, inputs, runs, check)


def results_in(
    case: Case | LaunchCase, memory: Mapping[str, Array], wanted: Wanted | None
) -> list[Array | None]:
    boxes = [whole(output.shape) for output in case.outputs] if wanted is None else wanted
    return [
        None if box is None else np.ravel(view(memory[output.buffer], output.type, output.shape)[slices(box)])
        for output, box in zip(case.outputs, boxes, strict=True)
    ]


def compare_wanted(
    case: Case | LaunchCase, memory: Mapping[str, Array], inputs: Inputs, wanted: Wanted, check: Check
) -> None:
    """`memory` has the contents of the outputs' buffers."""
    expected = Expected(case.reference, inputs, wanted)
    results = results_in(case, memory, wanted)
    for place, (output, box, got) in enumerate(zip(case.outputs, wanted, results, strict=True)):
        if box is not None and got is not None:
            compare(check, output, positions_in(box, output.shape), got, partial(expected.values, place))


def _chained(
    case: Case,
    pieces: Sequence[LaunchCase],
    arguments: Sequence[Array],
    wanted: Wanted,
    trace: Trace,
    before_launch: BeforeLaunch | None,
) -> dict[str, Array]:
    """The buffers, with only those parts computed that the wanted boxes depend on."""
    memory = case.memory(arguments)
    for piece, parts in zip(pieces, _parts_to_compute(case, pieces, wanted), strict=True):
        arrays = []
        for each in piece.parameters:
            if each.buffer not in memory:
                memory[each.buffer] = sparse_zeros((case.allocated_bytes(each.buffer),), np.uint8)
            each.require_room(memory[each.buffer].nbytes, piece.launch.dispatch["name"])
            arrays.append(view(memory[each.buffer], each.type, each.shape))
        for output in piece.outputs:
            require_writable(case, output.buffer)
        if before_launch and parts:
            before_launch(piece, memory, parts)
        computed = _computed(piece, arrays, parts)
        trace.add(piece, computed)
        for output, (values, boxes) in computed.items():
            for box in map(slices, boxes):
                view(memory[output.buffer], output.type, output.shape)[box] = values[box]
    for output in case.outputs:
        if output.buffer not in memory and all(output.shape):
            raise Mismatch(f"no dispatch writes {output.name}")
    return memory


def _computed(piece: LaunchCase, arrays: Sequence[Array], parts: Sequence[tuple[int, Box]]) -> Computed:
    """In memory of their own, since an output may share an input's buffer."""
    computed: dict[Output, tuple[Array, list[Box]]] = {}
    for place, box in parts:
        output = piece.outputs[place]
        values, boxes = computed.setdefault(output, (sparse_zeros(output.shape, output.stored), []))
        results = piece.reference.evaluate(arrays, only(box, place, len(piece.outputs))).results
        values[slices(box)] = to_stored(results[place], output.type)
        boxes.append(box)
    return computed


def _parts_to_compute(
    case: Case, pieces: Sequence[LaunchCase], wanted: Wanted
) -> list[list[tuple[int, Box]]]:
    """For each piece, boxes of its outputs, each with the output's place."""
    needed: dict[str, list[tuple[Box, Shape]]] = defaultdict(list)
    for output, box in zip(case.outputs, wanted, strict=True):
        if box is not None:
            needed[output.buffer].append((box, output.shape))
    result = []
    for piece in reversed(pieces):
        parts = [
            (place, box)
            for place, output in enumerate(piece.outputs)
            for box in merged(_seen_as(output.shape, *part) for part in needed.pop(output.buffer, []))
        ]
        for place, box in parts:
            read = piece.reference.reads(only(box, place, len(piece.outputs)))
            for parameter, boxes in zip(piece.parameters, read, strict=True):
                needed[parameter.buffer] += [(each, parameter.shape) for each in boxes]
        result.append(parts)
    return result[::-1]


def _seen_as(new_shape: Shape, box: Box, shape: Shape) -> Box:
    return reshaped(box, shape, new_shape) if prod(shape) == prod(new_shape) else whole(new_shape)
