"""Mask elimination, by constant propagation of what a tile's vector holds beyond the tensor's edge.

A reduction needs no mask where that is already neutral. Attention's scores are padded with minus infinity,
so its weights there are exp2(-inf) = 0, and neither its sums nor its second product is masked.
"""

import math
import operator
from collections.abc import Callable

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import body_of, name_of, producer, terminator
from gpucodegen.compiler.symbolic.conditions import at_least, every
from gpucodegen.compiler.symbolic.index import Index

_FOLDS: dict[str, Callable[..., float]] = {
    "arith.addf": operator.add,
    "arith.subf": operator.sub,
    "arith.mulf": operator.mul,
    "arith.extf": float,
    "arith.truncf": lambda number: 0.0 if number == 0 else math.nan,
    "math.exp2": lambda number: 0.0 if number == -math.inf else math.nan,
}


def padding_of(value: ir.Value, op: Generic, loop: int, read: IndexReader) -> float:
    """Of a value in the op's body, beyond the end of that loop. NaN if it is not known."""
    if (inner := producer(value)) is None:
        operand = dict(zip(op.body.arguments, op.operands, strict=True)).get(value)
        if operand is None or loop not in operand.loops:
            return math.nan
        is_full = at_least(op.extents(read)[loop], attributes.get(op.op, attributes.TILE)[loop])
        return _of_tile(operand.value, operand.loops.index(loop), is_full, read)
    if name_of(inner) == "arith.constant":
        return float(inner.value.value)
    if name_of(inner) not in _FOLDS:
        return math.nan
    numbers = [padding_of(each, op, loop, read) for each in inner.operands]
    if name_of(inner) == "arith.subf" and numbers[0] == -math.inf:
        return -math.inf  # Or else the elements inside the edge are NaN too.
    return _FOLDS[name_of(inner)](*numbers)


def shared_allocation_of(destination: ir.Value) -> ir.Value | None:
    """The allocation in shared memory that an op's output is a part of."""
    slicing = producer(destination, "tensor.extract_slice")
    whole = slicing.source if slicing else destination
    return whole if producer(whole, "bufferization.alloc_tensor") else None


def _of_tile(tile: ir.Value, dim: int, is_full: Index, read: IndexReader) -> float:
    if choice := producer(tile, "scf.if"):
        then, otherwise = (
            _of_tile(terminator(body_of(choice, n)).operands[0], dim, is_full, read) for n in (0, 1)
        )
        condition = read(choice.condition)
        has_no_edge = every([condition, is_full]) == every([condition])
        return otherwise if has_no_edge or then == otherwise else math.nan
    if (maker := producer(tile, "linalg.generic")) is None or (op := Generic(maker)).reduced:
        return math.nan
    if attributes.PADDING in maker.attributes:
        return float(maker.attributes[attributes.PADDING].value)
    if shared_allocation_of(op.outputs[0].value) is not None:
        return 0
    return padding_of(op.yielded[0], op, op.outputs[0].loops[dim], read)
