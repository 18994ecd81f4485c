"""The matrix of an image's windows, where it has the form that TMA's im2col mode can load.

A row is a pixel of the result, (image, *pixels), and a column a place in its window, (*taps, channel).
"""

import math
from collections.abc import Sequence
from typing import Annotated

from mlir import ir
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, ValidationError

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.preconditions import unsupported
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.conditions import every, within
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable, total
from gpucodegen.compiler.symbolic.shapes import Point, Shape, delinearize
from gpucodegen.runtime.tensor_maps import IM2COL_BITS, IM2COL_LONGEST_STEP


class Axis(BaseModel):
    """A pixel's tap is at `start + stride * pixel + dilation * tap`, and is zero outside the `size`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    size: PositiveInt
    pitch: PositiveInt  # From one element to the next, in memory.
    pixels: PositiveInt
    taps: PositiveInt
    start: int
    stride: PositiveInt
    dilation: int

    @property
    def lower(self) -> int:
        """Where the first window begins."""
        return self.start + min(self.dilation * (self.taps - 1), 0)

    @property
    def upper(self) -> int:
        """Where the last one begins, from the last element."""
        return self.lower + self.stride * (self.pixels - 1) - (self.size - 1)


class Im2col(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    loops: tuple[int, int]  # Of the matrix product: along the rows, and along the columns.
    axes: Annotated[tuple[Axis, ...], Field(min_length=1, max_length=3)]
    channels: PositiveInt
    pitch: PositiveInt  # From one image to the next.
    offset: NonNegativeInt  # Of the first.
    is_batched: bool  # Whether the matrix is of one image, which a third loop chooses.

    def image_shape(self, images: Index) -> Shape:
        return images, *(Index.of(axis.size) for axis in self.axes), Index.of(self.channels)

    def row_shape(self, images: Index) -> Shape:
        return ONE if self.is_batched else images, *(Index.of(axis.pixels) for axis in self.axes)

    @property
    def column_shape(self) -> Shape:
        return *(Index.of(axis.taps) for axis in self.axes), Index.of(self.channels)

    @property
    def pitches(self) -> Shape:
        return tuple(map(Index.of, (self.pitch, *(axis.pitch for axis in self.axes), 1)))

    def fits_a_tensor_map(self, element_bytes: int) -> bool:
        limit = 1 << IM2COL_BITS[len(self.axes)]
        starts = (self.offset, self.pitch, *(axis.pitch for axis in self.axes))
        is_aligned = all(each * element_bytes % ACCESS_BYTES == 0 for each in starts)
        span = self.offset + sum((axis.size - 1) * axis.pitch for axis in self.axes) + self.channels
        return (
            is_aligned
            and span <= self.pitch
            and all(
                axis.stride <= IM2COL_LONGEST_STEP
                and abs(axis.dilation) * (axis.taps - 1) < limit
                and all(-limit <= 2 * corner < limit for corner in (axis.lower, axis.upper))
                for axis in self.axes
            )
        )

    def runs_into_the_next(self, rows: int) -> bool:
        """Whether the last box of so many rows has some of another image's, in place of zeros."""
        return self.is_batched and math.prod(axis.pixels for axis in self.axes) % rows != 0

    def element(self, pixel: Point, place: Point) -> tuple[Index, Index]:
        """Its address, and whether it is inside the image."""
        (image, *pixels), (*taps, channel) = pixel, place
        positions = [
            each * axis.stride + tap * axis.dilation + axis.start
            for axis, each, tap in zip(self.axes, pixels, taps, strict=True)
        ]
        address = total(map(Index.__mul__, (image, *positions, channel), self.pitches))
        return address + self.offset, every(map(within, positions, self.image_shape(ONE)[1:]))

    def box(self, row: Index, column: Index, images: Index) -> tuple[Point, Point]:
        """What TMA takes for the box at this corner: where its first window begins, and the tap's offsets."""
        image, *pixels = delinearize(row, self.row_shape(images))
        _, *taps, channel = delinearize(column, (ONE, *self.column_shape))
        bases = [each * axis.stride + axis.lower for axis, each in zip(self.axes, pixels, strict=True)]
        offsets = [
            tap * axis.dilation + axis.start - axis.lower for axis, tap in zip(self.axes, taps, strict=True)
        ]
        return (image, *bases, channel), tuple(offsets)


def im2col_of(function: ir.OpView) -> Im2col | None:
    """As to_implicit_gemm has noted it."""
    if attributes.IM2COL not in function.attributes:
        return None
    try:
        return Im2col.model_validate(attributes.get(function, attributes.IM2COL))
    except ValidationError as error:
        problem = error.errors()[0]["msg"]
        raise unsupported(function, f"has a {attributes.IM2COL} that is wrong: {problem}") from None


def digits(shape: Sequence[Index]) -> Point:
    """Any point of the shape."""
    return tuple(
        ZERO if size == 1 else Variable("digit", (0, max(size.bounds[1] - 1, 0))).index for size in shape
    )
