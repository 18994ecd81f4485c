"""A tensor map as a launch binds it, and the windows that an im2col copy takes from it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucodegen.emulator.faults import UnsupportedKernel
from gpucodegen.runtime.elements import Array
from gpucodegen.runtime.plan import Im2colWalk, TensorMap
from gpucodegen.runtime.sizes import numbered
from gpucodegen.runtime.tensor_maps import (
    IM2COL_BITS,
    element_bytes,
    layout_problem,
    static_problem,
    view_of,
    view_problem,
)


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
    view = view_of(described, numbered(sizes))
    if problem := static_problem(described) or layout_problem(described) or view_problem(view):
        raise UnsupportedKernel(f"{name} is not valid: {problem}")
    return BoundMap(
        address=pointers[described["buffer"]] + view.offset,
        element_bytes=element_bytes(described),
        shape=view.shape,
        strides=view.strides,
        box=described["box"],
        swizzle=described["swizzle"],
        rounds_to_tf32=described["type"] == "tf32",
        im2col=described.get("im2col"),
    )
