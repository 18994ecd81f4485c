"""The reference rounds as the source is written, judges masked rows, and knows what is out of range."""

import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from compiled import FLOATS
from verified_sources import GATHER, accepts, build, mapped, normal, verdict_on

from gpucodegen.errors import UserError
from gpucodegen.verify.comparison import Mismatch, Output, compare
from gpucodegen.verify.inputs import Parameter, draws, fairest
from gpucodegen.verify.reference.function import Reference
from gpucodegen.verify.verdict import Check


@pytest.mark.parametrize("type_", ["f32", "f64"])
def test_a_product_fuses_with_a_sum_only_if_the_source_allows_it(type_):
    def source(flags):
        body = f"%p = arith.mulf %x0, %x0 {flags} : {type_}\n %y = arith.subf %p, %x1 {flags} : {type_}"
        return mapped(body, type_, type_, result=type_)

    x = 1 + np.arange(1, 501, dtype=FLOATS[type_]) * np.finfo(FLOATS[type_]).eps
    inputs, fused = [x, x * x], (x - 1) ** 2  # What the rounding of the square drops.
    assert accepts(source(""), inputs, np.zeros_like(x), type_)
    assert not accepts(source(""), inputs, fused, type_)
    assert accepts(source("fastmath<contract>"), inputs, fused, type_)


def test_a_product_of_many_may_be_taken_in_any_order():
    source = """func.func @main(%x: tensor<50x40xf32>) -> tensor<50xf32> {
      %ones = arith.constant dense<1.0> : tensor<50xf32>
      %r = linalg.reduce { arith.mulf } ins(%x : tensor<50x40xf32>) outs(%ones : tensor<50xf32>)
          dimensions = [1]
      return %r : tensor<50xf32>
    }"""
    x = 1 + normal(50, 40) / 8
    assert accepts(source, [x], np.cumprod(x[:, ::-1], axis=1)[:, -1])


def masked_softmax(type_, scaling):
    rows = f"tensor<6x40x{type_}>"
    return f"""func.func @main(%x: {rows}, %mask: {rows}) -> {rows} {{
      %c = arith.constant dense<0.3> : {rows}
      %scores = math.tanh %x : {rows}
      %masked = arith.addf %scores, %mask : {rows}
      %scaled = arith.{scaling} %masked, %c : {rows}
      %r = linalg.softmax dimension(1) ins(%scaled : {rows}) outs(%c : {rows}) -> {rows}
      return %r : {rows}
    }}"""


@pytest.mark.parametrize(
    ("type_", "mask", "scaling"),
    [
        *((type_, "least", "mulf") for type_ in FLOATS),
        ("f32", -1e9, "mulf"),
        ("f32", -1e9, "divf"),
        ("bf16", -1e9, "mulf"),
    ],
)
def test_a_row_that_a_huge_mask_covers_is_judged(type_, mask, scaling):
    dtype, source = FLOATS[type_], masked_softmax(type_, scaling)
    x = normal(6, 40, dtype=dtype)
    inputs = [x, np.full_like(x, ml_dtypes.finfo(dtype).min if mask == "least" else mask)]
    powers = np.exp(np.tanh(x.astype(np.float64)) * 3)
    assert accepts(source, inputs, np.full_like(x, 1 / 40), type_)
    assert not accepts(source, inputs, (powers / powers.sum(1, keepdims=True)).astype(dtype), type_)
    assert not accepts(source, inputs, np.full_like(x, 1e-6), type_)


def attention(mask):
    scores, rows = "tensor<64x64xf32>", "tensor<64x16xf32>"
    return f"""func.func @main(%q: {rows}, %k: tensor<16x64xf32>, %v: {rows}) -> {rows} {{
      %zeros = arith.constant dense<0.0> : {scores}
      %start = arith.constant dense<0.0> : {rows}
      %s = linalg.matmul ins(%q, %k : {rows}, tensor<16x64xf32>) outs(%zeros : {scores}) -> {scores}
      %m = linalg.map ins(%s : {scores}) outs(%zeros : {scores}) (%x: f32, %old: f32) {{
        %i = linalg.index 0 : index
        %j = linalg.index 1 : index
        %is_past = arith.cmpi sle, %j, %i : index
        %low = arith.constant {mask} : f32
        %hidden = arith.addf %x, %low : f32
        %y = arith.select %is_past, %x, {"%hidden" if mask.startswith("-") else "%low"} : f32
        linalg.yield %y : f32
      }}
      %p = linalg.softmax dimension(1) ins(%m : {scores}) outs(%zeros : {scores}) -> {scores}
      %r = linalg.matmul ins(%p, %v : {scores}, {rows}) outs(%start : {rows}) -> {rows}
      return %r : {rows}
    }}"""


@pytest.mark.long
@pytest.mark.parametrize(("mask", "last_key"), [("-1.0e4", 2e3), ("-1.0e9", np.nan)])
def test_a_finite_mask_is_not_minus_infinity(tmp_path, mask, last_key):
    q, k, v = abs(normal(64, 16)), normal(16, 64), normal(64, 16)
    k[:, -1] = last_key
    assert verdict_on(build(tmp_path / "right", attention(mask), "gfx942"), [q, k, v])
    wrong = build(tmp_path / "wrong", attention("0xFF800000"), "gfx942", claimed=attention(mask))
    assert not verdict_on(wrong, [q, k, v])


@pytest.mark.long
def test_scores_whose_own_rounding_is_far_over_one_are_left_open(tmp_path):
    q, k, v = abs(normal(64, 16)), normal(16, 64), normal(64, 16)
    k[:, -1] = 3e9
    verdict = verdict_on(build(tmp_path, attention("-1.0e9"), "gfx942"), [q, k, v])
    assert verdict.outcome == "passed weakly" and "rounding leaves 1,024 open" in str(verdict)


def test_a_verdict_counts_the_elements_that_rounding_leaves_open():
    check, expected = Check("whole", "main"), np.array([1, 1, 1, 1 + 9j])
    compare(check, Output("out0", "out0", "f32", (4,)), range(4), np.ones(4, np.float32), lambda _: expected)
    assert "rounding leaves 1 open" in str(check)


@pytest.mark.parametrize(
    ("type_", "mode"),
    [("f16", "downward"), ("f16", "toward_zero"), ("bf16", "upward"), ("bf16", "to_nearest_away")],
)
def test_a_narrowing_follows_its_rounding_mode(type_, mode):
    every = np.arange(2**16, dtype=np.uint16).view(FLOATS[type_]).astype(np.float32)
    every = np.unique(every[~np.isnan(every)]).astype(np.float64)
    ends = [3.4e38, 1e-42, 65505, 1 + 2**-8, 1 + 2**-11, 2, np.inf]
    x = np.concatenate([normal(486), ends, np.negative(ends)]).astype(np.float32)
    below, above = every[np.searchsorted(every, x, "right") - 1], every[np.searchsorted(every, x)]
    inward, outward = np.where(x > 0, below, above), np.where(x > 0, above, below)
    with np.errstate(invalid="ignore"):
        is_inward = abs(x - inward) < abs(outward.clip(-(2.0**128), 2.0**128) - x)
    modes = {"downward": below, "upward": above, "toward_zero": inward}
    source = mapped(f"%y = arith.truncf %x0 {mode} : f32 to {type_}", "f32", result=type_)
    (result,) = Reference(source, "main", [x.shape]).evaluate([x]).results
    np.testing.assert_array_equal(result, modes.get(mode, np.where(is_inward, inward, outward)))


def test_a_value_whose_error_reaches_past_the_edge_of_underflow_may_round_either_way():
    body = """%e = math.exp %x0 : f32
        %n = arith.truncf %e : f32 to f16
        %w = arith.extf %n : f16 to f32
        %p = arith.mulf %w, %x1 : f32
        %y = arith.truncf %p : f32 to f16"""
    source = mapped(body, "f32", "f32", result="f16")
    least, zeros = np.full(500, 2.0**-24, np.float16), np.zeros(500, np.float16)
    for share, may_round_up in ((0.9999, True), (0.9, False)):
        inputs = [np.ones(500, np.float32), np.full(500, share * 2.0**-25 / np.e, np.float32)]
        assert accepts(source, inputs, zeros, "f16")
        assert accepts(source, inputs, least, "f16") == may_round_up


def test_two_narrowings_are_not_merged():
    source = mapped(
        "%s = arith.truncf %x0 : f64 to f32\n %y = arith.truncf %s : f32 to f16", "f64", result="f16"
    )
    assert accepts(source, [np.full(500, 1 + 2**-11 + 2**-40)], np.ones(500, np.float16), "f16")


MASKED_GATHER = GATHER.replace(
    "linalg.yield %y",
    """%seven = arith.constant 7 : index
    %is_inside = arith.cmpi ult, %index, %seven : index
    %other = arith.constant 0.0 : f32
    %z = arith.select %is_inside, %y, %other : f32
    linalg.yield %z""",
)
SLICES = """func.func @main(%x: tensor<9xf32>, %from: index, %to: index) -> tensor<9xf32> {
  %part = tensor.extract_slice %x[%from] [3] [2] : tensor<9xf32> to tensor<3xf32>
  %r = tensor.insert_slice %part into %x[%to] [3] [1] : tensor<3xf32> into tensor<9xf32>
  return %r : tensor<9xf32>
}"""
STRAY = [np.arange(-1, 299), np.arange(1, 8, dtype=np.float32)]


def test_a_stray_gather_is_a_problem_unless_it_is_masked_off():
    problems = [
        Reference(each, "main", [(300,), (7,)]).evaluate(STRAY).problems for each in (GATHER, MASKED_GATHER)
    ]
    assert problems == [["a gather is out of range"], []]


def test_a_slice_out_of_range_is_a_problem_and_drawn_offsets_stay_inside():
    reference = Reference(SLICES, "main", [(9,), (), ()])
    for offsets, fits in {
        (4, 6): True,
        (5, 0): False,
        (0, 7): False,
        (-1, 0): False,
        (0, 2**40): False,
    }.items():
        problems = reference.evaluate([normal(9), *map(np.array, offsets)]).problems
        assert problems == ([] if fits else ["a slice is out of range"])
    parameters = [Parameter("x", "f32", (9,)), Parameter("from", "index", ()), Parameter("to", "index", ())]
    drawn = [fairest(draws(reference, parameters, seed, {})).arrays for seed in range(40)]
    assert [{int(each[place]) for each in drawn} for place in (1, 2)] == [set(range(5)), set(range(7))]


def test_a_kernel_must_fail_an_assertion_where_a_gather_is_out_of_range(tmp_path):
    with pytest.raises(UserError, match="not defined on these inputs: a gather is out of range"):
        verdict_on(build(tmp_path / "right", GATHER, "cpu"), STRAY)
    quiet = verdict_on(build(tmp_path / "quiet", MASKED_GATHER, "cpu", claimed=GATHER), STRAY)
    assert quiet.failures == ["a gather is out of range on these inputs, but no assertion fails"]


def test_a_comparison_needs_less_memory_than_what_it_compares():
    count = 12_000_000
    got, expected = np.ones(count, np.float32), np.ones(count, np.complex128)
    got[[5_000_000, -1]] = 2
    tracemalloc.start()
    with pytest.raises(Mismatch, match=r"out0\[5000000\] is 2, but should be 1; 2 of 12,000,000"):
        compare(
            Check("whole", "main"),
            Output("out0", "out0", "f32", (count,)),
            range(count),
            got,
            lambda _: expected,
        )
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < expected.nbytes
