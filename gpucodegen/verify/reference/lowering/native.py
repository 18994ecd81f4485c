"""Compiles the lowered function for this CPU, and calls it on NumPy arrays."""

import ctypes
import re
from collections.abc import Callable, Sequence
from itertools import islice
from math import prod

import numpy as np
from numpy.typing import DTypeLike

from gpucodegen.errors import UserError
from gpucodegen.runtime.cpu import jit
from gpucodegen.runtime.elements import Array
from gpucodegen.verify.memory import sparse_zeros
from gpucodegen.verify.reference.lowering.pauses import MOST_OPERANDS, PAUSE
from gpucodegen.verify.reference.lowering.prepare import ENTRY
from gpucodegen.verify.reference.lowering.releases import FREE
from gpucodegen.verify.reference.lowering.to_llvm import ALLOCATE

_SYMBOL = f"_mlir_ciface_{ENTRY}"
# Upstream's code checks no allocation, and no exception passes through it, so one that fails jumps out.
_ESCAPE = """
@escape = internal global [64 x i64] zeroinitializer, align 16
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32) noreturn
declare ptr @allocate_or_null(i64, i64)

; Without noalias, LLVM cannot vectorise a sum.
define internal noalias ptr @{allocate}(i64 %alignment, i64 %size) noinline {{
  %memory = call ptr @allocate_or_null(i64 %alignment, i64 %size)
  %failed = icmp eq ptr %memory, null
  br i1 %failed, label %leave, label %give
leave:
  call void @_longjmp(ptr @escape, i32 1)
  unreachable
give:
  ret ptr %memory
}}

define void @run_until_out_of_memory({parameters}) {{
start:
  %jumped = call i32 @_setjmp(ptr @escape) returns_twice
  %is_first = icmp eq i32 %jumped, 0
  br i1 %is_first, label %run, label %end
run:
  call void @{entry}({parameters})
  br label %end
end:
  ret void
}}
"""
_SPARSE_FROM = 1 << 16
_Allocator = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)
_Free = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_Pause = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * (1 + MOST_OPERANDS))

Attendant = Callable[[int, Sequence[int]], None]  # Gets a pause's number and its operands' addresses.


class NativeFunction:
    def __init__(self, llvm_ir: str, *, optimise: bool) -> None:
        self._allocations: dict[int, Array] = {}  # By the address that was handed out.
        self._callbacks = {
            "allocate_or_null": _Allocator(self._allocate),
            FREE: _Free(self._free),
            PAUSE: _Pause(self._pause),
        }
        self._attendant: Attendant | None = None
        self._failure: Exception | None = None
        imports = {name: ctypes.cast(x, ctypes.c_void_p).value or 0 for name, x in self._callbacks.items()}
        image = jit.compile_object(_with_escape(llvm_ir), level=2 if optimise else 0)
        self._library = jit.link(image, ["run_until_out_of_memory"], [jit.narrow_floats().name], imports)

    def __call__(
        self,
        arguments: Sequence[Array | float],
        results: Sequence[tuple[int, DTypeLike]],
        attendant: Attendant,
    ) -> list[Array]:
        """`results` has the rank and dtype of each."""
        returned = np.zeros(sum(3 + 2 * rank for rank, _ in results), np.int64)
        held = [each if isinstance(each, float) else _descriptor(each) for each in arguments]
        held = [returned, *held] if results else held
        values = [
            ctypes.c_double(v) if isinstance(v, float) else ctypes.c_void_p(v.ctypes.data) for v in held
        ]
        self._attendant = attendant
        ctypes.CFUNCTYPE(None, *map(type, values))(self._library["run_until_out_of_memory"])(*values)
        self._attendant = None
        if failure := self._failure:
            self._failure, self._allocations = None, {}
            raise failure
        fields = iter(returned.tolist())
        views = [self._view(list(islice(fields, 3 + 2 * rank)), np.dtype(dtype)) for rank, dtype in results]
        self._allocations.clear()
        return views

    def _view(self, descriptor: list[int], dtype: np.dtype[np.generic]) -> Array:
        """It keeps its allocation alive. An argument or a constant that is returned is copied."""
        _, address, offset, *rest = descriptor
        shape = rest[: len(rest) // 2]
        start, size = address + offset * dtype.itemsize, prod(shape) * dtype.itemsize
        for memory in self._allocations.values():
            if 0 <= (lead := start - memory.ctypes.data) <= memory.size - size:
                return memory[lead : lead + size].view(dtype).reshape(shape)
        return np.frombuffer(bytearray((ctypes.c_byte * size).from_address(start)), dtype).reshape(shape)

    def _pause(self, number: int, *addresses: int) -> None:
        try:
            if self._attendant and not self._failure:
                self._attendant(number, addresses)
        except Exception as failure:  # It cannot pass through the native code.
            self._failure = failure

    def _allocate(self, alignment: int, size: int) -> int:
        """Every tensor has its full size, but only the pages of the tiles that are computed cost anything."""
        try:
            memory = (sparse_zeros if size >= _SPARSE_FROM else np.zeros)((size + alignment,), np.uint8)
        except (UserError, MemoryError) as failure:
            self._failure = failure
            return 0
        address = int(memory.ctypes.data + -memory.ctypes.data % alignment)
        self._allocations[address] = memory
        return address

    def _free(self, address: int) -> None:
        del self._allocations[address]


def _with_escape(llvm_ir: str) -> str:
    (parameters,) = re.findall(rf"^define void @{_SYMBOL}\((.*?)\)", llvm_ir, re.M)
    escape = _ESCAPE.format(allocate=ALLOCATE, entry=_SYMBOL, parameters=parameters)
    return re.sub(rf"^declare .*@{ALLOCATE}\(.*", "", llvm_ir, flags=re.M) + escape


def _descriptor(array: Array) -> Array:
    strides = [stride // array.itemsize for stride in array.strides]
    return np.array([array.ctypes.data, array.ctypes.data, 0, *array.shape, *strides], np.int64)
