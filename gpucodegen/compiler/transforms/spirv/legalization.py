"""Legalisation: expand the exact ops that SPIR-V lacks, or leaves undefined for NaN and signed zeros.

    arith.maxnumf %a, %b   ->   func.call @__math_maxnumf_f32(%a, %b)   which is (a > b or b is NaN) ? a : b

Needs scalars, and no float narrower than f32.
"""

from math import inf, nan

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.types import integer, is_index
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.compiler.mathlib.control import select
from gpucodegen.compiler.mathlib.library import Formula, current_library, library_in
from gpucodegen.compiler.mathlib.primitives import has_sign_bit
from gpucodegen.compiler.mathlib.values import Bool, Float, Int


def _maximum(x: Float, y: Float) -> Float:
    return select(x.is_unordered_with(y), nan, select((x > y) | (x.equals(y) & has_sign_bit(y)), x, y))


def _minimum(x: Float, y: Float) -> Float:
    return select(x.is_unordered_with(y), nan, select((x < y) | (x.equals(y) & has_sign_bit(x)), x, y))


def _copysign(x: Float, y: Float) -> Float:
    sign = 1 << x.width - 1
    return (x.bits() & sign - 1 | y.bits() & sign).bits_as_float()


def _trunc(x: Float) -> Float:
    return _copysign(abs(x).apply("math.floor"), x)


def _round(x: Float) -> Float:
    whole = abs(x).apply("math.floor")
    return _copysign(select(abs(x) - whole >= 0.5, whole + 1, whole), x)


def _round_to_even(x: Float) -> Float:
    """Lavapipe's own is wrong for negative f64 on some CPUs."""
    whole = abs(x).apply("math.floor")
    rest, is_odd = abs(x) - whole, (whole * 0.5).apply("math.floor") < whole * 0.5
    return _copysign(select((rest > 0.5) | (rest.equals(0.5) & is_odd), whole + 1, whole), x)


def _ones(x: Int) -> Int:
    """Vulkan counts in 32 bits only."""
    if x.width <= 32:
        return x.apply("math.ctpop")
    low, high = _ones(x.resized(32)), _ones(x.unsigned_shift_right(32).resized(32))
    return (low + high).resized(x.width)


def _leading_zeros(x: Int) -> Int:
    for doubling in range((x.width - 1).bit_length()):
        x |= x.unsigned_shift_right(1 << doubling)
    return _ones(-1 - x)


def _add_with_carry(x: Int, y: Int) -> tuple[Int, Bool]:
    total = x + y
    return total, ((x & y) | ((x | y) & (-1 - total))) < 0


def _unsigned_product(x: Int, y: Int) -> tuple[Int, Int]:
    half = x.width // 2
    (x0, x1), (y0, y1) = ((n & (1 << half) - 1, n.unsigned_shift_right(half)) for n in (x, y))
    first = x1 * y0 + (x0 * y0).unsigned_shift_right(half)
    second = x0 * y1 + (first & (1 << half) - 1)
    return x * y, x1 * y1 + first.unsigned_shift_right(half) + second.unsigned_shift_right(half)


def _signed_product(x: Int, y: Int) -> tuple[Int, Int]:
    low, high = _unsigned_product(x, y)
    return low, high - ((x >> x.width - 1) & y) - ((y >> y.width - 1) & x)


_FORMULAS: dict[str, Formula] = {
    "arith.maximumf": _maximum,
    "arith.minimumf": _minimum,
    "arith.maxnumf": lambda x, y: select((x > y) | y.is_unordered_with(y), x, y),
    "arith.minnumf": lambda x, y: select((x < y) | y.is_unordered_with(y), x, y),
    "math.copysign": _copysign,
    "math.trunc": _trunc,
    "math.round": _round,
    "math.roundeven": _round_to_even,
    "math.isnan": lambda x: x.is_unordered_with(x),
    "math.isfinite": lambda x: abs(x) < inf,
    "math.absi": lambda x: select(x < 0, 0 - x, x),
    "math.ctpop": _ones,
    "math.ctlz": _leading_zeros,
    "math.cttz": lambda x: _ones((x - 1) & (-1 - x)),
    "arith.remsi": lambda x, y: x - x.divide_toward_zero(y) * y,  # Vulkan's takes no negative operand.
    "arith.addui_extended": _add_with_carry,
    "arith.mului_extended": _unsigned_product,
    "arith.mulsi_extended": _signed_product,
}


def legalize_ops(module: ir.Module) -> None:
    with library_in(module, "vulkan"):
        for op in ops_in(module.operation, *_FORMULAS):
            with before(op):
                operands = [_cast(x, integer(64)) if is_index(x.type) else x for x in op.operands]
                results = current_library().call(
                    name_of(op).partition(".")[2], _FORMULAS[name_of(op)], operands
                )
                replace(op, *(_cast(new, old.type) for new, old in zip(results, op.results, strict=True)))
    run_passes(module.operation, "arith-expand")


def _cast(value: ir.Value, to: ir.Type) -> ir.Value:
    return value if value.type == to else arith.index_cast(to, value)
