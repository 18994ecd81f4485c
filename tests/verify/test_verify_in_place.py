"""A right update passes, whole and on samples, and one that touches anything else does not."""

import json
import shutil

import numpy as np
import pytest
from compiled import random
from updating import added, appended, projected
from verified_sources import build, verdict_on

from gpucodegen.emulator import run_kernel
from gpucodegen.emulator.faults import KernelFault

COVERAGES = ["whole", "sampled"]
CACHE = (4, 64, 512)
RIGHT = appended(CACHE, 2)


def edited(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


@pytest.mark.parametrize(
    "source",
    [RIGHT, appended(CACHE, 2, mark=""), added((50, 300)), projected(72, "f16")],
    ids=["marked", "unmarked", "elementwise", "projection"],
)
def test_a_large_update_is_checked_by_its_dispatch_and_its_plan(tmp_path, source):
    verdict = verdict_on(build(tmp_path, source), coverage="sampled")
    assert verdict.outcome == "passed on samples", verdict
    assert [check.kind for check in verdict.checks] == ["dispatch", "plan"]
    assert all(check.elements_compared for check in verdict.checks)


@pytest.mark.long
def test_updates_that_run_side_by_side(tmp_path):
    x, w, cache = "tensor<64x64xf16>", "tensor<64x128xf16>", "tensor<160x128xf16>"
    update = f"""%y# = linalg.matmul ins(%x, %w# : {x}, {w}) outs(%zero : {w}) -> {w}
      %r# = tensor.insert_slice %y# into %c#[%at, 0] [64, 128] [1, 1] : {w} into {cache}"""
    source = f"""func.func @main(%c0: {cache} {{gcg.in_place = 0}}, %c1: {cache} {{gcg.in_place = 1}},
        %at: index, %x: {x}, %w0: {w}, %w1: {w}) -> ({cache}, {cache}) {{
      %zero = arith.constant dense<0.0> : {w}
      {update.replace("#", "0")}
      {update.replace("#", "1")}
      return %r0, %r1 : {cache}, {cache}
    }}"""
    verdict = verdict_on(build(tmp_path, source), coverage="sampled")
    assert verdict.outcome == "passed on samples" and verdict.checks[0].subject.endswith("_fused"), verdict


@pytest.mark.parametrize("coverage", COVERAGES)
def test_a_row_that_should_have_stayed(tmp_path, coverage):
    folder = build(tmp_path / "right", RIGHT)
    wrong = build(tmp_path / "wrong", RIGHT.replace("[1, 1, 1]", "[1, 2, 1]"))
    shutil.copy(wrong / "kernel.cubin", folder)
    inputs = [random(CACHE, "f32"), np.int64(9), random((4, 2, 512), "f32")]
    failure = verdict_on(folder, inputs, coverage=coverage).failures[0]
    assert "4,096 of" in failure or "not among those updated" in failure
    assert np.array_equal(inputs[0], random(CACHE, "f32"))


@pytest.mark.parametrize(
    ("target", "coverage"), [("sm_90", "whole"), ("sm_90", "sampled"), ("cpu", "sampled")]
)
def test_one_last_bit_far_from_the_update(tmp_path, target, coverage):
    nudge = """%i = arith.constant 2 : index
      %j = arith.constant 40 : index
      %old = tensor.extract %cache[%i, %j, %j] : tensor<4x64x512xf32>
      %up = arith.constant 1.0000002 : f32
      %near = arith.mulf %old, %up : f32
      %other = tensor.insert %near into %updated[%i, %j, %j] : tensor<4x64x512xf32>"""
    wrong = appended(CACHE, 2, after=nudge).replace("return %updated", "return %other")
    inputs = [random(CACHE, "f32"), np.int64(9), random((4, 2, 512), "f32")]
    (failure,) = verdict_on(build(tmp_path, wrong, target, claimed=RIGHT), inputs, coverage=coverage).failures
    assert failure.startswith("out0[2, 40, 40] is") and "1 of 131,072" in failure


@pytest.mark.parametrize("coverage", COVERAGES)
def test_an_update_that_is_one_workgroup_short(tmp_path, coverage):
    plan = json.loads((path := build(tmp_path, RIGHT) / "launch.json").read_text())
    plan["dispatches"][0]["grid"][0] -= 1
    path.write_text(json.dumps(plan))
    assert not verdict_on(tmp_path, coverage=coverage)


@pytest.mark.parametrize("coverage", COVERAGES)
@pytest.mark.parametrize("source", [RIGHT, added((50, 300))], ids=["rows", "elementwise"])
def test_a_write_to_an_argument_that_is_not_in_place(tmp_path, source, coverage):
    edited(build(tmp_path, source) / "launch.json", '"in_place": true', '"in_place": false')
    assert "writes to arg0, which is an input" in verdict_on(tmp_path, coverage=coverage).failures[0]


@pytest.mark.parametrize("coverage", COVERAGES)
def test_a_race_between_reading_and_writing_the_argument(tmp_path, coverage):
    """x += x[::-1], as a plan would have it that overwrote x at once."""
    t = "tensor<1024xf32>"
    source = f"""func.func @main(%x: {t} {{gcg.in_place = 0}}) -> {t} {{
      %r = tensor.extract_slice %x[1023] [1024] [-1] : {t} to {t}
      %z = arith.addf %x, %r : {t}
      return %z : {t}
    }}"""
    plan = json.loads((path := build(tmp_path, source) / "launch.json").read_text())
    assert verdict_on(tmp_path, coverage=coverage)
    launch, _ = plan["functions"][0]["steps"]
    plan["functions"][0]["steps"] = [launch | {"buffers": ["arg0"] * len(launch["buffers"])}]
    path.write_text(json.dumps(plan))
    assert "race" in verdict_on(tmp_path, coverage=coverage).failures[0]


def test_the_sanitizer_stops_at_a_store_to_an_input():
    text = """target triple = "nvptx64-nvidia-cuda"
define ptx_kernel void @f(ptr addrspace(1) readonly %x) {
  store i32 1, ptr addrspace(1) %x, align 4
  ret void
}
"""
    with pytest.raises(KernelFault, match="write to an input: 4 bytes at offset 0 of buffer 0"):
        run_kernel(text, "f", [np.zeros(4, np.int32)], sanitize=True)
