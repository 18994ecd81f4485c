"""Every op of the math dialect in every type, through the whole compiler and the emulator."""

import ml_dtypes
import numpy as np
import pytest
from compiled import Compiled
from math_harness import DTYPES, op_text, operand_types, result_count
from math_reference import (
    BINARY,
    DOCS,
    UNARY,
    any_floats,
    documented_bounds,
    errors_in_ulp,
    special_values,
    true_result,
)
from mlir.dialects import math
from programs import Function

from gpucodegen.runtime.elements import BYTE_FLOATS

FLOATS = {name: getattr(ml_dtypes, dtype) for name, dtype in BYTE_FLOATS.items()}
FLOATS |= {name: DTYPES[name] for name in ("f16", "bf16", "f32", "f64")}
DIALECT = {each.OPERATION_NAME[5:] for each in vars(math).values() if hasattr(each, "OPERATION_NAME")}
BOUNDS = documented_bounds()

ROUNDED = {"sqrt": np.sqrt, "fma": lambda a, b, c: a * b + c}
EXACT = {
    "absf": np.abs,
    "copysign": np.copysign,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "roundeven": np.rint,
    "round": lambda x: np.copysign(np.floor(abs(x)) + (np.modf(abs(x))[0] >= 0.5), x),
    "clampf": lambda x, low, high: np.maximum(np.minimum(x, high), low),
}
TESTS = {"isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite, "isnormal": None}
APPROXIMATE = UNARY | BINARY | {"sincos": np.cos, "fpowi": np.float_power}  # Of sincos, its last result.
INTEGER = {
    "absi": lambda x, bits: abs(x),
    "ctlz": lambda x, bits: bits - (x % 2**bits).bit_length(),
    "cttz": lambda x, bits: (x & -x).bit_length() - 1 if x else bits,
    "ctpop": lambda x, bits: (x % 2**bits).bit_count(),
    "ipowi": lambda x, bits: x**3,
}
ON_FLOATS = ROUNDED | EXACT | TESTS | APPROXIMATE


def test_no_op_is_left_out_here_or_in_the_manual():
    assert {*ON_FLOATS, *INTEGER} == DIALECT
    assert all(f"`{name}`" in DOCS.read_text() for name in DIALECT)


def applied(names, type, arrays, target):
    """By name, each op's last result on as many of the arrays as it takes. The last array has exponents."""
    f = Function()
    inputs = [f.argument(x.shape, "i32" if x is arrays[-1] and type in FLOATS else type) for x in arrays]
    lines, types = [], ["i1" if name in TESTS else type for name in names]
    for name in names:
        kinds = operand_types(f"math.{name}", type)
        operands = (
            ["%x0", f"%x{len(arrays) - 1}"]
            if name.endswith("powi")
            else [f"%x{n}" for n in range(len(kinds))]
        )
        lines.append(op_text(f"math.{name}", operands, kinds).replace("%r:", f"%{name}:"))
    yielded = ", ".join(f"%{name}#{result_count(f'math.{name}') - 1}" for name in names)
    body = "\n".join([*lines, f"linalg.yield {yielded} : {', '.join(types)}"])
    results = f.generic(",".join("a" * len(inputs)) + "->a", inputs, body, *((0, each) for each in types))
    kernel = Compiled(
        f.returning(*results), target, skip_pipelines=("vectorize",)
    )  # An element for each thread.
    return dict(zip(names, kernel(*arrays), strict=True))


@pytest.mark.long
@pytest.mark.parametrize(("type", "target"), list(zip(FLOATS, ["sm_90", "gfx942"] * 4, strict=True)))
def test_floats(type, target):
    """Every 8-bit value; of the others, a sample of all bit patterns, and the special values."""
    dtype, random = np.dtype(FLOATS[type]), np.random.default_rng(0)
    if dtype.itemsize == 1:
        x = np.tile(np.arange(256, dtype=np.uint8), 4).view(dtype)
    else:
        halves = (np.arange(-40, 40) / 4).astype(dtype)
        x = np.concatenate([any_floats(dtype, 300, random), halves, special_values(dtype)])
        x = np.where(true_result(np.isnan, x), np.array(np.nan, dtype), x)
    arrays = [x, random.permutation(x), random.permutation(x), random.integers(-9, 9, x.size, np.int32)]
    for name, actual in applied(list(ON_FLOATS), type, arrays, target).items():
        operands = [x, arrays[-1]] if name == "fpowi" else arrays[: len(operand_types(f"math.{name}", type))]
        if name in TESTS:
            least = float(ml_dtypes.finfo(dtype).smallest_normal)
            expected = true_result(
                TESTS[name] or (lambda x, least=least: np.isfinite(x) & (abs(x) >= least)), x
            )
            assert np.array_equal(actual, expected), name
            continue
        true = true_result(ON_FLOATS[name], *operands)
        if name in ("clampf", "copysign"):  # The sign of a NaN, or of a tie between zeros, is not promised.
            true = np.where(true_result(np.isnan, operands[1]) | (true == 0) & (actual == 0), actual, true)
        if dtype.itemsize == 1:  # Some have no infinity and no -0, so round as ml_dtypes does.
            with np.errstate(all="ignore"):
                candidates = [
                    (true * (1 + slack)).astype(dtype).astype(float) for slack in (-(2.0**-20), 2.0**-20)
                ]
            is_right = [
                (actual.astype(float) == each) | np.isnan(each) & np.isnan(actual) for each in candidates
            ]
            assert np.any(is_right, 0).all(), name
        else:
            bound = 0 if name in EXACT else BOUNDS.get(name, {}).get(type, 0.501)
            assert errors_in_ulp(actual, true).max() <= bound, name


@pytest.mark.parametrize(("bits", "target"), [(8, "gfx942"), (16, "sm_90"), (32, "gfx942"), (64, "sm_90")])
def test_integers(bits, target):
    numbers = [0, -1, 2 ** (bits - 1) - 1, -(2 ** (bits - 1)) + 1, *(2**n for n in range(bits - 1)), -6, 7]
    x = np.array(numbers, f"i{bits // 8}")
    for name, actual in applied(list(INTEGER), f"i{bits}", [x, np.full_like(x, 3)], target).items():
        assert [int(n) % 2**bits for n in actual] == [INTEGER[name](n, bits) % 2**bits for n in numbers], name
