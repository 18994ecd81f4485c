"""Giving every op a value for every input.

LLVM may drop any test of a poison value, and a gather's bounds check is such a test.
"""

from collections.abc import Mapping, Sequence

from mlir import ir
from mlir.dialects import arith, math

from gpucodegen.compiler.ir.build import compare, constant, create
from gpucodegen.compiler.ir.fastmath import allows_contraction, contraction_flag
from gpucodegen.compiler.ir.types import bits_of, integer
from gpucodegen.compiler.ir.walk import producer

_PROMISES = ("overflowFlags", "fastmath", "isExact")  # A broken one gives poison.
_SHIFTS = ("arith.shli", "arith.shrui", "arith.shrsi")
_DIVISIONS = tuple(f"arith.{op}" for op in ("divsi", "remsi", "floordivsi", "ceildivsi"))
_UNSIGNED_DIVISIONS = tuple(f"arith.{op}" for op in ("divui", "remui", "ceildivui"))


def without_poison(
    name: str, operands: Sequence[ir.Value], type_: ir.Type, attributes: Mapping[str, ir.Attribute]
) -> ir.Value:
    """Build the op, or others that agree with it wherever it is defined."""
    if name in ("arith.fptosi", "arith.fptoui"):
        return _to_integer(name, operands[0], type_)
    if name in _SHIFTS:
        return _shifted(name, *operands)
    if name in (*_DIVISIONS, *_UNSIGNED_DIVISIONS):
        return create(name, [operands[0], _divisor(*operands, is_signed=name in _DIVISIONS)], type_)
    kept = {key: value for key, value in attributes.items() if key not in _PROMISES}
    if allows_contraction(attributes.get("fastmath")):  # A permission, which cannot be broken.
        kept["fastmath"] = contraction_flag()
    return create(name, operands, type_, **kept)


def _to_integer(name: str, value: ir.Value, type_: ir.Type) -> ir.Value:
    """As PyTorch on x86: narrow types wrap through i32, and out of range only the top bit is set."""
    bits = bits_of(type_)
    if bits < 32:
        return arith.trunci(type_, _to_integer("arith.fptosi", value, integer(32)))
    is_signed = name == "arith.fptosi"
    limit = constant(value.type, 2.0 ** (bits - is_signed))
    fits = arith.cmpf(arith.CmpFPredicate.OLT, math.absf(value) if is_signed else value, limit)
    if not is_signed:
        fits = arith.andi(fits, arith.cmpf(arith.CmpFPredicate.OGT, value, constant(value.type, -1)))
    return arith.select(fits, create(name, [value], type_), _least(type_))


def _shifted(name: str, value: ir.Value, amount: ir.Value) -> ir.Value:
    """A shift by the width or more leaves none of the bits."""
    type_, bits = value.type, bits_of(value.type)
    if _number(amount) in range(bits):
        return create(name, [value, amount], type_)
    most = constant(type_, bits - 1)
    if name == "arith.shrsi":
        return arith.shrsi(value, arith.minui(amount, most))
    return arith.select(
        compare("ule", amount, most), create(name, [value, amount], type_), constant(type_, 0)
    )


def _divisor(dividend: ir.Value, divisor: ir.Value, *, is_signed: bool) -> ir.Value:
    """One, in place of a divisor that leaves no quotient."""
    if _number(divisor) not in (None, 0, -1):
        return divisor
    type_ = divisor.type
    fails = compare("eq", divisor, constant(type_, 0))
    if is_signed:
        overflows = arith.andi(
            compare("eq", dividend, _least(type_)), compare("eq", divisor, constant(type_, -1))
        )
        fails = arith.ori(fails, overflows)
    return arith.select(fails, constant(type_, 1), divisor)


def _least(type_: ir.Type) -> ir.Value:
    return constant(type_, -(2 ** (bits_of(type_) - 1)))


def _number(value: ir.Value) -> int | None:
    op = producer(value, "arith.constant")
    return int(op.value.value) if op else None
