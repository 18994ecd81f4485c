"""What a tensor map must keep to. The compiler, the runtime and the emulator all hold it to these rules.

They are the driver's, which has one error code for all.
"""

from collections.abc import Mapping
from typing import NamedTuple

from gpucodegen.runtime.elements import element
from gpucodegen.runtime.plan import Im2colWalk, TensorMap
from gpucodegen.runtime.sizes import evaluate

IM2COL_BITS = {1: 16, 2: 8, 3: 5}  # Of a corner or a tap's offset, by the number of dimensions walked.
IM2COL_LONGEST_STEP = 8


class View(NamedTuple):
    """Of a map's buffer, at the sizes of one launch. `offset` and `strides` count bytes."""

    offset: int
    shape: list[int]
    strides: list[int]


def element_bytes(described: TensorMap) -> int:
    return element("f32" if described["type"] == "tf32" else described["type"]).stored.itemsize


def view_of(described: TensorMap, sizes: Mapping[str, int]) -> View:
    width = element_bytes(described)
    return View(
        width * evaluate(described["offset"], sizes),
        [evaluate(extent, sizes) for extent in described["shape"]],
        [width * evaluate(stride, sizes) for stride in described["strides"]],
    )


def static_problem(described: TensorMap) -> str | None:
    """The first rule that it breaks whatever the sizes."""
    walk = described.get("im2col")
    return (_walk_problem(described, walk) if walk else _rank_problem(described)) or _box_problem(described)


def layout_problem(described: TensorMap) -> str | None:
    """The driver takes rows that are narrower than the swizzle, but does not say how they are laid out."""
    swizzle = described["swizzle"]
    is_known = swizzle in (0, _row_bytes(described))
    return None if is_known else f"a row of its box must fill its swizzle of {swizzle}"


def view_problem(view: View) -> str | None:
    return _first_broken(
        {
            "it must start at a multiple of 16 bytes": view.offset % 16 == 0,
            # The driver takes 2^32, but a copy's coordinates are signed.
            "each size must be from 1 to 2^31": all(0 < extent <= 2**31 for extent in view.shape),
            "each stride must be a multiple of 16 bytes under 2^40": all(
                0 <= stride < 2**40 and stride % 16 == 0 for stride in view.strides[:-1]
            ),
        }
    )


def _rank_problem(described: TensorMap) -> str | None:
    is_ranked = 1 <= len(described["shape"]) == len(described["strides"]) == len(described["box"]) <= 5
    return None if is_ranked else "its shape, strides and box must have one rank, from 1 to 5"


def _walk_problem(described: TensorMap, walk: Im2colWalk) -> str | None:
    shape, lower, upper, steps = described["shape"], walk["lower"], walk["upper"], walk["steps"]
    ranks = {len(shape), len(described["strides"]), *(len(each) + 2 for each in (lower, upper, steps))}
    if len(described["box"]) != 2 or len(ranks) > 1 or len(steps) not in IM2COL_BITS:
        return "its im2col must have 1 to 3 dimensions, its shape and strides 2 more, and its box 2"
    limit = 1 << IM2COL_BITS[len(steps)] - 1
    if not all(-limit <= corner < limit for corner in (*lower, *upper)):
        return f"each corner of its im2col must be from {-limit} to {limit - 1}"
    is_stepped = all(1 <= step <= IM2COL_LONGEST_STEP for step in steps)
    return None if is_stepped else f"each step of its im2col must be from 1 to {IM2COL_LONGEST_STEP}"


def _box_problem(described: TensorMap) -> str | None:
    box, swizzle, row = described["box"], described["swizzle"], _row_bytes(described)
    return _first_broken(
        {
            "its last stride must be 1": described["strides"][-1] == 1,
            "each side of its box must be from 1 to 256": all(0 < extent <= 256 for extent in box),
            "its swizzle must be 0, 32, 64 or 128": swizzle in (0, 32, 64, 128),
            f"its box has rows of {row} bytes, which must be a multiple of 16": row % 16 == 0,
            "a row of its box must be no longer than the swizzle": row <= (swizzle or row),
        }
    )


def _row_bytes(described: TensorMap) -> int:
    return described["box"][-1] * element_bytes(described)


def _first_broken(rules: Mapping[str, bool]) -> str | None:
    return next((rule for rule, holds in rules.items() if not holds), None)
