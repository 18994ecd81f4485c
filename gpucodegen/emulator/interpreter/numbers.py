"""MLIR's scalar types as NumPy's. An i1 is a bool, and other odd widths are held sign-extended."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
from mlir import ir

from gpucodegen.emulator.interpreter.faults import Unsupported
from gpucodegen.runtime.elements import BYTE_FLOATS, Array

_FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "bf16": ml_dtypes.bfloat16} | {
    name: getattr(ml_dtypes, known_as) for name, known_as in BYTE_FLOATS.items()
}


@dataclass(frozen=True)
class Number:
    dtype: np.dtype[Any]
    bits: int
    is_float: bool

    def fit(self, values: Array) -> Array:
        """Rounded, or wrapped round."""
        if self.bits == 1:
            return values if values.dtype == bool else (values & 1).astype(bool)
        values = values.astype(self.dtype, copy=False)
        return values << self._spare >> self._spare if self._spare else values

    def signed(self, values: Array) -> Array:
        """In a type that NumPy computes in. For a float, that is at least f32."""
        if self.is_float:
            return values.astype(np.float32) if self.bits < 32 else values
        return -values.astype(np.int8) if self.bits == 1 else values

    def unsigned(self, values: Array) -> Array:
        bits = values.view(f"u{self.dtype.itemsize}")
        return bits & (1 << self.bits) - 1 if self._spare else bits

    @cached_property
    def _spare(self) -> int:
        return 8 * self.dtype.itemsize - self.bits


def number_of(type_: ir.Type) -> Number:
    """Of a scalar, or of the elements of a vector, a tensor or a memref."""
    element = type_.element_type if isinstance(type_, ir.ShapedType) else type_
    if str(element) in _FLOATS:
        dtype = np.dtype(_FLOATS[str(element)])
        return Number(dtype, 8 * dtype.itemsize, is_float=True)
    if not isinstance(element, ir.IntegerType | ir.IndexType) or getattr(element, "width", 64) > 64:
        raise Unsupported(f"the type {element}")
    bits = getattr(element, "width", 64)
    size = next(size for size in (1, 2, 4, 8) if 8 * size >= bits)
    return Number(np.dtype(bool if bits == 1 else f"i{size}"), bits, is_float=False)


def shape_of(type_: ir.Type) -> tuple[int, ...]:
    return tuple(type_.shape) if isinstance(type_, ir.ShapedType) else ()


def index(value: int) -> Array:
    """The same for every thread."""
    return np.array([value], np.int64)


def uniform(value: Array) -> int:
    if value.size > 1 and (value != value.flat[0]).any():
        raise Unsupported("a size that differs from thread to thread")
    return int(value.flat[0])


def padded(values: Array, axes: int) -> Array:
    """With room for a vector's axes after those of the threads."""
    return values.reshape(values.shape + (1,) * axes)
