"""Tensor maps, with the limits that the driver puts on them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.gpu.tensor_maps import box_problem, element_bytes
from gpucodegen.runtime.plan import IM2COL_BITS, Im2colWalk, TensorMap
from gpucodegen.runtime.sizes import evaluate, numbered


@dataclass(frozen=True)
class BoundMap:
    """Runs from the outermost dimension to the contiguous one. `strides` count bytes."""

    address: int
    element_bytes: int
    shape: list[int]
    strides: list[int]
    box: list[int]
    swizzle: int
    rounds_to_tf32: bool
    im2col: Im2colWalk | None


def copy_problem(
    shape: Sequence[int], walk: Im2colWalk | None, corner: Sequence[int], offsets: Sequence[int]
) -> str | None:
    """Why a copy with these operands, outermost first, does not suit its map."""
    if len(corner) != len(shape):
        return f"it gives {len(corner)} coordinates to a tensor map of rank {len(shape)}"
    if bool(offsets) != bool(walk):
        return "a tensor map has an im2col if, and only if, it is for loads in that mode"
    if walk is None:
        return None
    if max(offsets) >> (bits := IM2COL_BITS[len(offsets)]):
        return f"its im2col offsets {list(offsets)} do not fit in {bits} bits"
    spans = zip(walk["lower"], corner[1:-1], shape[1:-1], walk["upper"], strict=True)
    is_inside = all(lower <= base < size + upper for lower, base, size, upper in spans)
    return None if is_inside else f"its first window, at {list(corner)}, is outside its map's corners"


def windows_from(
    shape: Sequence[int], walk: Im2colWalk, corner: Sequence[int], offsets: Sequence[int], count: int
) -> Array:
    """Where each row of an im2col box starts. A window past the upper corner carries into the next line."""
    starts, carry = np.tile(np.array(corner, np.int64), (count, 1)), np.arange(count)
    for dim in range(len(offsets), 0, -1):
        lower, step = walk["lower"][dim - 1], walk["steps"][dim - 1]
        end = shape[dim] + walk["upper"][dim - 1]
        in_first_line, in_a_line = len(range(corner[dim], end, step)), len(range(lower, end, step))
        lines, place = np.divmod(carry - in_first_line, in_a_line)
        has_wrapped = carry >= in_first_line
        starts[:, dim] = np.where(has_wrapped, lower + step * place, corner[dim] + step * carry)
        carry = np.where(has_wrapped, lines + 1, 0)
    starts[:, 0] += carry
    starts[:, 1:-1] += offsets
    return starts


def bind_map(name: str, described: TensorMap, pointers: Sequence[int], sizes: Sequence[int]) -> BoundMap:
    if problem := box_problem(described):
        raise UnsupportedKernel(f"{name} is not valid: {problem}")
    known = numbered(sizes)
    size = element_bytes(described)
    bound = BoundMap(
        address=pointers[described["buffer"]] + evaluate(described["offset"], known) * size,
        element_bytes=size,
        shape=[evaluate(extent, known) for extent in described["shape"]],
        strides=[evaluate(stride, known) * size for stride in described["strides"]],
        box=described["box"],
        swizzle=described["swizzle"],
        rounds_to_tf32=described["type"] == "tf32",
        im2col=described.get("im2col"),
    )
    if problem := _problem(bound):
        raise UnsupportedKernel(f"{name} {problem}")
    return bound


def _problem(bound: BoundMap) -> str | None:
    *strides, last_stride = bound.strides
    row = bound.box[-1] * bound.element_bytes
    rules = {
        "must start at a multiple of 16 bytes": bound.address % 16 == 0,
        f"has the shape {bound.shape}: each extent must be from 1 to 2^32": all(
            1 <= extent <= 1 << 32 for extent in bound.shape
        ),
        "must be contiguous in its last dimension": last_stride == bound.element_bytes,
        f"has strides of {strides} bytes: each must be a multiple of 16, below 2^40": all(
            stride % 16 == 0 and 0 <= stride < 1 << 40 for stride in strides
        ),
        f"has the box {bound.box}: each extent must be from 1 to 256": all(
            1 <= extent <= 256 for extent in bound.box
        ),
        f"has box rows of {row} bytes, which must be a multiple of 16": row % 16 == 0,
        "must have a swizzle of 0, 32, 64 or 128 bytes": bound.swizzle in (0, 32, 64, 128),
        # The driver refuses wider rows. It takes narrower ones, but does not say how they are laid out.
        f"has box rows of {row} bytes, which must fill its swizzle of {bound.swizzle}": bound.swizzle
        in (0, row),
    }
    return next((problem for problem, holds in rules.items() if not holds), None)
