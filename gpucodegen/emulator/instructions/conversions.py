"""NVIDIA's conversions to and from pairs of 8-bit floats, and the rounding to TF32 that TMA can do."""

from importlib import import_module
from typing import Any

import numpy as np

from gpucodegen.emulator.batch import Array
from gpucodegen.emulator.operation import Operation, OperationTable, Scope, Warps

_NAN = 0x7F


def rounded_to_tf32(bits: Array) -> Array:
    """Of f32s, as uint32: to nearest, with ties to even."""
    nearest = bits + 0xFFF + (bits >> 13 & 1)
    rounded: Array = np.where(np.isnan(bits.view(np.float32)), np.uint32(0x7FFF_FFFF), nearest) & 0xFFFF_E000
    return rounded


def _float8(name: str) -> Any:
    return getattr(import_module("ml_dtypes"), {"e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2"}[name])


def _narrow(name: str) -> Operation:
    """The first operand goes to the upper byte. What is too large becomes the largest finite number."""

    def compute(warps: Warps) -> Array:
        pairs, largest = (
            warps.vector(0, np.float32, 2)[..., ::-1],
            import_module("ml_dtypes").finfo(_float8(name)).max,
        )
        codes = pairs.clip(-float(largest), float(largest)).astype(_float8(name)).view(np.uint8)
        return np.where(np.isnan(pairs), np.uint8(_NAN), codes)

    return Operation(compute, Scope.THREAD)


def _widen(name: str) -> Operation:
    return Operation(
        lambda warps: warps.vector(0, np.uint8, 2).view(_float8(name)).astype(np.float16), Scope.THREAD
    )


TABLE: OperationTable = {
    r"nvvm\.ff\.to\.(e4m3|e5m2)x2\.rn": _narrow,
    r"nvvm\.(e4m3|e5m2)x2\.to\.f16x2\.rn": _widen,
}
