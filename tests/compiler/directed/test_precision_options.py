"""Demotion and fast math: what they compute, and how `verify` judges it."""

import json

import numpy as np
import pytest
from compiled import Compiled, assert_identical, random
from directed import Built
from programs import Function
from schedules import product

TO_F32, TO_F16 = {"demote_f64_to_f32": True}, {"demote_f32_to_f16": True}


def softmax(element):
    type_ = f"tensor<4x200x{element}>"
    return f"""func.func @main(%x: {type_}) -> {type_} {{
      %y = linalg.softmax dimension(1) ins(%x : {type_}) outs(%x : {type_}) -> {type_}
      return %y : {type_}
    }}"""


def each_element(body, element, result=None):
    f = Function()
    x = f.argument((300,), element)
    return f.returning(
        f.generic("a->a", [x], f"{body} linalg.yield %y : {result or element}", (0, result or element))
    )


def without_its_record(built):
    """As if the compiler had been as rough without being asked."""
    plan = json.loads(built.files["launch.json"])
    for each in (*plan["functions"], *plan["dispatches"]):
        each.pop("demoted", None), each.pop("fast_math", None)
    built.files["launch.json"] = json.dumps(plan).encode()
    return built


@pytest.mark.parametrize(
    ("element", "options", "narrow"),
    [
        ("f64", TO_F32, np.float32),
        ("f32", TO_F16, np.float16),
        ("f64", TO_F32 | TO_F16, np.float16),
        ("f64", TO_F16, np.float64),
        ("f32", TO_F32, np.float32),
    ],
)
def test_the_types_outside_stay_and_those_inside_narrow(element, options, narrow):
    source = each_element(f"%c = arith.constant 0.1 : {element} %y = arith.mulf %x0, %c : {element}", element)
    x = random((300,), element)
    (y,) = Compiled(source, "sm_90", **options)(x)
    assert_identical(y, (x.astype(narrow) * narrow(0.1)).astype(x.dtype))


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (softmax("f64"), TO_F32),
        (softmax("f32"), TO_F16 | {"fast_math": True}),
        (product(32, 32, 64, "f64", "tanh"), TO_F32),
        (each_element("%y = arith.negf %x0 : f32", "f32"), TO_F16),
        (each_element("%y = arith.bitcast %x0 : f32 to i32", "f32", "i32"), TO_F16),
        (each_element("%y = math.tanh %x0 : f32", "f32"), {"fast_math": True}),
    ],
    ids=["softmax f64", "softmax f32", "product", "copy", "bits", "fast"],
)
def test_tolerances_follow_the_option_and_nothing_else(source, options):
    built = Built(source, **options).verified()
    assert "should be" in str(without_its_record(built).verdict())


def test_casts_and_tables_around_a_demoted_type():
    source = """func.func @main(%x: tensor<4xbf16>, %s: f32) -> (tensor<4xbf16>, tensor<4xf64>, f32) {
      %table = arith.constant dense<[0.1, 1.0e-9, 3.3, 1.0e9]> : tensor<4xf32>
      %wide = arith.extf %x : tensor<4xbf16> to tensor<4xf32>
      %sum = arith.addf %wide, %table : tensor<4xf32>
      %narrow = arith.truncf %sum : tensor<4xf32> to tensor<4xbf16>
      %wider = arith.extf %sum : tensor<4xf32> to tensor<4xf64>
      return %narrow, %wider, %s : tensor<4xbf16>, tensor<4xf64>, f32
    }"""
    x = random((4,), "bf16")
    Built(source, **TO_F16).verified([x, np.float32(0.1)])
    _, wider, scalar = Compiled(source, "gfx942", **TO_F16)(x, np.float32(0.1))
    assert_identical(wider, (x.astype(np.float16) + np.float16([0.1, 0, 3.3, np.inf])).astype(np.float64))
    assert scalar == np.float16(0.1)


def test_a_demoted_product_runs_on_the_matrix_units_and_a_wrong_one_still_fails():
    built = Built(product(32, 32, 64), "sm_80", **TO_F16).verified()
    assert built.dispatches[0]["pipeline"] == "matmul_mma_sync"
    assert built.verdict(coverage="sampled")
    built.files["source.mlir"] = product(32, 32, 64, then="abs").encode()
    assert not built.verdict()


@pytest.mark.parametrize("options", [TO_F32, {"fast_math": True}], ids=str)
def test_an_option_that_finds_nothing_to_change_leaves_no_record(options):
    source = each_element("%y = math.erf %x0 : f32", "f32")
    assert Built(source, **options).files == Built(source).files


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_fast_math_is_shorter(target):
    f = Function()
    x = f.argument((256,), "f32")
    names = ("exp", "exp2", "log", "log2", "log10", "tanh", "sqrt", "rsqrt")
    source = f.returning(
        f.apply("arith.divf", x, f.apply("math.absf", x)), *(f.apply(f"math.{n}", x) for n in names)
    )
    fast, exact = Built(source, target, fast_math=True).verified(), Built(source, target)
    assert len(fast.files["kernel.ll"]) < len(exact.files["kernel.ll"]) / 2
