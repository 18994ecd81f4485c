"""Recognising a pooling or a convolution: a reduction over windows that overlap."""

from typing import NamedTuple

from gpucodegen.compiler.analysis.access_patterns import access_patterns_of
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.symbolic.shapes import estimate


class Slide(NamedTuple):
    """The address has `row * stride + window * dilation` in it, where those two are loops."""

    row: int
    stride: int
    window: int
    dilation: int

    def reach(self, rows: int, places: int) -> int:
        """How many different addresses so many rows and places of the window have between them."""
        return len({i * self.stride + j * self.dilation for i in range(rows) for j in range(places)})


def slides_of(op: Generic, read: IndexReader) -> list[Slide]:
    """Outermost first. Each of the two loops takes a step that is shorter than the whole of the other."""
    found = set()
    for pattern in access_patterns_of(op, read):
        steps = {loop: step for loop in pattern.loops if (step := pattern.step(loop))}
        spans = {loop: step * estimate(pattern.extents[loop]) for loop, step in steps.items()}
        for window in steps.keys() & set(op.reduced):
            is_static = pattern.has_static_step(window)  # A guess at a size proves no overlap.
            rows = (r for r in steps if r not in op.reduced and pattern.has_static_step(r) == is_static)
            found |= {
                Slide(row, steps[row], window, steps[window])
                for row in rows
                if steps[row] < spans[window] and steps[window] < spans[row]
            }
    return sorted(found)
