"""Filters that are named parameters are transposed by `load`, unless the caller can still change them."""

import numpy as np
import pytest
from compiled import Compiled, whole_numbers
from safetensors.numpy import save_file

import gpucodegen
from gpucodegen.compiler.frontend.rewrite import channels_last

IMAGE, FILTERS = (1, 16, 7, 8), (16, 16, 3, 3)
SOURCE = """func.func @main(%x: tensor<1x16x7x8xf32>, %v: tensor<16x16x3x3xf32> {gcg.parameter = "v"},
    %w: tensor<16x16x3x3xf32> {gcg.parameter = "w"}) -> tensor<1x16x3x4xf32> {
  %large = arith.constant dense<0.0> : tensor<1x16x5x6xf32>
  %small = arith.constant dense<0.0> : tensor<1x16x3x4xf32>
  %y = linalg.conv_2d_nchw_fchw ins(%x, %v : tensor<1x16x7x8xf32>, tensor<16x16x3x3xf32>)
      outs(%large : tensor<1x16x5x6xf32>) -> tensor<1x16x5x6xf32>
  %z = linalg.conv_2d_nchw_fchw ins(%y, %w : tensor<1x16x5x6xf32>, tensor<16x16x3x3xf32>)
      outs(%small : tensor<1x16x3x4xf32>) -> tensor<1x16x3x4xf32>
  return %z : tensor<1x16x3x4xf32>
}"""


def expected(x, **filters):
    for each in filters.values():
        x = np.einsum("nchwrs,fcrs->nfhw", np.lib.stride_tricks.sliding_window_view(x, (3, 3), (2, 3)), each)
    return x


@pytest.fixture
def weights():
    return {name: whole_numbers(FILTERS, "f32", seed) for seed, name in enumerate("vw")}


@pytest.fixture(autouse=True)
def _small_ones_too(monkeypatch):
    monkeypatch.setattr(channels_last, "_LEAST_WORK", 1)
    monkeypatch.setattr(channels_last, "_LEAST_REUSE", 1)


@pytest.mark.parametrize("target", ["cpu", pytest.param("sm_90", marks=pytest.mark.long)])
def test_a_call_leaves_out_what_load_has_done(target, weights, tmp_path):
    kernel = Compiled(SOURCE, target)
    save_file(weights, tmp_path / "model.safetensors")
    program = gpucodegen.load(kernel.program.folder.path, parameters=tmp_path / "model.safetensors")
    launches = [step for step in program.function["steps"] if step["kind"] == "launch"]
    assert sum(not step.get("once") for step in launches) == 3 < len(launches)  # The image's copy, too.
    for seed in range(2):
        call = program.prepare(x := whole_numbers(IMAGE, "f32", seed))
        assert call._function.steps == [step for step in launches if not step.get("once")]
        np.testing.assert_array_equal(*call.finish(), expected(x, **weights))
    kernel.check([x, *weights.values()], expected(x, **weights))  # A call may still pass them.


def test_filters_that_are_used_where_they_lie_may_change(weights):
    kernel, x = Compiled(SOURCE, "cpu"), whole_numbers(IMAGE, "f32")
    program = gpucodegen.load(kernel.program.folder.path, parameters=weights)
    for _ in range(2):
        np.testing.assert_array_equal(program(x), expected(x, **weights))
        weights["w"] += 1
