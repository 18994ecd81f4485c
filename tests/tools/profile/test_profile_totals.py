"""Totals where workgroups differ, and bounds that no time is under."""

import json

import pytest
from attending import AttentionProgram
from commands import ROOT
from counting import profiled, tiny_files
from programs import Function

from benchmarks.bounds import bound_of, ceiling_of
from benchmarks.known_times import H200, corpus_source, own_times
from benchmarks.llm_shapes import Decode, Linear, Prefill
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions

long = pytest.mark.long


def issued(profile):
    return sum(profile.counts.matrix_instructions.values())


@pytest.mark.parametrize(
    ("shape", "target"),
    [
        (Prefill(1, 1, 1, 64, 520), "sm_90"),
        pytest.param(Prefill(1, 2, 1, 64, 700), "sm_80", marks=long),
        pytest.param(Prefill(1, 2, 1, 64, 700), "gfx942", marks=long),
        pytest.param(Linear(1700, 2900, 64), "sm_90", marks=long),
    ],
)
def test_one_workgroup_gives_the_matrix_instructions_of_all(shape, target):
    files = compile_in_process(shape.source, target)
    (few,), (every,) = (profiled(files, target, workgroups=count) for count in (1, 10_000))
    assert few.counts.sampled < every.counts.sampled
    assert few.counts.exact == ["matrix_instructions"]
    assert few.counts.matrix_instructions == every.counts.matrix_instructions


@long
def test_causal_attention_counts_only_the_steps_that_it_takes():
    """8,192 keys are 64 steps, and the tiles of queries take 1, 2 and so on: 65 in 128 of them all."""
    batch, heads, size, keys = 2, 16, 128, 8192
    (profile,) = profiled(
        compile_in_process(Prefill(batch, heads, heads, size, keys).source, "sm_90"), "sm_90"
    )
    operations = 4 * batch * heads * keys**2 * size * 65 // 128
    assert issued(profile) * 2 * 64 * 128 * 16 == operations
    assert profile.bound_microseconds == pytest.approx(operations / 989e6)
    assert profile.operations["f16"] == operations
    assert profile.bound_microseconds < profile.estimated_microseconds


@long
def test_what_data_decides_is_not_called_exact():
    files = compile_in_process((ROOT / "kernels/attention/jax_causal_bf16.mlir").read_bytes(), "sm_90")
    assert profiled(files, "sm_90", workgroups=1)[-1].counts.exact == []


@long
@pytest.mark.parametrize(("kernel", "microseconds"), own_times().items())
def test_no_time_that_we_have_measured_is_under_its_bound(kernel, microseconds):
    assert 0.6 * microseconds < bound_of(corpus_source(kernel), H200) <= microseconds


@pytest.mark.parametrize(
    ("shape", "offsets", "strides"),
    [
        ([64, 4096], [0, 256], [1, 1]),
        pytest.param([4096, 256], [128, 0], [1, 1], marks=long),
        pytest.param([1024, 256], [0, 0], [16, 1], marks=long),
    ],
)
def test_a_product_needs_only_its_slice_of_a_tensor(shape, offsets, strides):
    f = Function()
    rows, weights = (
        f.argument([512, 64], "f16"),
        f.slice(f.argument(shape, "f16"), offsets, [64, 256], strides),
    )
    source = f.returning(f.contract("mk,kn->mn", rows, weights, f.full([512, 256], "f32", 0.0)))
    (profile,) = profiled(compile_in_process(source.encode(), "sm_90"), "sm_90", workgroups=1)
    needed = 2 * (512 * 64 + 64 * 256) + 4 * 512 * 256
    assert profile.counts.global_memory.bytes_needed == needed
    assert profile.bound_microseconds == pytest.approx(needed / 3350e3)


@long
def test_keys_that_no_query_sees_are_not_in_the_bound():
    source = AttentionProgram(queries=256, keys=8192, head=64, columns=64, group=8, mask="causal")
    files = compile_in_process(str(source).encode(), "sm_90")
    (few,), (every,) = (profiled(files, "sm_90", workgroups=count) for count in (1, 10_000))
    assert 0.5 * every.bound_microseconds < few.bound_microseconds <= every.bound_microseconds


@long
@pytest.mark.parametrize(
    ("shape", "least_share"),
    [(Linear(64, 4096, 14336), 0.99), (Prefill(1, 8, 1, 64, 2048), 0.5), (Decode(2, 32, 8, 128, 8192), 0.99)],
)
def test_the_ceiling_that_spares_a_row_its_profile_is_over_its_bound(shape, least_share):
    assert least_share <= bound_of(shape.source) / ceiling_of(shape.source) <= 1


@pytest.mark.parametrize(("trips", "launches"), [(50, 50), (10**6, 1)])
def test_a_loop_of_known_length_is_in_the_total(tmp_path, trips, launches):
    files = tiny_files("%x1 = load volatile i32, ptr addrspace(1) %a", "sm_90")
    plan = json.loads(files["launch.json"])
    (function,) = plan["functions"]
    function["steps"] = [{"kind": "loop", "counter": "i", "count": trips, "body": function["steps"]}]
    for name, content in (files | {"launch.json": json.dumps(plan).encode()}).items():
        (tmp_path / name).write_bytes(content)
    profile = profile_folder(tmp_path, H200, ProfileOptions())
    (dispatch,) = profile.dispatches
    assert (dispatch.launches, profile.has_unknown_trips) == (launches, launches < trips)
    whole = pytest.approx(trips * dispatch.estimated_microseconds) if launches == trips else None
    assert profile.estimated_microseconds == whole
