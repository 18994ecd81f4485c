"""linalg.generic, whose body is run on all the points of its loops at once."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.emulator.interpreter.affine import dimensions_of, function_of
from gpucodegen.emulator.interpreter.faults import Fault
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import number_of
from gpucodegen.emulator.interpreter.ops.vectors import COMBINERS, combined
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, as_results, decodes, finish
from gpucodegen.runtime.elements import Array

_POINTS_AT_ONCE = 1 << 20


@decodes("linalg.generic")
class _Generic:
    def __init__(self, op: Op) -> None:
        maps = [each.value for each in op.attributes["indexing_maps"]]
        self._indices, self._axes = list(map(function_of, maps)), list(map(dimensions_of, maps))
        kinds = list(map(str, op.attributes["iterator_types"]))
        self._rank, self._reduced = (
            len(kinds),
            tuple(loop for loop, kind in enumerate(kinds) if "reduction" in kind),
        )
        self._inputs, self._body = op.integers("operandSegmentSizes")[0], op.block()
        block = op.operation.regions[0].blocks[0]
        outputs = list(block.arguments)[self._inputs :]
        self._numbers = [number_of(each.type) for each in outputs]
        self._is_read = [bool(list(each.uses)) for each in block.arguments]
        found = list(map(_combiner, outputs, self._body.terminator.operation.operands))
        self._combiners = [(kind, op.slot(term)) for kind, term in filter(None, found)] if all(found) else []

    def __call__(self, frame: Frame, *operands: Any) -> Any:
        operands = (*operands[: self._inputs], *(each.writable() for each in operands[self._inputs :]))
        extents: dict[int | None, int] = {}
        for operand, axes in zip(operands, self._axes, strict=True):
            for loop, extent in zip(axes, operand.shape if axes else (), strict=True):
                if extents.setdefault(loop, extent) != extent and loop is not None:
                    raise Fault(f"its operands give loop {loop} the lengths {extents[loop]} and {extent}")
        loops = [range(extents[loop]) for loop in range(self._rank)]
        for part in product(*self._parts(loops)) if all(loops) else ():
            self._run(frame, operands, np.ix_(*part))
        return as_results(list(operands[self._inputs :]))

    def _parts(self, loops: Sequence[range]) -> list[list[range]]:
        """Each loop in pieces. A reduction with no known combiner is taken in order, a step at a time."""
        lengths = [
            1 if loop in self._reduced and not self._combiners else len(each)
            for loop, each in enumerate(loops)
        ]
        for loop in range(self._rank):
            lengths[loop] = max(min(lengths[loop], _POINTS_AT_ONCE // prod(lengths[loop + 1 :])), 1)
        return [
            [each[at : at + length] for at in each[::length]]
            for each, length in zip(loops, lengths, strict=True)
        ]

    def _run(self, frame: Frame, operands: Sequence[Any], point: Sequence[Array]) -> None:
        places = [
            operand.at(indices(point)) if isinstance(operand, View) else None
            for operand, indices in zip(operands, self._indices, strict=True)
        ]
        arguments: list[Any] = [
            operand if at is None else operand.memory.load(at, None) if is_read else None
            for operand, at, is_read in zip(operands, places, self._is_read, strict=True)
        ]
        results = finish(self._body.run(replace(frame, position=point), arguments))
        if self._reduced and self._combiners:
            shape = tuple(each.size for each in point)
            kept = [1 if loop in self._reduced else extent for loop, extent in enumerate(shape)]
            starts = [
                np.broadcast_to(each, kept).squeeze(self._reduced) for each in arguments[self._inputs :]
            ]
            results = [
                combined(
                    kind, number, np.broadcast_to(frame.values[term], shape), self._reduced, start
                ).reshape(kept)
                for (kind, term), number, start in zip(self._combiners, self._numbers, starts, strict=True)
            ]
        for output, at, values in zip(operands[self._inputs :], places[self._inputs :], results, strict=True):
            output.memory.store(at, values, None, frame.group.order)


def _combiner(total: ir.Value, result: ir.Value) -> tuple[str, ir.Value] | None:
    """Its name and the term, if the result is just the total so far with one more term."""
    uses = list(total.uses)
    if len(uses) != 1 or list(uses[0].owner.results) != [result] or len(list(result.uses)) != 1:
        return None
    kind = uses[0].owner.operation.name.removeprefix("arith.")
    return (kind, uses[0].owner.operands[1 - uses[0].operand_number]) if kind in COMBINERS else None


@decodes("linalg.index")
def _index(op: Op) -> Run:
    loop = op.attributes["dim"].value
    return lambda frame: frame.position[loop]
