"""Weights that a product unpacks or picks for itself, so that they never reach memory in full."""

import ml_dtypes
import numpy as np
import pytest
from compiled import DTYPES, Compiled, whole_numbers
from programs import Function

from gpucodegen.errors import CompileError, UserError
from gpucodegen.verify.api import verify_source

MICROSCALED = {"f4E2M1FN": ml_dtypes.float4_e2m1fn, "f8E8M0FNU": ml_dtypes.float8_e8m0fnu}
GROUP = 32


def scaled(f, weights, scales):
    grouped = f.apply("arith.mulf", f.expand(weights, 1, GROUP), scales, subscripts="abc,ab->abc")
    return f.collapse(grouped, 1)


def packed_product(m, n, k):
    """Two weights of 4 bits to a byte, the first in its low half, with a zero point of 8."""
    f = Function()
    x, codes, scales = (
        f.argument((m, k), "f16"),
        f.argument((n, k // 2, 1), "i8"),
        f.argument((n, k // GROUP), "f16"),
    )
    halves = [
        f.apply(op, codes, f.full(codes.shape, "i8", by))
        for op, by in (("arith.andi", 15), ("arith.shrui", 4))
    ]
    unsigned = f.apply("arith.uitofp", f.collapse(f.concat(halves, 2), 1), to="f16")
    weights = scaled(f, f.apply("arith.subf", unsigned, f.full((n, k), "f16", 8)), scales)
    return f.returning(f.contract("mk,nk->mn", x, weights, (0, "f32")))


def microscaled_product(m, n, k):
    f = Function()
    x = f.argument((m, k), "bf16")
    codes, scales = f.argument((n, k), "f4E2M1FN"), f.argument((n, k // GROUP), "f8E8M0FNU")
    weights = scaled(f, *(f.apply("arith.extf", each, to="bf16") for each in (codes, scales)))
    return f.returning(f.contract("mk,nk->mn", x, weights, (0, "f32")))


def temporary_bytes(kernel):
    return sum(each["bytes"] for each in kernel.plan["functions"][0]["temporaries"])


@pytest.mark.parametrize(
    "target",
    ["sm_90", "gfx942", *(pytest.param(each, marks=pytest.mark.long) for each in ("sm_80", "gfx1100"))],
)
@pytest.mark.parametrize(
    ("m", "k"),
    [
        (1, 256),
        (16, 256),
        *(pytest.param(*each, marks=pytest.mark.long) for each in ((5, 2080), (50, 96), (200, 160))),
    ],
)
def test_packed_weights_are_unpacked_on_their_way_in(target, m, k):
    x, scales = whole_numbers((m, k), "f16"), whole_numbers((40, k // GROUP), "f16")
    codes = np.random.default_rng(0).integers(0, 256, (40, k // 2, 1), np.uint8)
    weights = (np.concatenate([codes & 15, codes >> 4], 2).reshape(40, k) - 8.0) * scales.repeat(GROUP, 1)
    kernel = Compiled(packed_product(m, 40, k), target)
    np.testing.assert_array_equal(*kernel(x, codes, scales), x @ weights.T)
    assert temporary_bytes(kernel) < codes.nbytes


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_90", "gfx942", "gfx1100"])
def test_one_row_of_many_columns_is_streamed_to_the_matrix_units(target):
    assert b"sliced_k" in Compiled(packed_product(1, 1024, 256), target).files["1-configure.mlir"]
    assert verify_source(packed_product(1, 1024, 256), target)


@pytest.mark.long
def test_weights_that_cannot_be_streamed_keep_their_split():
    f = Function()
    x, codes = f.argument((16, 8192), "f32"), f.argument((1024, 8192), "i8")
    source = f.returning(f.contract("mk,nk->mn", x, f.apply("arith.sitofp", codes, to="f32"), (0, "f32")))
    assert Compiled(source, "sm_90").dispatches[-1]["name"].endswith("combine")


@pytest.mark.parametrize("source", [packed_product, microscaled_product])
def test_a_layer_of_16_rows_loads_its_weights_in_words_and_does_not_spill(source):
    kernel = Compiled(source(16, 4096, 4096), "sm_90")
    assert temporary_bytes(kernel) == 0 and len(kernel.dispatches) == 1
    assert not any(each["spill_bytes"] for each in kernel.dispatches)
    byte_loads = kernel.assembly.count("ld.global.nc.b8")  # Of scales alone.
    assert byte_loads <= kernel.assembly.count("ld.global.nc") / 2


@pytest.mark.long
def test_a_product_of_many_rows_unpacks_its_weights_too_unless_told_not_to():
    source = packed_product(1024, 1024, 1024)
    kernel = Compiled(source, "sm_90")
    assert kernel.pipelines == ["matmul_wgmma"] and temporary_bytes(kernel) == 0
    assert temporary_bytes(Compiled(source, "sm_90", fuse_dequantization=False)) == 2 * 1024 * 1024


FIELDS = {
    "signed bytes": (lambda f, c: ("sitofp", c), lambda c: c),
    "unsigned bytes": (lambda f, c: ("uitofp", c), lambda c: c.view(np.uint8)),
    "signed nibbles": (lambda f, c: ("sitofp", f.apply("arith.trunci", c, to="i4")), lambda c: c << 4 >> 4),
    "high nibbles": (lambda f, c: ("sitofp", with_number(f, "shrsi", c, 4)), lambda c: c >> 4),
    "with copies of the sign": (
        lambda f, c: ("uitofp", with_number(f, "shrsi", c, 3)),
        lambda c: (c >> 3).view(np.uint8),
    ),
    "a wide mask of those": (
        lambda f, c: ("sitofp", with_number(f, "andi", with_number(f, "shrsi", c, 6), 15)),
        lambda c: c >> 6 & 15,
    ),
    "two bits": (
        lambda f, c: ("uitofp", with_number(f, "andi", with_number(f, "shrui", c, 2), 3)),
        lambda c: c >> 2 & 3,
    ),
}


def with_number(f, op, codes, number):
    return f.apply(f"arith.{op}", codes, f.full(codes.shape, "i8", number))


@pytest.mark.long
@pytest.mark.parametrize(("element", "target"), [("bf16", "sm_90"), ("f16", "gfx942")])
@pytest.mark.parametrize("field", FIELDS)
def test_every_byte_is_converted_exactly(field, element, target):
    f, (taken, expected) = Function(), FIELDS[field]
    x, codes = f.argument((16, 16), element), f.argument((16, 16), "i8")
    conversion, integers = taken(f, codes)
    weights = f.apply(f"arith.{conversion}", integers, to=element)
    kernel = Compiled(f.returning(f.contract("mk,nk->mn", x, weights, (0, "f32"))), target)
    every = np.arange(256).astype(np.int8).reshape(16, 16)
    kernel.check([np.eye(16, dtype=DTYPES[element]), every], expected(every).T.astype(np.float32), exact=True)


def test_nibbles_need_no_conversion_instruction():
    assert "cvt.rn.f16" not in Compiled(packed_product(16, 64, 256), "sm_90").assembly


@pytest.mark.parametrize("target", ["sm_90", "gfx942", "cpu"])
@pytest.mark.parametrize("name", MICROSCALED)
def test_every_code_of_mxfp4_is_extended_exactly(name, target):
    f, codes = (
        Function(),
        np.arange(16 if name == "f4E2M1FN" else 256, dtype=np.uint8).view(MICROSCALED[name]),
    )
    x = f.argument(codes.shape, name)
    kernel = Compiled(f.returning(*(f.apply("arith.extf", x, to=each) for each in ("f32", "bf16"))), target)
    kernel.check(
        [codes], codes.astype(np.float32), codes.astype(np.float32).astype(ml_dtypes.bfloat16), exact=True
    )
    assert kernel.plan["functions"][0]["arguments"][0]["type"] == name


def test_mxfp4_may_be_a_constant_or_bits_and_may_be_moved():
    source = """func.func @main(%bits: tensor<4xi4>) -> (tensor<4xf32>, tensor<4xf32>, tensor<2xf4E2M1FN>) {
      %scales = arith.constant dense<[0.5, 1.0, 2.0, 64.0]> : tensor<4xf8E8M0FNU>
      %codes = arith.bitcast %bits : tensor<4xi4> to tensor<4xf4E2M1FN>
      %a = arith.extf %scales : tensor<4xf8E8M0FNU> to tensor<4xf32>
      %b = arith.extf %codes : tensor<4xf4E2M1FN> to tensor<4xf32>
      %c = tensor.extract_slice %codes[2] [2] [1] : tensor<4xf4E2M1FN> to tensor<2xf4E2M1FN>
      return %a, %b, %c : tensor<4xf32>, tensor<4xf32>, tensor<2xf4E2M1FN>
    }"""
    results = Compiled(source, "sm_80")(np.array([1, 7, -1, -6], np.int8))
    assert [each.astype(float).tolist() for each in results] == [[0.5, 1, 2, 64], [0.5, 6, -6, -1], [-6, -1]]
    assert verify_source(source, "sm_80")


def test_an_mxfp4_product_is_one_dispatch_that_verify_passes():
    assert len(Compiled(microscaled_product(16, 48, 128), "sm_90").dispatches) == 1
    assert verify_source(microscaled_product(16, 48, 128), "sm_90", on="binary")


def test_rounding_to_mxfp4_is_refused_at_its_op():
    source = """func.func @main(%x: tensor<4xf32>) -> tensor<4xf4E2M1FN> {
      %y = arith.truncf %x : tensor<4xf32> to tensor<4xf4E2M1FN>
      return %y : tensor<4xf4E2M1FN>
    }"""
    with pytest.raises(CompileError, match=r"arith\.truncf is not supported on f4E2M1FN") as caught:
        Compiled(source, "sm_90")
    assert caught.value.where[0] == 2


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_each_block_of_tokens_reads_its_experts_weights_where_they_lie(target):
    f, arrays = Function(), [whole_numbers(shape, "f16") for shape in ((4, 24, 64), (3, 64, 48))]
    (x, weights), experts = [f.argument(each.shape, "f16") for each in arrays], f.argument((4,), "i32")
    body = f"""%e = arith.index_cast %x0 : i32 to index
        %k = linalg.index 1 : index
        %n = linalg.index 2 : index
        %w = tensor.extract {weights}[%e, %k, %n] : {weights.type}
        linalg.yield %w : f16"""
    picked = f.generic("a->abc", [experts], body, f.full((4, 64, 48), "f16", 0))
    kernel, chosen = (
        Compiled(f.returning(f.contract("bmk,bkn->bmn", x, picked, (0, "f32"))), target),
        [2, 0, 2, 1],
    )
    kernel.check([*arrays, np.array(chosen, np.int32)], arrays[0].astype(np.float32) @ arrays[1][chosen])
    assert temporary_bytes(kernel) < 1024
    with pytest.raises(UserError, match="outside its tensor"):
        kernel(*arrays, np.array([0, 3, 0, 0], np.int32))
