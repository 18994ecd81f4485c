"""arith, math and affine: all that works element by element."""

import math
import operator
import re
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from mlir import ir

from gpucodegen.emulator.interpreter.affine import function_of
from gpucodegen.emulator.interpreter.memory import View
from gpucodegen.emulator.interpreter.numbers import number_of, padded, shape_of
from gpucodegen.emulator.interpreter.program import Frame, Op, Run, decodes
from gpucodegen.emulator.interpreter.rounding import narrowed
from gpucodegen.runtime.elements import Array

Function = Callable[..., Any]


def _truncated_division(a: Array, b: Array) -> Any:
    return (a - np.fmod(a, b)) // b


def _each(function: Callable[[float], float]) -> Function:
    return np.vectorize(function, otypes=[np.float64])


def _counting(count: Callable[[str], int]) -> Callable[[int], Function]:
    return lambda bits: np.vectorize(lambda number: count(f"{number:0{bits}b}"), otypes=[np.int64])


def _named(dialect: str, **functions: Function) -> dict[str, Function]:
    return {f"{dialect}.{name}": function for name, function in functions.items()}


# On floats, and on integers taken as signed.
SIGNED = _named(
    "arith",
    **dict.fromkeys(("addf", "addi"), np.add),
    **dict.fromkeys(("subf", "subi"), np.subtract),
    **dict.fromkeys(("mulf", "muli"), np.multiply),
    **dict.fromkeys(("remf", "remsi"), np.fmod),
    **dict.fromkeys(("maximumf", "maxsi"), np.maximum),
    **dict.fromkeys(("minimumf", "minsi"), np.minimum),
    **dict.fromkeys(("extf", "truncf", "extsi", "trunci", "index_cast", "sitofp"), lambda a: a),
    divf=np.divide,
    negf=np.negative,
    maxnumf=np.fmax,
    minnumf=np.fmin,
    divsi=_truncated_division,
    floordivsi=np.floor_divide,
    ceildivsi=lambda a, b: -(-a // b),
    andi=np.bitwise_and,
    ori=np.bitwise_or,
    xori=np.bitwise_xor,
    shli=np.left_shift,
    shrsi=np.right_shift,
    fptosi=lambda a: a.astype(np.int64),
    fptoui=lambda a: a.astype(np.uint64),
) | _named("math", absi=np.abs, ipowi=lambda a, b: np.where((b < 0) & (abs(a) != 1), 0, a ** abs(b)))
_UNSIGNED = _named(
    "arith",
    **dict.fromkeys(("extui", "index_castui", "uitofp"), lambda a: a),
    divui=np.floor_divide,
    ceildivui=lambda a, b: a // b + (a % b != 0),
    remui=np.remainder,
    maxui=np.maximum,
    minui=np.minimum,
    shrui=np.right_shift,
)
_SAME_IN_NUMPY = "exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan sinh cosh tanh floor ceil trunc"
# These are computed in f64 and rounded once, whatever approximation the llvm stage will choose.
_MATH = _named(
    "math",
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{name: getattr(np, name) for name in ("copysign", "isnan", "isinf", "isfinite")},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "tan2", "sinh", "cosh", "tanh")
    },
    **dict.fromkeys(("powf", "fpowi"), np.power),
    absf=np.abs,
    rsqrt=lambda a: 1 / np.sqrt(a),
    roundeven=np.rint,
    round=lambda a: np.trunc(a) + np.copysign(abs(a - np.trunc(a)) >= 0.5, a),
    fma=lambda a, b, c: a * b + c,
    clampf=np.clip,
    erf=_each(math.erf),
    erfc=_each(math.erfc),
) | {"vector.fma": lambda a, b, c: a * b + c}
_COUNTS = {
    "math.ctpop": _counting(lambda digits: digits.count("1")),
    "math.ctlz": _counting(lambda digits: len(digits) - len(digits.lstrip("0"))),
    "math.cttz": _counting(lambda digits: len(digits) - len(digits.rstrip("0"))),
}
# These have no defined result for a divisor of zero, or a shift by the whole width.
_PARTIAL = {name for name in (*SIGNED, *_UNSIGNED) if re.fullmatch(r"arith\.(\w*div|rem|sh)\w*i", name)}
_ORDERS = (operator.lt, operator.le, operator.gt, operator.ge)
_INTEGER_PREDICATES = (operator.eq, operator.ne, *_ORDERS, *_ORDERS)  # The last four are unsigned.
_FLOAT_RELATIONS = (operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne)


@decodes(*SIGNED, *_UNSIGNED, *_COUNTS)
def _exact(op: Op) -> Run:
    given, result = number_of(op.operand_types[0]), number_of(op.type)
    function = _COUNTS[op.name](given.bits) if op.name in _COUNTS else (SIGNED | _UNSIGNED)[op.name]
    read = given.signed if op.name in SIGNED else given.unsigned
    if op.name == "arith.truncf" and "roundingmode" in op.attributes:
        mode = op.attributes["roundingmode"].value
        return lambda _, values: narrowed(values, result.dtype, mode)
    if op.name not in _PARTIAL:
        return lambda _, *operands: result.fit(function(*map(read, operands)))

    def run(frame: Frame, a: Array, b: Array) -> Array:
        is_undefined = given.unsigned(b) >= given.bits if op.name.startswith("arith.sh") else b == 0
        values = function(read(a), read(b))
        return result.fit(np.where(is_undefined, ~values, values) if frame.group.is_contrary else values)

    return run


@decodes(*_MATH)
def _rounded(op: Op) -> Run:
    function, result = _MATH[op.name], number_of(op.type)
    return lambda _, *operands: result.fit(function(*(each.astype(np.float64) for each in operands)))


@decodes("arith.cmpi")
def _compare_integers(op: Op) -> Run:
    number, predicate = number_of(op.operand_types[0]), op.attributes["predicate"].value
    relation, read = _INTEGER_PREDICATES[predicate], number.unsigned if predicate >= 6 else number.signed
    return lambda _, a, b: relation(read(a), read(b))


@decodes("arith.cmpf")
def _compare_floats(op: Op) -> Run:
    """The predicates are false, six ordered ones, ord, the six unordered, uno and true."""
    number, predicate = number_of(op.operand_types[0]), op.attributes["predicate"].value

    def run(_: object, a: Array, b: Array) -> Any:
        a, b = number.signed(a), number.signed(b)
        is_unordered = np.isnan(a) | np.isnan(b)
        holds = (
            _FLOAT_RELATIONS[predicate % 7 - 1](a, b)
            if predicate % 7 and predicate < 15
            else predicate in (7, 15)
        )
        return np.where(is_unordered, predicate > 7, holds)

    return run


@decodes("arith.select")
def _select(op: Op) -> Run:
    axes = len(shape_of(op.type)) - len(shape_of(op.operand_types[0]))
    if isinstance(op.type, ir.RankedTensorType | ir.MemRefType):
        return lambda _, condition, a, b: a if condition.item() else b
    return lambda _, condition, a, b: np.where(padded(condition, axes), a, b)


@decodes("arith.bitcast")
def _bitcast(op: Op) -> Run:
    dtype = number_of(op.type).dtype
    return lambda _, value: value.view(dtype)


@decodes("arith.constant", "llvm.mlir.constant")
def _constant(op: Op) -> Run:
    number, shape, attribute = number_of(op.type), shape_of(op.type), op.attributes["value"]
    if not isinstance(attribute, ir.DenseElementsAttr):
        items = attribute.value
    elif attribute.is_splat:
        items = attribute.get_splat_value().value
    else:
        items = np.reshape(list(attribute) if _is_iterable(attribute) else np.array(attribute), shape)
    values = np.broadcast_to(number.fit(np.atleast_1d(items)).reshape(np.shape(items)), shape)
    result = View.holding(values) if isinstance(op.type, ir.RankedTensorType) else values[None]
    return lambda _: result


def _is_iterable(attribute: ir.DenseElementsAttr) -> bool:
    """The bindings give the items of some types, and a buffer of others."""
    return str(attribute.type.element_type) != "f16"


@decodes("affine.apply", "affine.min", "affine.max")
def _affine(op: Op) -> Run:
    function = function_of(op.attributes["map"].value)
    choose = np.maximum if op.name == "affine.max" else np.minimum
    return lambda _, *operands: reduce(choose, function(operands))
