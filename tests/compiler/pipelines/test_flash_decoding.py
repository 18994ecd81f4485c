"""Attention of a few queries: a group's heads in one tile, and the keys split among workgroups."""

import math
from dataclasses import replace

import numpy as np
import pytest
from attending import AttentionProgram
from commands import ROOT
from compiled import FAMILIES, Compiled, random
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucodegen.formats.options import Options
from gpucodegen.verify.api import verify_source

DECODE = AttentionProgram(queries=1, keys=384, heads=2, group=4)
BY_POSITION = ("ihd", "jhd", "jhe", "ihe")


def launched(kernel):
    steps = kernel.plan["functions"][0]["steps"]
    return [step["dispatch"] for step in steps if step["kind"] == "launch"]


def attended(q, k, v, lengths):
    """In f64, for one query of each head, and with zeros where there are no keys."""
    rows = []
    for head, length in enumerate(np.maximum(lengths, 0)):
        keys, values = (x[head * len(k) // len(q), :length].astype(np.float64) for x in (k, v))
        scores = keys @ q[head, 0].astype(np.float64) / math.sqrt(q.shape[-1])
        weights = np.exp(scores - scores.max(initial=-math.inf))
        rows.append([weights @ values / max(weights.sum(), 1)])
    return np.array(rows)


@pytest.mark.parametrize("target", FAMILIES)
def test_a_groups_heads_share_a_workgroup_for_each_part_of_the_keys(target):
    kernel, arrays = Compiled(DECODE, target), [random(shape, "f16") for shape in DECODE.shapes()]
    kernel.check(arrays, attended(*arrays, [DECODE.keys] * 8))
    assert launched(kernel) == ["main_0_attention", "main_0_combine"]
    assert kernel.dispatches[0]["grid"] == [2 * 3, 1, 1]


@pytest.mark.parametrize("target", ["sm_90", "sm_80", "gfx942"])
def test_each_sequence_ends_at_its_length(target):
    """What lies a step or more past it is never read, so it may be NaN."""
    program = replace(DECODE, heads=7, group=1, mask="length")
    lengths = np.array([0, 1, 128, 130, 384, 2**31 - 1, -(2**31)], np.int32)
    q, k, v = (random(shape, "f16", seed) for seed, shape in enumerate(program.shapes()[:3]))
    for head, length in enumerate(lengths.clip(0, 384)):
        k[head, length:] = v[head, -(-length // 128) * 128 :] = np.nan
    Compiled(program, target).check([q, k, v, lengths], attended(q, k, v, lengths))


def test_parts_of_unequal_lengths_count_by_their_keys_under_a_huge_finite_mask():
    program = replace(DECODE, keys=300, group=1, style="jax", mask="length", filler=-2.3e38)
    q, k, v = (random(shape, "f16") for shape in program.shapes()[:3])
    v += np.linspace(0, 8, 300, dtype=np.float16)[:, None]
    Compiled(program, "sm_80").check([q, k, v, np.zeros(2, np.int32)], v.astype(float).mean(1, keepdims=True))


@pytest.mark.long
def test_on_request_a_finite_mask_ends_at_its_length_and_an_empty_sequence_still_averages():
    program = replace(DECODE, heads=3, group=1, style="jax", mask="length", filler=-2.3e38)
    lengths = np.array([0, 100, 384], np.int32)
    q, k, v = (random(shape, "f16", seed) for seed, shape in enumerate(program.shapes()[:3]))
    v[1, 128:] = np.nan
    want = attended(q, k, v, lengths)
    want[0] = v[0].astype(float).mean(0)
    Compiled(program, "sm_90", end_at_lengths=True).check([q, k, v, lengths], want)
    assert np.isnan(Compiled(program, "sm_90")(q, k, v, lengths)[0][1]).all()


@pytest.mark.long
def test_a_table_of_pages_is_checked_with_no_launch_of_its_own():
    source = (ROOT / "kernels/serving/torch_decode_paged_bf16.mlir").read_text()
    assert launched(Compiled(source, "sm_90")) == ["main_0_attention", "main_0_combine"]


def test_one_build_takes_any_number_of_keys():
    program = replace(DECODE, dynamic="j")
    kernel = Compiled(program, "sm_80")
    for keys in (0, 1, 65, 2100):
        arrays = [random(shape, "f16") for shape in replace(program, keys=keys).shapes()]
        kernel.check(arrays, attended(*arrays, [keys] * 8))


def test_enough_heads_need_no_split():
    kernel = Compiled(replace(DECODE, heads=1024), "sm_80")
    assert launched(kernel) == ["main_0_attention"]
    assert kernel.plan["functions"][0]["temporaries"] == []


@pytest.mark.parametrize(
    ("target", "options"), [("sm_80", {"flash_decoding": False}), ("cpu", {"fuse_attention": True})]
)
def test_a_single_query_stays_apart_on_request_and_on_a_cpu(target, options):
    assert not any("attention" in name for name in launched(Compiled(DECODE, target, **options)))


KINDS = {
    "one head": replace(DECODE, heads=1, group=1, keys=100),
    "many heads of one group": replace(DECODE, heads=1, group=72, keys=520),
    "a few queries": replace(DECODE, queries=3, mask="boolean"),
    "a few queries, by position": replace(DECODE, queries=3, layouts=BY_POSITION, mask="additive", keys=333),
    "an fp8 cache": replace(DECODE, cache_element="f8E4M3FN", element="bf16"),
    "a sink": replace(DECODE, style="jax", sinks=1, sinks_have_values=False),
    "a sink, in prefill": AttentionProgram(style="jax", sinks=1, sinks_have_values=False, mask="causal"),
    "f32": replace(DECODE, element="f32", keys=260),
}


@pytest.mark.parametrize("target", ["sm_90", pytest.param("gfx942", marks=pytest.mark.long)])
@pytest.mark.parametrize(
    "kind", [each if "sink" in each else pytest.param(each, marks=pytest.mark.long) for each in KINDS]
)
def test_each_kind_is_fused_and_right(kind, target):
    assert launched(Compiled(KINDS[kind], target)) in (
        ["main_0_attention"],
        ["main_0_attention", "main_0_combine"],
    )
    assert verify_source(str(KINDS[kind]), target, coverage="whole", on="binary")


def test_a_sink_is_right_on_a_cpu():
    assert verify_source(str(KINDS["a sink, in prefill"]), "cpu", Options(fuse_attention=True))


@st.composite
def programs(draw):
    return AttentionProgram(
        queries=draw(st.sampled_from([1, 1, 2, 5, 20])),
        keys=draw(st.sampled_from([3, 90, 256, 300, 777])),
        head=draw(st.sampled_from([8, 32, 80])),
        columns=draw(st.sampled_from([2, 32, 72])),
        heads=draw(st.integers(1, 3)),
        group=draw(st.sampled_from([1, 2, 5])),
        element=draw(st.sampled_from(["f16", "bf16", "f32"])),
        style=draw(st.sampled_from(["torch", "jax", "plain"])),
        mask=draw(st.sampled_from([None, "additive", "boolean", "length", "causal", "strictly_causal"])),
        filler=draw(st.sampled_from([-math.inf, -1e30])),
        layouts=draw(st.sampled_from([DECODE.layouts, BY_POSITION, ("hdi", "hdj", "hje", "hei")])),
        dynamic=draw(st.sampled_from(["", "", "j", "h", "e"])),
    )


@pytest.mark.long
@settings(max_examples=6)
@given(programs(), st.sampled_from(["sm_90", "sm_80", "gfx942"]))
def test_any_decoding_is_right(program, target):
    assert (verdict := verify_source(str(program), target, on="binary")), verdict
