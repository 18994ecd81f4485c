"""Totals where workgroups differ, and bounds that no time is under."""

import pytest
from commands import ROOT
from counting import profiled

from benchmarks.fit_time_model import H200, bound_of, own_times
from benchmarks.llm_shapes import Linear, Prefill
from gpucodegen.build.in_process import compile_in_process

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
    bound = bound_of((ROOT / f"kernels/{kernel}.mlir").read_bytes(), H200)
    assert 0.6 * int(microseconds) < bound <= int(microseconds)
