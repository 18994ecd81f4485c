"""Math expansion: replace math ops by calls to the project's own functions.

    math.exp %v : vector<2xf32>   ->   a func.call @__math_exp_f32 for each element

A CPU calls one function on the whole vector, unless its formula branches. A small constant power becomes
multiplications, which is a strength reduction. Needs scalars or 1-D vectors of floats no wider than f64.
"""

from collections.abc import Sequence
from functools import partial

from mlir import ir
from mlir.dialects import arith, vector

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.directions import FAST_MATH
from gpucodegen.compiler.ir.module import error_at, load_dialects
from gpucodegen.compiler.ir.types import bits_of, element_of, integer
from gpucodegen.compiler.ir.walk import enclosing, name_of, ops_in, producer, replace
from gpucodegen.compiler.mathlib import primitives
from gpucodegen.compiler.mathlib.control import BRANCHING
from gpucodegen.compiler.mathlib.float8 import widen_float8_math
from gpucodegen.compiler.mathlib.functions import (
    error_function,
    exact,
    exponential,
    fast,
    hyperbolic,
    inverse_trigonometric,
    logarithm,
    power,
    trigonometric,
)
from gpucodegen.compiler.mathlib.library import Formula, current_library, library_in
from gpucodegen.compiler.mathlib.values import Float, Int, Scalar, spread_like
from gpucodegen.formats.stage import Job
from gpucodegen.formats.vendors import VendorName

FLOAT_TYPES = ("f16", "bf16", "f32", "f64")

# The dialect's other ops become LLVM intrinsics that both back ends compute exactly.
FORMULAS: dict[str, Formula] = {
    "math.exp": exponential.exp,
    "math.exp2": exponential.exp2,
    "math.expm1": exponential.expm1,
    "math.log": logarithm.log,
    "math.log2": logarithm.log2,
    "math.log10": logarithm.log10,
    "math.log1p": logarithm.log1p,
    "math.powf": power.powf,
    "math.fpowi": power.fpowi,
    "math.ipowi": power.ipowi,
    "math.rsqrt": power.rsqrt,
    "math.cbrt": power.cbrt,
    "math.sin": trigonometric.sin,
    "math.cos": trigonometric.cos,
    "math.sincos": trigonometric.sincos,
    "math.tan": trigonometric.tan,
    "math.asin": inverse_trigonometric.asin,
    "math.acos": inverse_trigonometric.acos,
    "math.atan": inverse_trigonometric.atan,
    "math.atan2": inverse_trigonometric.atan2,
    "math.sinh": hyperbolic.sinh,
    "math.cosh": hyperbolic.cosh,
    "math.tanh": hyperbolic.tanh,
    "math.asinh": hyperbolic.asinh,
    "math.acosh": hyperbolic.acosh,
    "math.atanh": hyperbolic.atanh,
    "math.erf": error_function.erf,
    "math.erfc": error_function.erfc,
    "math.isinf": primitives.is_infinite,
    "math.isnormal": exact.isnormal,
    "math.clampf": exact.clampf,
    "arith.remf": exact.remf,
}


def lower_math(module: ir.Module, job: Job) -> None:
    expand_math(module, job.target.vendor, job.options.fast_math)


def expand_math(module: ir.Module, vendor: VendorName, fast_math: bool = False) -> None:
    """Replace each op in `FORMULAS` by a call for each element, and add the functions called."""
    load_dialects("arith")
    widen_float8_math(module)
    ops = ops_in(module.operation, *FORMULAS, *fast.FORMULAS)
    if not ops:
        return
    load_dialects("func", "llvm", "math", "scf", "vector")
    with library_in(module, vendor):
        for op in ops:
            is_fast = fast_math and name_of(op) in fast.FORMULAS and bits_of(op.result.type) <= 32
            if is_fast:
                attributes.put(enclosing(op, "func.func")[0], FAST_MATH, True)
            if is_fast or name_of(op) in FORMULAS:
                with before(op):
                    replace(op, *_expand(op, is_fast or _may_flush(op)))


def _may_flush(op: ir.OpView) -> bool:
    """Import strips the source's flags, so this one is a pipeline's, whose results do not feel it."""
    return name_of(op) == "math.exp2" and "afn" in str(op.fastmath) and bits_of(op.result.type) == 32


def _expand(op: ir.OpView, is_fast: bool) -> list[ir.Value]:
    operand_type = op.operands[0].type
    is_vector = isinstance(operand_type, ir.VectorType)
    element_type = operand_type.element_type if is_vector else operand_type
    if name_of(op) != "math.ipowi" and str(element_type) not in FLOAT_TYPES:
        choices = ", ".join(FLOAT_TYPES)
        raise error_at(op, f"{name_of(op)} cannot compute in {element_type}; convert to one of {choices}")

    name, formula, operands = _choose_formula(op, is_fast)
    if not is_vector:
        return _call(name, formula, operands)
    if current_library().traits.processor == "cpu" and name_of(op) not in BRANCHING:
        return [spread_like(operand_type, result) for result in _call(name, formula, operands)]
    elements = zip(*(vector.ToElementsOp(operand).results for operand in operands), strict=True)
    results = zip(*(_call(name, formula, arguments) for arguments in elements), strict=True)
    return [vector.FromElementsOp(op.results[0].type, list(result)).result for result in results]


def _choose_formula(op: ir.OpView, is_fast: bool) -> tuple[str, Formula, list[ir.Value]]:
    """The function's name, its formula and the operands to pass."""
    name = name_of(op)
    if is_fast:
        return f"fast_{name.partition('.')[2]}", fast.FORMULAS[name], list(op.operands)
    if name in ("math.powf", "math.fpowi"):
        exponent = _uniform_constant(op.operands[1])
        if exponent is not None and exponent in power.SMALL_EXPONENTS:
            n = int(exponent)
            return f"pow{n}".replace("-", "_minus"), partial(power.small_power, n), [op.operands[0]]
    return name.partition(".")[2], FORMULAS[name], list(op.operands)


def _uniform_constant(value: ir.Value) -> float | None:
    if broadcast := producer(value, "vector.broadcast"):
        return _uniform_constant(broadcast.operands[0])
    if not (constant := producer(value, "arith.constant")):
        return None
    attribute = constant.attributes["value"]
    if isinstance(attribute, ir.DenseElementsAttr) and attribute.is_splat:
        attribute = attribute.get_splat_value()
    return float(attribute.value) if isinstance(attribute, ir.FloatAttr | ir.IntegerAttr) else None


def _call(name: str, formula: Formula, arguments: Sequence[ir.Value]) -> list[ir.Value]:
    first = element_of(arguments[0].type)
    if isinstance(first, ir.IndexType):
        integers = [arith.index_cast(integer(64), index) for index in arguments]
        return [arith.index_cast(first, result) for result in _call(name, formula, integers)]
    if name == "fpowi":  # One function serves exponents of every width.
        arguments = [arguments[0], Int(arguments[1]).resized(64).value]
    if isinstance(first, ir.FloatType) and first.width < 32 and name not in ("isinf", "isnormal"):
        formula = partial(_through_f32, name, formula)
    return current_library().call(name, formula, arguments)


def _through_f32(name: str, formula: Formula, *arguments: Scalar) -> tuple[Float, ...]:
    widened = [x.converted(ir.F32Type.get()) if isinstance(x, Float) else x for x in arguments]
    results = current_library().call(name, formula, [x.value for x in widened])
    return tuple(Float(result).converted(arguments[0].type) for result in results)
