"""Each op rounds as the source says: only sums of products fuse, and `truncf` follows its mode."""

import re

import numpy as np
import pytest
from commands import ROOT
from compiled import Compiled, assert_close, random
from programs import Function
from truncations import CASTS, check_truncations

TARGETS = ("sm_90", "gfx942", "cpu")
FMA = r"fma\.rn\.f32|v_(pk_)?fmac?_f32"


def elementwise(body, count, element="f32"):
    f = Function()
    arguments = [f.argument([200], element) for _ in range(count)]
    return f.returning(f.generic(",".join("i" * count) + "->i", arguments, body, (0, element)))


def product_and_sum(flags="", then="linalg.yield %y : f32"):
    return elementwise(
        f"%p = arith.mulf %x0, %x1 {flags} : f32\n%y = arith.addf %p, %x2 {flags} : f32\n{then}", 3
    )


@pytest.mark.parametrize("target", TARGETS)
def test_a_product_is_rounded_before_a_plain_sum(target):
    a, b, c = (random((200,), "f32", seed) for seed in range(3))
    kernel = Compiled(product_and_sum(), target).check([a, b, c], a * b + c, exact=True)
    assert not re.search(f"{FMA}|fmadd|fmla", kernel.assembly)


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_the_source_may_allow_an_fma_and_the_option_forbid_it(target):
    source = product_and_sum("fastmath<contract>")
    assert re.search(FMA, Compiled(source, target).assembly)
    assert not re.search(FMA, Compiled(source, target, fuse_multiply_add=False).assembly)


def test_a_product_with_a_second_reader_is_rounded_for_both():
    source = product_and_sum("fastmath<fast>", "%z = arith.maximumf %p, %y : f32\nlinalg.yield %z : f32")
    assert not re.search(FMA, Compiled(source, "sm_90").assembly)


@pytest.mark.parametrize("is_also_a_result", [False, True])
def test_a_sum_of_products_fuses_unless_they_are_read_elsewhere(is_also_a_result):
    f = Function()
    products = f.apply("arith.mulf", f.argument([300, 1024], "f32"), f.argument([300, 1024], "f32"))
    source = f.returning(f.reduce("arith.addf", products, [1], 0), *[products] * is_also_a_result)
    assert bool(re.search(FMA, Compiled(source, "sm_90").assembly)) != is_also_a_result


def test_a_scheduled_product_fuses_too():
    source, schedule = (ROOT / f"examples/scheduled_matmul{end}.mlir" for end in ("", ".schedule"))
    assert re.search(FMA, Compiled(source.read_text() + schedule.read_text(), "sm_90").assembly)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("width", [100, 70_000])
def test_a_scaled_softmax_of_masked_rows(target, width):
    f = Function()
    body = f"%y = arith.mulf %x0, {f.constant(0.3, 'f32')} : f32\nlinalg.yield %y : f32"
    scores = f.generic("ij->ij", [f.argument([3, width], "f32")], body, (0, "f32"))
    greatest = f.reduce("arith.maximumf", scores, [1], -np.inf)
    powers = f.apply("math.exp", f.apply("arith.subf", scores, greatest, subscripts="ij,i->ij"))
    x = np.repeat(np.float32([[-1e9], [np.finfo(np.float32).min], [-12345.678]]), width, 1)
    assert_close(Compiled(f.returning(powers), target)(x)[0], np.ones_like(x))


@pytest.mark.long
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("wide", "narrow"), CASTS)
def test_rounding_modes(target, wide, narrow):
    check_truncations(lambda source: Compiled(source, target), wide, narrow)


@pytest.mark.parametrize("target", TARGETS)
def test_a_huge_bias_is_added_after_the_whole_product(target):
    """-1e9 is a multiple of 64, so it absorbs each term of 4, but not their sum."""
    source = """func.func @main(%a: tensor<32x16xf32>, %b: tensor<16x32xf32>, %bias: tensor<32x32xf32>)
        -> tensor<32x32xf32> {
      %zeros = arith.constant dense<0.0> : tensor<32x32xf32>
      %p = linalg.matmul ins(%a, %b : tensor<32x16xf32>, tensor<16x32xf32>) outs(%zeros : tensor<32x32xf32>)
        -> tensor<32x32xf32>
      %r = arith.addf %p, %bias : tensor<32x32xf32>
      return %r : tensor<32x32xf32>
    }"""
    twos, bias = np.full((32, 16), 2, np.float32), np.full((32, 32), -1e9, np.float32)
    Compiled(source, target).check([twos, twos.T.copy(), bias], bias + 64, exact=True)
