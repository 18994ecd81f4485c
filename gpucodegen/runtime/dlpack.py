"""Lends and borrows arrays by DLPack, the protocol that array libraries share memory with."""

import ctypes
from dataclasses import dataclass
from math import prod
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

CPU, CUDA, CUDA_PINNED, ROCM, ROCM_PINNED = 1, 2, 3, 10, 11
_DEVICE_NAMES = {CUDA: "NVIDIA GPU", ROCM: "AMD GPU"}
_TYPE_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5}
_WHOLE_NAMES = {
    "bool": 6,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}


class _Tensor(ctypes.Structure):
    """DLTensor, which is the first member of what a capsule named "dltensor" points at."""

    _fields_ = (
        ("data", ctypes.c_uint64),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@dataclass(frozen=True)
class DeviceArray:
    """`dtype` is NumPy's name for the type. The memory lasts as long as `owner`."""

    address: int
    dtype: str
    itemsize: int
    shape: tuple[int, ...]
    device: tuple[int, int]
    owner: object

    @property
    def nbytes(self) -> int:
        return prod(self.shape) * self.itemsize

    def as_bits(self) -> NDArray[Any]:
        """Unsigned integers at the same address, which only make sense to read if that is the host's."""
        layout = {"data": (self.address, False), "shape": self.shape, "typestr": f"<u{self.itemsize}"}
        return np.asarray(SimpleNamespace(__array_interface__=layout | {"version": 3}, owner=self.owner))

    def __dlpack_device__(self) -> tuple[int, int]:
        return self.device

    def __dlpack__(self, *, stream: int | None = None, **_: object) -> object:
        """Only for an array that no kernel is still writing, since this orders no streams.

        NumPy makes the capsule, for an array that it never reads, because its deleter is native code that
        is safe on any thread and at exit. The device and the type are then put right.
        """
        capsule = self.as_bits().__dlpack__()
        tensor = _contents(capsule)
        tensor.device[:] = self.device
        tensor.code = _WHOLE_NAMES.get(self.dtype) or _TYPE_CODES[self.dtype.rstrip("0123456789")]
        return capsule


def device_of(value: Any) -> tuple[int, int] | None:
    """The kind and number of the device that holds `value`, or None if the host can read it."""
    if not hasattr(value, "__dlpack_device__"):
        return None
    kind, number = map(int, value.__dlpack_device__())
    return None if kind in (CPU, CUDA_PINNED, ROCM_PINNED) else (kind, number)


def device_name(device: tuple[int, int]) -> str:
    kind, number = device
    return f"{_DEVICE_NAMES[kind]} {number}" if kind in _DEVICE_NAMES else f"a device of DLPack type {kind}"


def borrow(value: Any, stream: int | None) -> DeviceArray:
    """Its library makes `stream` wait until it is written. Raises ValueError unless it is row-major."""
    try:
        capsule = value.__dlpack__(stream=stream)
    except (BufferError, RuntimeError, TypeError) as error:
        raise ValueError(f"its library will not share it: {error}") from None
    tensor = _contents(capsule)
    shape = tuple(tensor.shape[: tensor.rank])
    if tensor.strides and not _is_row_major(shape, strides := tuple(tensor.strides[: tensor.rank])):
        raise ValueError(f"it is not contiguous, with strides {strides}: pass a contiguous copy")
    address = tensor.data + tensor.byte_offset
    # The capsule is left unconsumed, so it calls the deleter itself when it goes.
    return DeviceArray(address, _dtype(tensor), tensor.bits // 8, shape, tuple(tensor.device), capsule)


def _contents(capsule: object) -> _Tensor:
    return _Tensor.from_address(_capsule_pointer(capsule, b"dltensor"))


def _dtype(tensor: _Tensor) -> str:
    kind = next((name for name, code in (_TYPE_CODES | _WHOLE_NAMES).items() if code == tensor.code), None)
    if kind is None or tensor.lanes != 1:
        return f"DLPack's type {tensor.code} of {tensor.lanes} x {tensor.bits} bits"
    return kind if kind in _WHOLE_NAMES else f"{kind}{tensor.bits}"


def _is_row_major(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    return 0 in shape or all(
        shape[axis] == 1 or stride == prod(shape[axis + 1 :]) for axis, stride in enumerate(strides)
    )
