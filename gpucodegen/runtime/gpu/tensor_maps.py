"""Encodes a tensor map of launch.json with the driver's cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col.

The call goes through ctypes because the driver asks for an aligned map, and that of cuda-bindings is not.
"""

from collections.abc import Callable, Mapping
from ctypes import CFUNCTYPE, c_int, c_uint32, c_uint64, c_void_p

from gpucodegen.errors import UserError
from gpucodegen.runtime.elements import element
from gpucodegen.runtime.plan import IM2COL_BITS, IM2COL_LONGEST_STEP, TensorMap
from gpucodegen.runtime.sizes import evaluate

BYTES = 128  # Of a map, and its alignment.
_Tiled = CFUNCTYPE(c_int, c_void_p, c_int, c_uint32, *[c_void_p] * 5, *[c_int] * 4)
_Im2col = CFUNCTYPE(
    c_int, c_void_p, c_int, c_uint32, *[c_void_p] * 5, *[c_uint32] * 2, c_void_p, *[c_int] * 4
)

# From cuda.h. A copy needs only the width of its elements, but one that adds to memory needs the type too.
_FLOATS = {"f16": 6, "f32": 7, "f64": 8, "bf16": 9, "tf32": 11}
_UNSIGNED_BY_WIDTH = {1: 0, 2: 1, 4: 2, 8: 4}
_SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3}
_NO_INTERLEAVE, _FETCH_128_BYTES_TO_L2, _FILL_WITH_ZEROS = 0, 2, 0


def element_bytes(described: TensorMap) -> int:
    return element("f32" if described["type"] == "tf32" else described["type"]).stored.itemsize


def encoder(entry: int, described: TensorMap, sizes: Mapping[str, int]) -> Callable[[int, int], int]:
    """It takes the addresses of the map and of its buffer, and returns the driver's status."""
    # The driver lists the contiguous dimension first, leaves out its stride, and counts the others in bytes.
    width = element_bytes(described)
    offset = width * evaluate(described["offset"], sizes)
    shape = [evaluate(extent, sizes) for extent in reversed(described["shape"])]
    strides = [width * evaluate(stride, sizes) for stride in reversed(described["strides"])]
    box, rank = described["box"][::-1], len(shape)
    if problem := box_problem(described) or _problem(
        offset, shape, strides, box, width, described["swizzle"]
    ):
        raise UserError(f"a tensor map of shape {shape[::-1]} is not valid: {problem}")
    sides: tuple[object, ...]
    if walk := described.get("im2col"):
        encode, steps = _Im2col(entry), [1, *walk["steps"][::-1], 1]
        sides = *((c_int * (rank - 2))(*corner[::-1]) for corner in (walk["lower"], walk["upper"])), *box
    else:
        encode, steps, sides = _Tiled(entry), [1] * rank, ((c_uint32 * rank)(*box),)
    type_ = _FLOATS.get(described["type"], _UNSIGNED_BY_WIDTH[width])
    rest = (
        (c_uint64 * rank)(*shape),
        (c_uint64 * rank)(*strides[1:]),
        *sides,
        (c_uint32 * rank)(*steps),
        _NO_INTERLEAVE,
        _SWIZZLES[described["swizzle"]],
        _FETCH_128_BYTES_TO_L2,
        _FILL_WITH_ZEROS,
    )
    return lambda room, address: encode(room, type_, rank, address + offset, *rest)


def box_problem(described: TensorMap) -> str | None:
    """What the driver would not take in the ranks of a map, or in its walk over windows."""
    shape, box, walk = described["shape"], described["box"], described.get("im2col")
    if walk is None:
        is_ranked = 1 <= len(shape) == len(described["strides"]) == len(box) <= 5
        return None if is_ranked else "its shape, strides and box must have one rank, from 1 to 5"
    lower, upper, steps = walk["lower"], walk["upper"], walk["steps"]
    ranks = {len(shape), len(described["strides"]), *(len(each) + 2 for each in (lower, upper, steps))}
    if len(box) != 2 or len(ranks) > 1 or len(shape) - 2 not in IM2COL_BITS:
        return "its im2col must have 1 to 3 dimensions, its shape and strides 2 more, and its box 2"
    limit = 1 << IM2COL_BITS[len(steps)] - 1
    if not all(-limit <= corner < limit for corner in (*lower, *upper)):
        return f"each corner of its im2col must be from {-limit} to {limit - 1}"
    is_stepped = all(1 <= step <= IM2COL_LONGEST_STEP for step in steps)
    return None if is_stepped else f"each step of its im2col must be from 1 to {IM2COL_LONGEST_STEP}"


def _problem(
    offset: int, shape: list[int], strides: list[int], box: list[int], width: int, swizzle: int
) -> str | None:
    """The driver's other rules. It has one error code for all."""
    row = box[0] * width
    rules = {
        "it must start at a multiple of 16 bytes": offset % 16 == 0,
        "each size must be from 1 to 2^31, because coordinates are signed": all(
            0 < extent <= 2**31 for extent in shape
        ),
        "the last stride must be 1": strides[0] == width,
        "each stride must be a multiple of 16 bytes under 2^40": all(
            0 <= stride < 2**40 and stride % 16 == 0 for stride in strides[1:]
        ),
        "each side of the box must be from 1 to 256": all(0 < extent <= 256 for extent in box),
        "the swizzle must be 0, 32, 64 or 128": swizzle in _SWIZZLES,
        "a row of the box must be a multiple of 16 bytes, and no longer than the swizzle": (
            row % 16 == 0 and row <= (swizzle or row)
        ),
    }
    return next((rule for rule, holds in rules.items() if not holds), None)
