"""Import keeps what the source says of rounding, and takes no shortcut that changes a value."""

import re

import numpy as np
import pytest
from compiled import Compiled, assert_close, imported
from ml_dtypes import float8_e4m3fn

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.formats.options import Options


def function(body, result, **arguments):
    listed = ", ".join(f"%{name}: {type_}" for name, type_ in arguments.items())
    return f"func.func @main({listed}) -> {result} {{\n{body}\nreturn %r : {result}\n}}"


def narrowings(text):
    return re.findall(r"arith\.truncf %\w+ (\w*) ?: (\w+) to (\w+)", text)


@pytest.mark.parametrize("mode", ["toward_zero", "upward", "downward", "to_nearest_away"])
def test_a_rounding_mode_reaches_the_dispatch(mode):
    body = f"%r = arith.truncf %x {mode} : tensor<9xf32> to tensor<9xbf16>"
    assert narrowings(imported(function(body, "tensor<9xbf16>", x="tensor<9xf32>"))) == [
        (mode, "f32", "bf16")
    ]


def test_rounding_to_nearest_even_is_the_plain_op():
    body = "%r = arith.truncf %x to_nearest_even : f32 to f16"
    assert narrowings(imported(function(body, "f16", x="f32"))) == [("", "f32", "f16")]


def test_a_directed_rounding_is_not_contracted_away():
    body = """%h = arith.truncf %x upward fastmath<fast> : f32 to f16
              %r = arith.extf %h fastmath<fast> : f16 to f32"""
    assert narrowings(imported(function(body, "f32", x="f32"))) == [("upward", "f32", "f16")]


def test_a_padded_product_keeps_the_mode_of_its_rounding():
    body = """%p = linalg.matmul ins(%a, %b : tensor<513x513xf16>, tensor<513x513xf16>)
                  outs(%c : tensor<513x513xf32>) -> tensor<513x513xf32>
              %r = arith.truncf %p downward : tensor<513x513xf32> to tensor<513x513xf16>"""
    start = "%c = arith.constant dense<0.0> : tensor<513x513xf32>\n"
    half = "tensor<513x513xf16>"
    assert narrowings(imported(function(start + body, half, a=half, b=half))) == [("downward", "f32", "f16")]


def test_demotion_keeps_the_mode():
    source = function("%r = arith.truncf %x upward : f64 to f16", "f16", x="f64").encode()
    files = compile_in_process(source, "sm_90", Options(demote_f64_to_f32=True), until="import")
    assert narrowings(files["0-import.mlir"].decode())[-1] == ("upward", "f32", "f16")


@pytest.mark.parametrize(
    ("flags", "kept"), [("contract", 2), ("fast", 2), ("nnan,contract", 2), ("nnan,ninf", 0), ("none", 0)]
)
def test_of_the_fast_math_flags_only_contract_is_kept(flags, kept):
    row = "tensor<9xf32>"
    body = f"""%p = arith.mulf %x, %y fastmath<{flags}> : {row}
               %r = arith.addf %p, %y fastmath<{flags}> : {row}"""
    assert re.findall(r"fastmath<(.*?)>", imported(function(body, row, x=row, y=row))) == ["contract"] * kept


def test_an_integer_may_be_rounded_twice():
    body = """%f = arith.sitofp %i : tensor<4xi32> to tensor<4xf32>
              %r = arith.truncf %f : tensor<4xf32> to tensor<4xf8E4M3FN>"""
    numbers = np.array([0, -3, 17, 300], np.int32)
    (got,) = Compiled(function(body, "tensor<4xf8E4M3FN>", i="tensor<4xi32>"), "cpu")(numbers)
    np.testing.assert_array_equal(got, numbers.astype(np.float32).astype(float8_e4m3fn))


@pytest.mark.parametrize(
    ("first", "second", "reference"),
    [
        ("complex.sub %a, %b", "complex.add %t, %b", lambda a, b: (a - b) + b),
        ("complex.add %a, %b", "complex.sub %t, %b", lambda a, b: (a + b) - b),
        ("complex.exp %a", "complex.log %t", lambda a, _: np.log(np.exp(a))),
    ],
)
def test_complex_ops_do_not_cancel(first, second, reference):
    number = "complex<f32>"
    body = f"%t = {first} : {number}\n%r = {second} : {number}"
    a, b = np.complex64(1 + 5j), np.complex64(1e20 + 2j)
    (got,) = Compiled(function(body, number, a=number, b=number), "cpu")(a, b)
    for part in (np.real, np.imag):
        assert_close(np.asarray(part(got)), part(reference(a, b)))
