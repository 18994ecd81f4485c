"""Checks a dispatch of a large function against its own function, on drawn values and on real ones.

Drawn values show what real ones may hide, such as a product that is added to something far larger.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Box, Positions, inside
from gpucodegen.verify.case import Case, recording_failure
from gpucodegen.verify.checks.dispatches import LaunchCase, inputs_for, require_writable
from gpucodegen.verify.checks.sampled import Sample
from gpucodegen.verify.comparison import Output
from gpucodegen.verify.memory import view
from gpucodegen.verify.verdict import Check


class SampledDispatch:
    """It is checked at once, with values drawn for the buffers that are not `known`."""

    def __init__(self, case: Case, piece: LaunchCase, known: dict[str, Array]) -> None:
        self._case, self.check = case, Check("dispatch", piece.launch.dispatch["name"])
        self._ends: Mapping[int, Mapping[Output, Positions]] = {}
        self._outputs = piece.outputs
        arrays = inputs_for(case, piece, known).arrays
        drawn = dict(zip(piece.launch.buffers, arrays, strict=True))
        with recording_failure(self.check):
            for output in piece.outputs:
                require_writable(case, output.buffer)
            sample = self._sample(piece, drawn | known, arrays, self.check)
            sample.run(piece.reference.cost())
            sample.compare(piece.reference, arrays)
            self._ends = sample.ends

    def repeat_on(
        self, piece: LaunchCase, memory: dict[str, Array], parts: Sequence[tuple[int, Box]]
    ) -> None:
        """Runs the first and the last workgroups again, where they write to `parts`. Only once."""
        among: dict[Output, Positions] = {}
        workgroups = set()
        for number, written in self._ends.items():
            for place, box in parts:
                output, positions = piece.outputs[place], written.get(self._outputs[place])
                if positions is not None and (found := inside(box, output.shape, positions)).size:
                    among[output] = np.union1d(among.get(output, found), found)
                    workgroups.add(number)
        if not workgroups:
            return
        self._ends, arrays = {}, [view(memory[x.buffer], x.type, x.shape) for x in piece.parameters]
        with recording_failure(again := Check("dispatch", self.check.subject)):
            sample = self._sample(piece, memory, arrays, again)
            sample.run_only(sorted(workgroups))
            sample.compare(piece.reference, arrays, among)
        self.check.elements_real = again.elements_compared
        self.check.failure = again.failure and f"on the values that reach it, {again.failure}"

    def _sample(
        self, piece: LaunchCase, memory: Mapping[str, Array], arrays: Sequence[Array], check: Check
    ) -> Sample:
        contents = {name: memory[name] for name in piece.launch.buffers if name not in piece.written}
        contents |= {x.buffer: contents[x.buffer].copy() for x in piece.outputs if x.buffer in contents}
        return Sample(self._case, piece.launch, contents, piece.outputs, check, piece.places(arrays))
