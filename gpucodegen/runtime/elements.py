"""How each MLIR element type looks as a NumPy array, and as bytes on the device."""

import re
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gpucodegen.errors import UserError

Array = NDArray[Any]

BYTE_FLOATS = {f"f8{name}": f"float8_{name.lower()}" for name in ("E4M3FN", "E4M3FNUZ", "E5M2", "E5M2FNUZ")}
MICROSCALED = {"f4E2M1FN": "float4_e2m1fn", "f8E8M0FNU": "float8_e8m0fnu"}  # Each takes a byte.
COMPLEX = {"complex<f32>": "f32", "complex<f64>": "f64"}  # With the type of their two parts.


@dataclass(frozen=True)
class Element:
    """A type whose arrays are the same on the device and in NumPy. Subclasses cover the others."""

    stored: np.dtype[Any]

    @cached_property
    def name(self) -> str:
        """That of a result's dtype in NumPy and PyTorch. It is empty if results need `decode`."""
        return next(iter(self.shared_as()), "")

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """That of a result."""
        return self.decode(np.empty(0, self.stored)).dtype

    def describe(self) -> str:
        """Name the dtypes that `accepts` takes."""
        return self.stored.name

    def accepts(self, dtype: np.dtype[Any]) -> bool:
        return dtype.name == self.stored.name

    def shared_as(self) -> tuple[str, ...]:
        """The dtypes that a kernel can use as they lie in memory. A result has the first."""
        return (self.stored.name,)

    def from_number(self, number: float) -> Array:
        """Make a 0-d array that `accepts` takes. Raises ValueError if the number does not fit."""
        with np.errstate(over="ignore"):
            return np.array(number, self.stored)

    def encode(self, array: Array) -> Array:
        """Convert an accepted array to `stored`. Raises ValueError if a value does not fit."""
        return array.astype(self.stored, copy=False)

    def decode(self, stored: Array) -> Array:
        return stored

    def assign(self, array: Array, stored: Array) -> None:
        """Write into an accepted array, whatever its dtype and strides."""
        np.copyto(array, self.decode(stored), casting="unsafe")


class Boolean(Element):
    def describe(self) -> str:
        return "bool"

    def accepts(self, dtype: np.dtype[Any]) -> bool:
        return dtype.kind == "b"

    def shared_as(self) -> tuple[str, ...]:
        return ("bool",)

    def from_number(self, number: float) -> Array:
        if number not in (0, 1):
            raise ValueError(f"{number} is neither true nor false")
        return np.array(bool(number))

    def decode(self, stored: Array) -> Array:
        return stored.astype(bool)


@dataclass(frozen=True)
class Integer(Element):
    """One of fewer than 8 bits takes a byte, extended according to the signedness of `stored`."""

    bits: int
    signless: bool

    def describe(self) -> str:
        return f"{self.stored.name} or u{self.stored.name}" if self.signless else self.stored.name

    def accepts(self, dtype: np.dtype[Any]) -> bool:
        prefixes = ("int", "uint") if self.signless else (self.stored.name.rstrip("0123456789"),)
        widths = (self.bits, 8 * self.stored.itemsize)  # ml_dtypes has int2 and int4
        return dtype.name in (f"{prefix}{width}" for prefix in prefixes for width in widths)

    def shared_as(self) -> tuple[str, ...]:
        if self.bits < 8:  # These need `encode` and `decode`.
            return ()
        return (self.stored.name, f"u{self.stored.name}") if self.signless else (self.stored.name,)

    def from_number(self, number: float) -> Array:
        if not isinstance(number, int):
            raise ValueError(f"{number} is not an integer")
        self._check_range(number, number)
        return np.array(number % 2**64, np.uint64).astype(self.stored)

    def encode(self, array: Array) -> Array:
        if self.bits < 8 and array.size:
            wide = array.astype(np.int16)
            self._check_range(int(wide.min()), int(wide.max()))
        return self.decode(array.astype(self.stored, copy=False))

    def decode(self, stored: Array) -> Array:
        spare = 8 * self.stored.itemsize - self.bits
        return np.asarray(stored << spare >> spare) if spare else stored

    def assign(self, array: Array, stored: Array) -> None:
        if self.bits < 8 and array.dtype.name.startswith("u"):
            array[...] = stored & 2**self.bits - 1
        else:
            super().assign(array, stored)

    def _check_range(self, least: int, greatest: int) -> None:
        signed = self.stored.kind == "i"
        low = -(2 ** (self.bits - 1)) if signed else 0
        high = 2 ** (self.bits - 1) - 1 if signed and not self.signless else 2**self.bits - 1
        if least < low or greatest > high:
            raise ValueError(f"{least if least < low else greatest} does not fit in {self.bits} bits")


@dataclass(frozen=True)
class NarrowFloat(Element):
    """One that NumPy lacks. `spelling` is its name in ml_dtypes and PyTorch, and `stored` holds its bits."""

    spelling: str

    def describe(self) -> str:
        return f"{self.name} or its bits as {self.stored.name}"

    def accepts(self, dtype: np.dtype[Any]) -> bool:
        # An array of ml_dtypes comes back from a .npz file as void.
        return dtype.name in (*self.shared_as(), f"void{8 * self.stored.itemsize}") and dtype.fields is None

    def shared_as(self) -> tuple[str, ...]:
        return self.spelling, self.stored.name

    def from_number(self, number: float) -> Array:
        raise ValueError(f"{number} is a Python number: pass an array of {self.describe()}")

    def encode(self, array: Array) -> Array:
        return super().encode(array) if array.dtype.kind == "u" else array.view(self.stored)

    def decode(self, stored: Array) -> Array:
        try:
            import ml_dtypes
        except ImportError:
            return stored
        return np.asarray(stored.view(getattr(ml_dtypes, self.name)))

    def assign(self, array: Array, stored: Array) -> None:
        (array if array.dtype.kind == "u" else array.view(self.stored))[...] = stored


class BFloat16(NarrowFloat):
    def from_number(self, number: float) -> Array:
        with np.errstate(over="ignore"):
            bits = int(np.float32(number).view(np.uint32))
        return np.array((bits + 0x7FFF + (bits >> 16 & 1)) >> 16, np.uint16)  # to nearest, ties to even


class _DtypeNames(dict[object, str]):
    """Of NumPy's and PyTorch's, which are slow to say. The other byte order has none of our names."""

    def __missing__(self, dtype: object) -> str:
        return self.setdefault(dtype, sys.intern(str(dtype).removeprefix("torch.")))


DTYPE_NAMES = _DtypeNames()


@cache
def element(name: str) -> Element:
    """Look up a type by its name in MLIR."""
    if name in ("f16", "f32", "f64"):
        return Element(np.dtype(f"float{name[1:]}"))
    if name in COMPLEX:
        return Element(np.dtype(f"complex{2 * int(COMPLEX[name][1:])}"))
    if name == "bf16":
        return BFloat16(np.dtype(np.uint16), "bfloat16")
    if spelling := (BYTE_FLOATS | MICROSCALED).get(name):
        return NarrowFloat(np.dtype(np.uint8), spelling)
    if name == "i1":
        return Boolean(np.dtype(np.uint8))
    if integer := re.fullmatch(r"([su]?)i([1-8]|16|32|64)", "i64" if name == "index" else name):
        sign, bits = integer[1], int(integer[2])
        return Integer(np.dtype(f"{'uint' if sign == 'u' else 'int'}{max(bits, 8)}"), bits, not sign)
    raise UserError(f"launch.json names the element type {name!r}, which this gpucodegen cannot run")
