"""Finding an Im2col in a contraction: guess it from the steps of a gather, and see that it is the same."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from mlir import ir
from pydantic import ValidationError

from gpucodegen.compiler.analysis.bodies import address_of, loop_of, padded_gather
from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.im2col import Im2col, digits
from gpucodegen.compiler.ir.generic import Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.conditions import every
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Shape, delinearize, linearize, strides_of

Fields = dict[str, Any]


class _Walk(NamedTuple):
    """What a loop does to an index."""

    extent: Index
    step: int


_STILL = _Walk(ONE, 0)


def find_im2col(dispatch: Dispatch, groups: Sequence[Loops]) -> Im2col | None:
    """Before the loops of its contraction are merged into these groups."""
    contraction, read = find_contraction(dispatch), IndexReader(dispatch.function)
    assert contraction is not None
    for side in contraction.sides:
        own = [number for number, group in enumerate(groups) if set(group) & set(side.loops)]
        if len(own) == 2 and (gather := padded_gather(side.value)):
            choice = producer(side.value, "scf.if")
            is_inside = read(choice.condition) if choice else ONE
            for rows, columns in (own, own[::-1]):
                candidate = _Candidate(contraction.op.extents(read), groups[rows], groups[columns], read)
                if found := candidate.matched(gather, is_inside, (rows, columns)):
                    return found
    return None


class _Candidate(NamedTuple):
    extents: Shape
    rows: Loops
    columns: Loops
    read: IndexReader

    def matched(self, gather: ir.OpView, is_inside: Index, loops: tuple[int, int]) -> Im2col | None:
        address, length = address_of(gather, self.read), product(self.read.shape(gather.tensor))
        guess = self._from_steps(address) if is_inside == 1 else self._from_shape(gather)
        axes = guess.pop("axes")
        is_batch = len(axes) > 1 and (axes[0]["taps"], axes[0]["start"], axes[0]["stride"]) == (1, 0, 1)
        has_images = is_batch and axes[0]["pixels"] * axes[0]["pitch"] == length
        pitch = axes.pop(0)["pitch"] if has_images else length
        try:
            found = Im2col(loops=loops, axes=list(map(_numbers, axes)), **_numbers(guess | {"pitch": pitch}))
        except ValidationError:  # Only the number of images may be dynamic.
            return None
        shapes = found.row_shape(divide(length, Index.of(found.pitch))[0]), found.column_shape
        points = list(map(digits, shapes))
        at: dict[int | None, Index] = {}
        for group, point, shape in zip((self.rows, self.columns), points, shapes, strict=True):
            extents = [self.extents[loop] for loop in group]
            if product(extents) != product(shape):
                return None
            at.update(zip(group, delinearize(linearize(point, shape), extents), strict=True))
        address, is_inside = (each.substitute(lambda v: at.get(loop_of(v))) for each in (address, is_inside))
        is_same = (address, every([is_inside])) == found.element(*points)
        return found if is_same and found.fits_a_tensor_map(bytes_of(gather.tensor.type)) else None

    def _from_shape(self, gather: ir.OpView) -> Fields:
        """Padding is at the tensor's own edges."""
        shape = self.read.shape(gather.tensor)
        *dims, (_, channels, _) = zip(map(self.read, gather.indices), shape, strides_of(shape), strict=True)
        axes = [
            _axis(*((self._walks(index, group) or [_STILL])[0] for group in (self.rows, self.columns)))
            | {"size": size, "pitch": pitch, "start": index.offset}
            for index, size, pitch in dims
            if (index, size) != (ZERO, ONE)
        ]
        return {"axes": axes, "channels": channels}

    def _from_steps(self, address: Index) -> Fields:
        """With no padding, import flattens the image, and may join a row's taps to its channels."""
        pixels = self._walks(address, self.rows) or [_STILL]
        *taps, run = self._walks(address, self.columns) or [_STILL]
        channels = math.gcd(run.extent.content, pixels[-1].step) or 1
        taps.append(_Walk(divide(run.extent, Index.of(channels))[0], channels))

        def nearest(tap: _Walk) -> _Walk:
            return min(
                pixels, key=lambda each: max(each.step, tap.step) / (math.gcd(each.step, tap.step) or 1)
            )

        paired, axes = {nearest(tap): tap for tap in taps if tap.extent != 1}, []
        for pixel in pixels:
            tap = paired.get(pixel, _STILL)
            pitch = math.gcd(pixel.step, tap.step) or 1
            pixel, tap = (_Walk(each.extent, each.step // pitch) for each in (pixel, tap))
            size = (pixel.extent - 1) * pixel.step + (tap.extent - 1) * tap.step + 1
            axes.append(_axis(pixel, tap) | {"size": size, "pitch": pitch, "start": 0})
        return {"axes": axes, "channels": channels}

    def _walks(self, index: Index, group: Loops) -> list[_Walk]:
        steps = {loop_of(variable): index.terms.get((variable,), 0) for variable in index.variables}
        return [_Walk(self.extents[loop], steps[loop]) for loop in group if loop in steps]


def _axis(pixel: _Walk, tap: _Walk) -> Fields:
    return {"pixels": pixel.extent, "stride": pixel.step or 1, "taps": tap.extent, "dilation": tap.step}


def _numbers(fields: Fields) -> Fields:
    return {key: Index.of(value).constant for key, value in fields.items()}
