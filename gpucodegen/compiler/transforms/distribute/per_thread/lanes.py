"""Exchanging values between the threads of a warp."""

from mlir import ir
from mlir.dialects import arith, gpu

from gpucodegen.compiler.ir.build import constant
from gpucodegen.compiler.ir.types import bits_of, integer, is_float
from gpucodegen.compiler.symbolic.division import floordiv, mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.formats.target import Target


def bit_of(thread: Index, bit: int) -> Index:
    return mod(floordiv(thread, bit), 2)


def shuffled(value: ir.Value, distance: int | ir.Value, target: Target) -> ir.Value:
    """The value of the lane whose number differs in that bit. A shuffle moves 32 bits."""
    type_, bits, word = value.type, bits_of(value.type), integer(32)
    if is_float(type_):
        return arith.bitcast(type_, shuffled(arith.bitcast(integer(bits), value), distance, target))
    if bits < 32:
        return arith.trunci(type_, shuffled(arith.extui(word, value), distance, target))
    if bits > 32:
        shift = constant(type_, 32)
        halves = (arith.trunci(word, half) for half in (value, arith.shrui(value, shift)))
        low, high = (arith.extui(type_, shuffled(half, distance, target)) for half in halves)
        return arith.ori(low, arith.shli(high, shift))
    mask = constant(word, distance) if isinstance(distance, int) else distance
    return gpu.shuffle(value, mask, constant(word, target.warp_size), gpu.ShuffleMode.XOR)[0]
