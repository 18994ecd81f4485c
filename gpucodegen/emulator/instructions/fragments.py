"""What matrix instructions have in common: fragment layouts, element types and arithmetic.

A fragment is the part of a matrix that one lane holds. In the diagrams, 5:2 is item 2 of lane 5.
"""

from collections.abc import Callable
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np

from gpucodegen.emulator.batch import Array

# The bytes of each element, and its name in NumPy or ml_dtypes.
_ELEMENTS = {
    "f16": (2, "float16"),
    "bf16": (2, "bfloat16"),
    "f32": (4, "float32"),
    "tf32": (4, "float32"),
    "e4m3": (1, "float8_e4m3fn"),
    "e5m2": (1, "float8_e5m2"),
    "e4m3fnuz": (1, "float8_e4m3fnuz"),
    "e5m2fnuz": (1, "float8_e5m2fnuz"),
    "s8": (1, "int8"),
    "u8": (1, "uint8"),
}


class Layout:
    """Which item of which lane holds each element of a matrix."""

    def __init__(self, slots: Array) -> None:
        """`slots[row, column]` is lane * (items in a lane) + item."""
        self._slots = slots
        self._elements = np.argsort(slots, axis=None)

    @classmethod
    def by_element(
        cls, shape: tuple[int, int], lanes: int, place: Callable[..., tuple[Array, Array]]
    ) -> "Layout":
        """`place` takes a row and a column, and gives the lane and the item."""
        lane, item = place(*np.indices(shape))
        return cls(lane * (shape[0] * shape[1] // lanes) + item)

    @classmethod
    def by_lane(
        cls, shape: tuple[int, int], lanes: int, place: Callable[..., tuple[Array, Array]]
    ) -> "Layout":
        """`place` takes a lane and an item, and gives the row and the column."""
        slots = np.empty(shape, np.intp)
        slots[place(*np.indices((lanes, slots.size // lanes)))] = np.arange(slots.size).reshape(lanes, -1)
        return cls(slots)

    def assemble(self, fragments: Array) -> Array:
        """From [warp, lane, item] to [warp, row, column]."""
        return fragments.reshape(len(fragments), -1).take(self._slots, axis=1)

    def distribute(self, matrices: Array, lanes: int) -> Array:
        flat = matrices.reshape(len(matrices), -1).take(self._elements, axis=1)
        return flat.reshape(len(matrices), lanes, -1)


@cache
def mma_a(element_bytes: int) -> Layout:
    """The PTX manual's fragments for mma.m16n8k*, where lanes work in eight groups of four. For 16 bits:

    row  k = 0     1     2     3  ..    7  |    8     9  ..   15
      0    0:0   0:1   1:0   1:1  ..  3:1  |  0:4   0:5  ..  3:5
      1    4:0   4:1   5:0   5:1  ..  7:1  |  4:4   4:5  ..  7:5
      8    0:2   0:3   1:2   1:3  ..  3:3  |  0:6   0:7  ..  3:7
    """
    packed = 4 // element_bytes

    def place(lane: Array, item: Array) -> tuple[Array, Array]:
        register = item // packed
        return lane // 4 + 8 * (register % 2), (lane % 4 + 4 * (register // 2)) * packed + item % packed

    return Layout.by_lane((16, 8 * packed), 32, place)


@cache
def mma_b(element_bytes: int) -> Layout:
    """As A's upper eight rows, transposed: a group of four lanes holds one column."""
    packed = 4 // element_bytes
    return Layout.by_lane(
        (8 * packed, 8), 32, lambda lane, i: ((lane % 4 + 4 * (i // packed)) * packed + i % packed, lane // 4)
    )


@cache
def mma_c(columns: int) -> Layout:
    """Each warp of a wgmma repeats the fragment of mma's eight columns.

    row  n = 0     1     2  ..    7  |    8     9  ..
      0    0:0   0:1   1:0  ..  3:1  |  0:4   0:5  ..
      1    4:0   4:1   5:0  ..  7:1  |  4:4   4:5  ..
      8    0:2   0:3   1:2  ..  3:3  |  0:6   0:7  ..
    """
    return Layout.by_lane(
        (16, columns), 32, lambda lane, i: (lane // 4 + 8 * (i // 2 % 2), 8 * (i // 4) + lane % 4 * 2 + i % 2)
    )


@cache
def mfma_a(side: int, depth: int) -> Layout:
    """The MI300 ISA manual, section 7.1.4.1, for one square block. B is this transposed. For 16x16x16:

    row  k = 0  ..    3  |     4  ..     7  |  ..    15
      0    0:0  ..  0:3  |  16:0  ..  16:3  |  ..  48:3
      1    1:0  ..  1:3  |  17:0  ..  17:3  |  ..  49:3
    """
    per_lane = side * depth // 64
    return Layout.by_element((side, depth), 64, lambda i, k: (i + side * (k // per_lane), k % per_lane))


@cache
def mfma_c(side: int) -> Layout:
    """Section 7.1.4.2: a lane holds runs of four rows of one column. For 32x32:

    row  n = 0     1  ..    31
      0    0:0   1:0  ..  31:0
      3    0:3   1:3  ..  31:3
      4   32:0  33:0  ..  63:0
      8    0:4   1:4  ..  31:4
    """
    groups = 64 // side
    return Layout.by_element(
        (side, side), 64, lambda i, j: (j + side * (i // 4 % groups), i % 4 + 4 * (i // (4 * groups)))
    )


@cache
def rdna3_wmma_c() -> Layout:
    """Lanes 0 to 15 hold the even rows of one column each, and lanes 16 to 31 the odd rows."""
    return Layout.by_element((16, 16), 32, lambda i, j: (16 * (i % 2) + j, i // 2))


def storage(element: str) -> np.dtype[Any]:
    """The unsigned integer that holds an element's bits."""
    return np.dtype(f"u{_ELEMENTS[element][0]}")


def product(a_bits: Array, b_bits: Array, a_element: str, b_element: str) -> Array:
    """In f32, which also holds one instruction's sums of 8-bit integers exactly."""
    result: Array = _values(a_bits, a_element) @ _values(b_bits, b_element)
    return result


def accumulate(start: Array, products: Array, saturates: bool = False) -> Array:
    if start.dtype == np.float32:
        total: Array = start + products
        return total
    total = start + products.astype(np.int64)
    return (total.clip(-(2**31), 2**31 - 1) if saturates else total).astype(np.int32)


def _values(bits: Array, element: str) -> Array:
    if element in ("f32", "tf32"):  # TF32 is an f32 whose low 13 bits are ignored.
        return (bits & (0xFFFF_E000 if element == "tf32" else 0xFFFF_FFFF)).view(np.float32)
    values: Array = _values_by_bits(element).take(bits)
    return values


@cache
def _values_by_bits(element: str) -> Array:
    """Looking them up is faster than NumPy's conversion."""
    size, name = _ELEMENTS[element]
    dtype = getattr(np, name, None) or getattr(import_module("ml_dtypes"), name)  # which is slow to import
    values: Array = np.arange(1 << 8 * size).astype(storage(element)).view(dtype).astype(np.float32)
    return values
