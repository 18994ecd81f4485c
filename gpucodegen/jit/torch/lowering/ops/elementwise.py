"""Elementwise ops. As in PyTorch, 16-bit operands are widened, and the result is rounded once."""

import math
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import torch

from gpucodegen.jit.torch.lowering.function import Unsupported, current
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.scalars import (
    DType,
    Scalar,
    applied,
    arithmetic,
    emitted,
    fmod,
    is_float,
    is_unsigned,
    maximum,
    minimum,
    remainder,
    require,
    scalar,
    select,
    type_of,
    widened,
)
from gpucodegen.jit.torch.lowering.sizes import dtype_of
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, mapped

Formula = Callable[..., Any]


def computed(out: Spec, formula: Formula, *operands: Any) -> Tensor:
    return mapped(out, formula, *operands, dtype=widened(out.dtype))


def _by_formula(formula: Formula, out: Spec, *operands: Any) -> Tensor:
    return computed(out, formula, *operands)


def _magnitude(x: Scalar) -> Scalar:
    return x if is_unsigned(x.dtype) else applied("math.absf" if is_float(x.dtype) else "math.absi", x)


def _whole(op: str, x: Scalar) -> Scalar:
    return applied(op, x) if is_float(x.dtype) else x


def _clamped(x: Scalar, low: Scalar | None = None, high: Scalar | None = None) -> Scalar:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


def _floor_divided(a: Scalar, b: Scalar) -> Scalar:
    """Python's, which is not the floor of a rounded quotient: 1 // 0.1 is 9."""
    if not is_float(a.dtype):
        return a // b
    rest, plain = fmod(a, b), a / b
    quotient = (a - rest) / b
    quotient = select(rest.differs(0) & (b < 0).differs(rest < 0), quotient - 1, quotient)
    floor = applied("math.floor", quotient)
    floor = select(quotient - floor > 0.5, floor + 1, floor)
    return select(b.equals(0), plain, select(quotient.equals(0), applied("math.copysign", 0, plain), floor))


def _shifted(names: tuple[str, ...], x: Scalar, by: Scalar) -> Scalar:
    """A shift by the whole width or more leaves only the sign, if that."""
    width = x.dtype.itemsize * 8
    left_over = arithmetic(names, arithmetic(names, x, width - 1), 1)
    is_inside = (by >= 0) & (by < width)
    return select(is_inside, arithmetic(names, x, select(is_inside, by, 0)), left_over)


def _skipping_nan(op: str, on_integers: Formula, a: Scalar, b: Scalar) -> Any:
    return applied(op, a, b) if is_float(a.dtype) else on_integers(a, b)


_LEFT, _RIGHT = partial(_shifted, ("shli",)), partial(_shifted, ("", "shrsi", "shrui"))
_MATH = "acos acosh asin asinh atan atanh atan2 cos cosh erf erfc exp exp2 expm1 log log10 log1p log2 rsqrt"
_FORMULAS: dict[str, Formula] = {
    **{name: partial(applied, f"math.{name}") for name in f"{_MATH} sin sinh sqrt tan tanh".split()},
    **{name: partial(_whole, f"math.{name}") for name in ("ceil", "floor", "trunc")},
    "round": partial(_whole, "math.roundeven"),
    "abs": _magnitude,
    "neg": operator.neg,
    "sign": lambda x: (x > 0).to(x.dtype) if is_unsigned(x.dtype) else (x > 0).to(x.dtype) - (x < 0),
    "reciprocal": lambda x: 1 / x,
    "copysign.Tensor copysign.Scalar": partial(applied, "math.copysign"),
    "mul.Tensor mul.Scalar": operator.mul,
    "div.Tensor div.Scalar true_divide.Tensor prims.div": operator.truediv,
    "maximum": maximum,
    "minimum": minimum,
    "fmax": partial(_skipping_nan, "arith.maxnumf", maximum),
    "fmin": partial(_skipping_nan, "arith.minnumf", minimum),
    "clamp clamp.Tensor": _clamped,
    "hardtanh": lambda x, low=-1, high=1: _clamped(x, low, high),
    "relu": lambda x: maximum(x, 0),
    "leaky_relu": lambda x, slope=0.01: select(x > 0, x, x * slope),
    "sigmoid": lambda x: 1 / (1 + applied("math.exp", -x)),
    "silu": lambda x: x / (1 + applied("math.exp", -x)),
    "bitwise_not": operator.invert,
    "bitwise_and.Tensor bitwise_and.Scalar": operator.and_,
    "bitwise_or.Tensor bitwise_or.Scalar": operator.or_,
    "bitwise_xor.Tensor bitwise_xor.Scalar": operator.xor,
    "bitwise_left_shift.Tensor bitwise_left_shift.Tensor_Scalar": _LEFT,
    "__lshift__.Tensor __lshift__.Scalar": _LEFT,
    "bitwise_right_shift.Tensor bitwise_right_shift.Tensor_Scalar": _RIGHT,
    "__rshift__.Tensor __rshift__.Scalar": _RIGHT,
    # Their results are booleans, so their operands become booleans too.
    "logical_not": operator.invert,
    "logical_and": operator.and_,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
}
for _names, _formula in _FORMULAS.items():
    lowers(_names)(partial(_by_formula, _formula))


def _common_dtype(*operands: Any) -> DType:
    """Type promotion. A number, or a tensor of no dimensions, counts only if it is of a higher kind."""
    tensors = [each for each in operands if isinstance(each, Tensor)]
    numbers = [dtype_of(each) for each in operands if not isinstance(each, Tensor)]
    tiers = (
        [each.dtype for each in tensors if each.rank],
        [each.dtype for each in tensors if not each.rank],
        [torch.get_default_dtype() if is_float(each) else each for each in numbers],
    )
    dtypes = (reduce(torch.promote_types, tier) for tier in tiers if tier)
    return max(dtypes, key=lambda dtype: (is_float(dtype), dtype != torch.bool))


def _by_test(test: Formula, out: Spec, *operands: Any) -> Tensor:
    dtype = _common_dtype(*operands)
    return mapped(out, lambda *sides: test(*(x.to(widened(dtype)) for x in sides)), *operands, dtype=dtype)


_TESTS: dict[str, Formula] = {
    "eq.Tensor eq.Scalar": Scalar.equals,
    "ne.Tensor ne.Scalar": Scalar.differs,
    **{f"{name}.Tensor {name}.Scalar": getattr(operator, name) for name in ("lt", "le", "gt", "ge")},
    "isnan": Scalar.is_nan,
    "isinf": lambda x: _magnitude(x).equals(math.inf) if is_float(x.dtype) else False,
    "signbit": lambda x: (applied("math.copysign", 1, x) if is_float(x.dtype) else x) < 0,
}
for _names, _formula in _TESTS.items():
    lowers(_names)(partial(_by_test, _formula))


@lowers("add.Tensor add.Scalar")
def add(out: Spec, a: Any, b: Any, alpha: Any = 1) -> Tensor:
    return computed(out, lambda a, b: a + (b if alpha == 1 else b * alpha), a, b)


@lowers("sub.Tensor sub.Scalar")
def subtract(out: Spec, a: Any, b: Any, alpha: Any = 1) -> Tensor:
    return computed(out, lambda a, b: a - (b if alpha == 1 else b * alpha), a, b)


def _divisor(b: Scalar) -> Scalar:
    """On a GPU, PyTorch lets an integer division by zero give some value, which a `where` may then drop."""
    if current().is_for_cpu and not is_float(b.dtype):
        require(b.differs(0), "integer division by zero")
    return b


@lowers("div.Tensor_mode div.Scalar_mode floor_divide")
def divide(out: Spec, a: Any, b: Any, rounding_mode: str | None = "floor") -> Tensor:
    if rounding_mode == "trunc":
        rounded = out.dtype if isinstance(b, Tensor) else widened(out.dtype)  # As PyTorch's kernels do.
        return computed(out, lambda a, b: _whole("math.trunc", (a / _divisor(b)).to(rounded)), a, b)
    formula = _floor_divided if rounding_mode else operator.truediv
    return computed(out, lambda a, b: formula(a, _divisor(b)), a, b)


def _rest(formula: Formula, out: Spec, *operands: Any) -> Tensor:
    """Its operands are first rounded to the result's type, which can change all its digits."""
    wide = widened(out.dtype)
    return mapped(out, lambda a, b: formula(a.to(wide), _divisor(b.to(wide))), *operands, dtype=out.dtype)


lowers("fmod.Tensor fmod.Scalar")(partial(_rest, fmod))
lowers("remainder.Tensor remainder.Scalar remainder.Scalar_Tensor")(partial(_rest, remainder))


@lowers("pow.Tensor_Tensor pow.Tensor_Scalar pow.Scalar")
def power(out: Spec, base: Any, exponent: Any) -> Tensor:
    if is_unsigned(out.dtype):
        raise Unsupported("it is a power of unsigned integers")
    if is_float(out.dtype) and exponent in (0.5, -0.5):  # These differ from pow at minus infinity.
        return computed(out, partial(applied, "math.sqrt" if exponent > 0 else "math.rsqrt"), base)
    if exponent == 2:
        return computed(out, lambda x: x * x, base)
    return computed(
        out, partial(applied, "math.powf" if is_float(out.dtype) else "math.ipowi"), base, exponent
    )


@lowers("round.decimals")
def rounded(out: Spec, x: Tensor, decimals: int) -> Tensor:
    scale = 10.0 ** abs(decimals)
    there, back = (operator.mul, operator.truediv)[:: 1 if decimals >= 0 else -1]
    return computed(out, lambda x: back(applied("math.roundeven", there(x, scale)), scale), x)


@lowers("gelu")
def gelu(out: Spec, x: Tensor, approximate: str = "none") -> Tensor:
    def formula(x: Scalar) -> Scalar:
        if approximate == "tanh":
            return 0.5 * x * (1 + applied("math.tanh", math.sqrt(2 / math.pi) * (x + 0.044715 * (x * x * x))))
        return 0.5 * x * (1 + applied("math.erf", x * math.sqrt(0.5)))

    return computed(out, formula, x)


@lowers("where.self")
def where(out: Spec, condition: Tensor, then: Any, otherwise: Any) -> Tensor:
    def formula(holds: Scalar, *sides: Any) -> Scalar:
        return select(holds.to(torch.bool), *(scalar(side, out.dtype) for side in sides))

    return mapped(out, formula, condition, then, otherwise)


@lowers("masked_fill.Scalar masked_fill.Tensor")
def masked_fill(out: Spec, x: Tensor, mask: Tensor, filler: Any) -> Tensor:
    return where(out, mask, filler, x)


@lowers("view.dtype")
def reinterpret(out: Spec, x: Tensor, _: DType) -> Tensor:
    if x.dtype.itemsize != out.dtype.itemsize or torch.bool in (x.dtype, out.dtype):
        raise Unsupported("it changes the width of the elements")
    return mapped(
        out, lambda x: emitted(f"arith.bitcast {x.name} : {x.type} to {type_of(out.dtype)}", out.dtype), x
    )


@lowers("prims.fma")
def fused_multiply_add(out: Spec, *operands: Any) -> Tensor:
    return computed(
        out, lambda a, b, c: applied("math.fma", a, b, c) if is_float(a.dtype) else a * b + c, *operands
    )
