"""Attention: what is recognised, and that the one dispatch gives what the source gives."""

import json
import math
import re
from dataclasses import replace

import numpy as np
import pytest
from attending import POSITIONS, AttentionProgram
from commands import ROOT
from compiled import FAMILIES, VENDORS, Compiled, all_before, assert_close, count_dispatches, imported, random
from hypothesis import given, settings
from hypothesis import strategies as st

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options
from gpucodegen.formats.tuning import Tuning
from gpucodegen.verify.api import verify_source

LAYOUTS = [("hid", "hjd", "hje", "hie"), ("ihd", "jhd", "jhe", "ihe"), ("hdi", "hdj", "hej", "hei")]
NAME = "main_0_attention"


def arguments(program):
    types = [program.element] * 3 + ["i1" if program.mask == "boolean" else "f32"]
    return [random(shape, types[n], n) for n, shape in enumerate(program.shapes())]


def expected(q, k, v, bias):
    """By NumPy, in f64. A fully masked row is NaN."""
    q, k, v = (x.astype(np.float64) for x in (q, k, v))
    scores = q @ k.swapaxes(-1, -2) / math.sqrt(q.shape[-1]) + bias
    with np.errstate(invalid="ignore"):
        powers = np.exp(scores - scores.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True) @ v


@st.composite
def programs(draw):
    lengths, sizes = st.sampled_from([3, 40, 64, 129, 200]), st.sampled_from([8, 20, 32, 48, 64])
    return AttentionProgram(
        queries=draw(lengths),
        keys=draw(lengths),
        head=draw(sizes),
        columns=draw(sizes),
        heads=draw(st.integers(1, 2)),
        group=draw(st.integers(1, 2)),
        element=draw(st.sampled_from(["f16", "bf16", "f32"])),
        style=draw(st.sampled_from(["torch", "jax"])),
        mask=draw(st.sampled_from([None, "additive", "boolean", *sorted(POSITIONS.keys() - {"nothing"})])),
        filler=draw(st.sampled_from([-math.inf, -1e30])),
        layouts=draw(st.sampled_from(LAYOUTS)),
        dynamic=draw(st.sampled_from(["", "", "ij"])),
    )


@pytest.mark.long
@pytest.mark.parametrize("target", FAMILIES)
@settings(max_examples=3)
@given(program=programs())
def test_any_attention_is_one_dispatch_and_right(target, program):
    assert count_dispatches(program) == 1
    assert verify_source(str(program), target, inputs=arguments(program))


@pytest.mark.parametrize(
    ("target", "instruction"), [("sm_90", "wgmma.mma_async"), ("sm_80", "mma.sync"), ("gfx942", "v_mfma")]
)
def test_causal_grouped_heads_run_on_the_matrix_units(target, instruction):
    program = AttentionProgram(queries=260, keys=260, head=64, columns=64, group=2, mask="causal")
    compiled, (q, k, v) = Compiled(program, target), arguments(program)
    assert compiled.pipelines == ["vector_distribute"]
    assert instruction in compiled.assembly
    compiled.check([q, k, v], expected(q, k, v, np.where(np.tri(260), 0, -np.inf)))


@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize(
    ("style", "filler", "first_row"),
    [
        ("torch", -math.inf, "zeros"),
        ("jax", -math.inf, "NaN"),
        ("jax", -1e30, "mean"),
        ("plain", -1e9, "mean"),
    ],
)
def test_a_fully_masked_row_gives_what_the_source_gives(target, style, filler, first_row):
    program = AttentionProgram(keys=160, style=style, mask="strictly_causal", filler=filler)
    q, k, v = arguments(program)
    (result,) = Compiled(program, target)(q, k, v)
    wanted = {"zeros": 0 * v[0, 0], "NaN": np.nan * v[0, 0], "mean": v[0].astype(np.float64).mean(0)}
    assert_close(result[0, 0], wanted[first_row])
    assert np.isfinite(result[0, 1:]).all()


@pytest.mark.parametrize("target", VENDORS)
def test_tiles_masked_by_minus_infinity_are_never_read(target):
    program = AttentionProgram(queries=128, keys=512, style="jax", mask="causal")
    q, k, v = arguments(program)
    wanted = expected(q, k, v, np.where(np.tri(128, 512), 0, -np.inf))
    v[:, 128:] = np.nan
    Compiled(program, target).check([q, k, v], wanted)


def test_a_finite_mask_by_position_stays_finite_beside_another_mask():
    program = AttentionProgram(style="jax", mask="causal", filler=-1e9, is_also_biased=True)
    q, k, v, bias = arguments(program)
    bias[:], bias[:, :10] = 0, -2e9  # Padding on the left, so the first rows prefer the keys after them.
    wanted = np.where(np.arange(64)[:, None] < 10, np.where(np.tri(64), -np.inf, 0), 0)
    rows = Compiled(program, "gfx942")(q, k, v, bias)[0][0]
    assert_close(rows[:10], expected(0 * q, k, v, wanted)[0, :10])
    assert_close(rows[10:], expected(q, k, v, np.where(np.tri(64), bias, -np.inf))[0, 10:])


@pytest.mark.parametrize(("style", "filler"), [("torch", -math.inf), ("jax", -1e30)])
def test_a_mask_that_hides_every_key(style, filler):
    program = AttentionProgram(queries=8, keys=8, style=style, mask="nothing", filler=filler)
    assert verify_source(str(program), "gfx1100")


def test_no_keys_give_zeros():
    program = AttentionProgram(queries=8, keys=0, style="jax", dynamic="j")
    Compiled(program, "gfx942").check(arguments(program), np.zeros((1, 8, 32)))


@pytest.mark.parametrize("changes", [{"value_element": "f32"}, {"sinks": 3}])
def test_wider_values_and_padded_scores(changes):
    assert verify_source(str(AttentionProgram(queries=20, keys=24, style="jax", **changes)), "sm_90")


@pytest.mark.parametrize("target", VENDORS)
def test_nan_and_infinite_scores_spoil_their_own_rows_only(target):
    program = AttentionProgram(keys=200, mask="additive")
    q, k, v, bias = arguments(program)
    bias[1, 150], bias[2, 3], bias[3, :130], bias[4] = np.nan, np.inf, -np.inf, bias[4] + 1000
    Compiled(program, target).check([q, k, v, bias], expected(q, k, v, bias))


@pytest.mark.long
@pytest.mark.parametrize("target", VENDORS)
@pytest.mark.parametrize("changes", [{"head": 300, "columns": 280}, {"head": 70, "dynamic": "ijde"}])
def test_a_head_that_no_tile_covers(target, changes):
    program = AttentionProgram(queries=20, keys=40, style="jax", **changes)
    assert verify_source(str(program), target, inputs=arguments(program))


@pytest.mark.parametrize("pipeline", ["distribute", "base"])
def test_the_scalar_pipelines_take_it_too(pipeline):
    program = AttentionProgram(queries=5, keys=7, head=4, columns=3, element="f32", mask="causal")
    compiled, (q, k, v) = Compiled(program, "sm_90", skip_pipelines=all_before(pipeline)), arguments(program)
    assert compiled.pipelines == [pipeline]
    compiled.check([q, k, v], expected(q, k, v, np.where(np.tri(5, 7), 0, -np.inf)))


@pytest.mark.parametrize("mask", [None, "causal", "boolean"])
def test_nothing_is_stored_for_each_score(mask):
    source = str(AttentionProgram(heads=4, mask=mask, dynamic="ij"))
    assert "temporaries = []" in imported(source)


def test_weights_that_are_also_a_result_are_stored():
    assert "gcg.attention" not in imported(AttentionProgram(returns_weights=True))


def test_another_normalisation_is_not_taken_for_a_softmax():
    source = str(AttentionProgram(style="jax"))
    assert "gcg.attention" in imported(source)
    assert "gcg.attention" not in imported(source.replace("math.exp", "math.absf"))
    assert "gcg.attention" not in imported(source.replace("arith.maximumf", "arith.minimumf"))


def test_the_added_rounding_is_recorded_and_can_be_declined():
    program = AttentionProgram(element="bf16")
    assert [each.get("weights_type") for each in Compiled(program, "gfx942").dispatches] == ["bf16"]
    assert "weights_type" not in Compiled(replace(program, style="jax"), "gfx942").dispatches[0]
    unfused = Compiled(program, "gfx942", fuse_attention=False).dispatches
    assert [each.get("weights_type") for each in unfused] == [None] * 3


@pytest.mark.long
@pytest.mark.parametrize(
    ("target", "choices"),
    [
        ("sm_90", {"serial_tiles": [[64, 32]], "stages": 2, "warps": (1, 1), "workgroup_tile": (64, 32)}),
        ("sm_90", {"instruction": "mma_sync_m16n8k16_f32", "holds_queries": False, "stages": 3}),
        ("sm_80", {"loads": ("registers", "async"), "epilogue": "direct"}),
        ("gfx942", {"instruction": "mfma_32x32x8_f32", "stages": 2}),
    ],
)
def test_tuning(target, choices):
    source = str(AttentionProgram(queries=150, keys=200, mask="window"))
    assert verify_source(source, target, tuning={NAME: Tuning(**choices)})


def test_a_tuning_for_an_unfused_dispatch_applies_only_there():
    source, tuning = str(AttentionProgram()).encode(), {"main_2_reduce": Tuning(stages=1)}
    assert (
        b"main_2_reduce"
        in compile_in_process(source, "gfx942", Options(fuse_attention=False), tuning=tuning)["launch.json"]
    )
    with pytest.raises(CompileError, match=f"names the dispatch main_2_reduce; use one of {NAME}"):
        compile_in_process(source, "gfx942", tuning=tuning)


def test_dispatches_after_attention_keep_their_names():
    source = (ROOT / "kernels/models/torch_transformer_block_bf16.mlir").read_bytes()

    def names(**options):
        text = compile_in_process(source, "sm_90", Options(**options), until="import")[
            "0-import.mlir"
        ].decode()
        return re.findall(r"func.func @(\w+)", text)

    fused, unfused = names(), names(fuse_attention=False)
    assert fused == [*unfused[:2], "main_2_attention", *unfused[5:]]


def test_a_small_shared_memory_gets_a_small_tile():
    source = str(AttentionProgram(queries=128, keys=256, head=128, columns=128)).encode()
    files = compile_in_process(source, "sm_80", Options(shared_memory_limit=12000))
    (dispatch,) = json.loads(files["launch.json"])["dispatches"]
    assert dispatch["pipeline"] == "vector_distribute"
    assert dispatch["shared_bytes"] <= 12000


def test_an_impossible_tile_is_refused_with_its_limit():
    source, tuning = str(AttentionProgram()).encode(), Tuning(serial_tiles=[[48, 32]])
    with pytest.raises(CompileError, match="powers of two"):
        compile_in_process(source, "gfx942", tuning={NAME: tuning})
