"""Arithmetic for choosing tile sizes."""

import math
from collections.abc import Sequence

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.formats.lowering import Rejection
from gpucodegen.formats.target import Target

_SECTOR_BYTES = 32
_ACROSS_UNKNOWN = 32  # Threads along a dynamic loop that is not the only one: it may well be short.


def is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def unfit_for_layouts(threads: int, sizes: Sequence[int], target: Target) -> Rejection | None:
    if threads < target.warp_size or not all(map(is_power_of_two, (threads, *sizes))):
        return Rejection(f"its sizes must be powers of two, with at least {target.warp_size} threads")
    return None


def power_of_two_above(number: int) -> int:
    return 1 << max(number - 1, 0).bit_length()


def covering(extent: Index, most: int) -> int:
    """The smallest power of two that covers the extent, up to `most`."""
    return min(most, power_of_two_above(extent.bounds[1]))


def largest_divisor(number: int, most: int) -> int:
    return max(divisor for divisor in range(1, most + 1) if number % divisor == 0)


def even_share(extent: Index, room: int, is_outermost: bool) -> int:
    """The size, up to `room`, that covers the extent in as few tiles as can be, with the least left over."""
    if extent.constant is None:
        return room if is_outermost else min(room, _ACROSS_UNKNOWN)
    return math.ceil(extent.constant / math.ceil(extent.constant / room))


def tiles_in(extents: Sequence[Index], tile: Sequence[int]) -> int:
    count = 1
    for extent, size in zip(extents, tile, strict=True):
        count *= -(-estimate(extent) // size)
    return count


def vector_width(element_bytes: Sequence[int]) -> int:
    """Full accesses of the narrowest type, if that leaves a thread within a sector of the widest."""
    return min(ACCESS_BYTES // min(element_bytes), _SECTOR_BYTES // max(element_bytes))


def stored_width(dispatch: Dispatch) -> int:
    """The L1 cache joins the halves of a sector that a thread loads, but not those that it stores."""
    stored = ACCESS_BYTES // max(bytes_of(output.value.type) for output in dispatch.root.outputs)
    return min(vector_width(dispatch.element_bytes), stored)
