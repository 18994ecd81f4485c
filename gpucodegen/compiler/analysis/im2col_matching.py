"""Finding an Im2col in a contraction: guess it from the steps of a gather, and see that it is the same."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import ValidationError

from gpucodegen.compiler.analysis.bodies import address_of, loop_of, padded_gather
from gpucodegen.compiler.analysis.contraction import find_contraction
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.im2col import Im2col, digits
from gpucodegen.compiler.ir.generic import Loops
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.conditions import NonNegative, every
from gpucodegen.compiler.symbolic.division import divide, floordiv
from gpucodegen.compiler.symbolic.index import ONE, Index, product
from gpucodegen.compiler.symbolic.shapes import Shape, delinearize, linearize


class _Walk(NamedTuple):
    """What a loop does to an address."""

    loop: int | None
    extent: Index
    step: int


_STILL = _Walk(None, ONE, 0)


def find_im2col(dispatch: Dispatch, groups: Sequence[Loops]) -> Im2col | None:
    """Before the loops of its contraction are merged into these groups."""
    contraction, read = find_contraction(dispatch), IndexReader(dispatch.function)
    assert contraction is not None
    for side in contraction.sides:
        own = [number for number, group in enumerate(groups) if set(group) & set(side.loops)]
        if len(own) in (2, 3) and (gather := padded_gather(side.value)):
            choice = producer(side.value, "scf.if")
            is_inside = read(choice.condition) if choice else ONE
            elements = _Elements(contraction.op.extents(read), address_of(gather, read), is_inside)
            length, batch = product(read.shape(gather.tensor)), groups[own[0]] if len(own) == 3 else ()
            for loops in (own[-2:], own[:-3:-1]):
                nest = batch, groups[loops[0]], groups[loops[1]]
                found = elements.guess(*nest, length, loops)
                fits = found and found.fits_a_tensor_map(bytes_of(gather.tensor.type))
                if found and fits and elements.are(found, nest, length):
                    return found
    return None


class _Elements(NamedTuple):
    """Import may have joined the image's dimensions, so only the address and its guard tell its form."""

    extents: Shape
    address: Index
    is_inside: Index

    def guess(
        self, batch: Loops, rows: Loops, columns: Loops, length: Index, loops: Sequence[int]
    ) -> Im2col | None:
        pixels = self._walks(rows)
        *taps, run = self._walks(columns)
        channels = math.gcd(run.extent.content, pixels[-1].step) or 1
        taps.append(_Walk(None, floordiv(run.extent, channels), channels))  # A row's may be joined to them.
        paired = {self._partner(tap, pixels): tap for tap in taps if tap.extent != 1}
        if batch:
            pitch = Index.of(self._walks(batch)[-1].step)
        elif len(pixels) > 1 and pixels[0] not in paired and pixels[0].extent * pixels[0].step == length:
            pitch = Index.of(pixels.pop(0).step)
        else:
            pitch = length
        axes = [self._axis(pixel, paired.get(pixel, _STILL)) for pixel in pixels]
        offset = self.address.offset - sum(axis["start"] * axis["pitch"] for axis in axes)
        image = {"channels": channels, "pitch": pitch.constant, "offset": offset, "is_batched": bool(batch)}
        try:
            return Im2col.model_validate(image | {"loops": loops, "axes": axes})
        except ValidationError:  # Only the number of images may be dynamic.
            return None

    def are(self, matrix: Im2col, nest: Sequence[Loops], length: Index) -> bool:
        images, rest = divide(length, Index.of(matrix.pitch))
        extents = [[self.extents[loop] for loop in group] for group in nest]
        shapes = extents[0], matrix.row_shape(images), matrix.column_shape
        if rest != 0 or list(map(product, extents)) != list(map(product, shapes)):
            return False
        points = list(map(digits, shapes))
        flat, at = list(map(linearize, points, shapes)), dict[int | None, Index]()
        for group, position, own in zip(nest, flat, extents, strict=True):
            at.update(zip(group, delinearize(position, own), strict=True))
        address, is_inside = (
            each.substitute(lambda variable: at.get(loop_of(variable)))
            for each in (self.address, self.is_inside)
        )
        return (address - flat[0] * matrix.pitch, every([is_inside])) == matrix.element(*points[1:])

    def _walks(self, group: Loops) -> list[_Walk]:
        steps = _steps(self.address)
        return [_Walk(loop, self.extents[loop], steps[loop]) for loop in group if loop in steps] or [_STILL]

    def _limits(self, *walks: _Walk) -> list[Index]:
        """What the guard keeps from being negative, of those that all these move."""
        limits = (atom.operands[0] for atom in self.is_inside.atoms() if isinstance(atom, NonNegative))
        return [each for each in limits if all(walk.loop in _steps(each) for walk in walks)]

    def _partner(self, tap: _Walk, pixels: Sequence[_Walk]) -> _Walk:
        def distance(pixel: _Walk) -> float:
            ratio = max(pixel.step, abs(tap.step)) / (math.gcd(pixel.step, tap.step) or 1)
            return 0 if self._limits(pixel, tap) else ratio

        return min(pixels, key=distance)

    def _axis(self, pixel: _Walk, tap: _Walk) -> dict[str, Any]:
        pitch = math.gcd(pixel.step, tap.step) or 1
        stride, dilation = pixel.step // pitch, tap.step // pitch
        reach = (tap.extent.offset - 1) * dilation
        offsets = {_steps(each)[pixel.loop] > 0: each.offset for each in self._limits(pixel)}
        start = offsets.get(True, -min(reach, 0))
        last = offsets.get(False, (pixel.extent.offset - 1) * stride + max(reach, 0))
        counts = {"size": start + last + 1, "pixels": pixel.extent.constant, "taps": tap.extent.constant}
        return counts | {"pitch": pitch, "start": start, "stride": stride, "dilation": dilation}


def _steps(index: Index) -> dict[int | None, int]:
    return {loop_of(variable): index.terms.get((variable,), 0) for variable in index.variables}
