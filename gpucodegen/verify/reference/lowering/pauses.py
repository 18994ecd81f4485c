"""Calls back to Python after chosen ops, which can then read and change their operands.

%y = generic(%x) {pause = 7}      ->      loops that fill y; call @pause(7, &x, &y, 0, 0)
"""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass
from math import prod

import numpy as np
from mlir import ir

from gpucodegen.runtime.elements import Array
from gpucodegen.verify.boxes import Shape
from gpucodegen.verify.float_formats import float_format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import GENERIC

PAUSE = "pause"
MOST_OPERANDS = 4
_POSITIONS = "paused_operands"


@dataclass(frozen=True)
class Operand:
    shape: Shape
    dtype: np.dtype[np.generic]

    @staticmethod
    def of(tensor: ir.Value) -> "Operand":
        """It holds floats, or pairs."""
        dtype = float_format(str(tensor.type.element_type)).dtype if ops.is_float(tensor) else np.complex128
        return Operand(ops.shape_of(tensor), np.dtype(dtype))

    def at(self, address: int) -> Array:
        """Valid only during the pause."""
        memory = (ctypes.c_byte * (prod(self.shape) * self.dtype.itemsize)).from_address(address)
        return np.ctypeslib.as_array(memory).view(self.dtype).reshape(self.shape)


def ask_for_pause(op: ir.Operation, number: int, positions: Sequence[int]) -> None:
    op.attributes[PAUSE] = ops.integer_attribute(number)
    op.attributes[_POSITIONS] = ir.DenseI64ArrayAttr.get(list(positions))


def add_pauses(entry: ir.Operation) -> set[int]:
    """After bufferization. Returns the numbers of those added: an op on a strided view gets none."""
    word, added = ir.IntegerType.get_signless(64), set()
    for op in (each for each in ops.nested(entry, GENERIC) if PAUSE in each.attributes):
        memories = [op.operands[position] for position in op.attributes[_POSITIONS]]
        if any(isinstance(each.type.layout, ir.StridedLayoutAttr) for each in memories):
            continue
        added.add(number := op.attributes[PAUSE].value)
        with ops.after(op):
            unused = [ops.integer(0, word)] * (MOST_OPERANDS - len(memories))
            operands = [ops.integer(number, word), *(_address(each, word) for each in memories), *unused]
            ir.Operation.create("func.call", [], operands, {"callee": ir.FlatSymbolRefAttr.get(PAUSE)})
    with ir.InsertionPoint(entry):
        ops.function(PAUSE, [word] * (1 + MOST_OPERANDS), [])
    return added


def _address(memory: ir.Value, word: ir.Type) -> ir.Value:
    index = ops.make("memref.extract_aligned_pointer_as_index", [memory], ir.IndexType.get())
    return ops.make("arith.index_cast", [index], word)
