"""Encodes a tensor map of launch.json with the driver's cuTensorMapEncodeTiled or cuTensorMapEncodeIm2col.

The call goes through ctypes because the driver asks for an aligned map, and that of cuda-bindings is not.
"""

from collections.abc import Callable, Mapping
from ctypes import CFUNCTYPE, c_int, c_uint32, c_uint64, c_void_p

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import TensorMap
from gpucodegen.runtime.tensor_maps import element_bytes, static_problem, view_of, view_problem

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


def encoder(entry: int, described: TensorMap, sizes: Mapping[str, int]) -> Callable[[int, int], int]:
    """It takes the addresses of the map and of its buffer, and returns the driver's status."""
    view = view_of(described, sizes)
    if problem := static_problem(described) or view_problem(view):
        raise UserError(f"a tensor map of shape {view.shape} is not valid: {problem}")
    # The driver lists the contiguous dimension first, and leaves out its stride. cuda.h names the corners in
    # the other order, but CUTLASS and Triton both give them in this one.
    shape, strides, box, rank = view.shape[::-1], view.strides[::-1], described["box"][::-1], len(view.shape)
    sides: tuple[object, ...]
    if walk := described.get("im2col"):
        encode, steps = _Im2col(entry), [1, *walk["steps"][::-1], 1]
        sides = *((c_int * (rank - 2))(*corner[::-1]) for corner in (walk["lower"], walk["upper"])), *box
    else:
        encode, steps, sides = _Tiled(entry), [1] * rank, ((c_uint32 * rank)(*box),)
    type_ = _FLOATS.get(described["type"], _UNSIGNED_BY_WIDTH[element_bytes(described)])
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
    return lambda room, address: encode(room, type_, rank, address + view.offset, *rest)
