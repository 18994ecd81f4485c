"""`gpucodegen profile`."""

import json

import pytest
from commands import SQUARE, gpucodegen, write

from benchmarks.llm_shapes import Linear

DYNAMIC = """\
func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
  %y = arith.mulf %x, %x : tensor<?xf32>
  return %y : tensor<?xf32>
}
"""


def compiled(folder, source, target):
    write(folder / "kernel.mlir", source)
    gpucodegen("compile", "kernel.mlir", "--target", target, "-o", "built", cwd=folder)


def test_a_calls_estimate_is_the_sum_of_its_launches(tmp_path):
    compiled(tmp_path, Linear(16, 256, 4096).source.decode(), "sm_90")  # Its k is split.
    profile = json.loads(gpucodegen("profile", "built", "--json", cwd=tmp_path))
    times = [each["estimated_microseconds"] for each in profile["dispatches"]]
    assert len(times) == 2 and profile["estimated_microseconds"] == pytest.approx(sum(times))
    assert profile["dispatches"][0]["counts"]["matrix_instructions"]
    assert profile["device"] is None and profile["not_measured"]


@pytest.mark.long
def test_sizes_are_the_users_and_mistakes_are_named(tmp_path):
    compiled(tmp_path, DYNAMIC, "gfx942")
    (size,) = json.loads((tmp_path / "built/launch.json").read_text())["functions"][0]["arguments"][0][
        "shape"
    ]
    small, large = (
        json.loads(gpucodegen("profile", "built", "--json", "--size", f"{size}={count}", cwd=tmp_path))
        for count in (2**20, 2**28)
    )
    assert large["estimated_microseconds"] > 50 * small["estimated_microseconds"]
    printed = gpucodegen("profile", "built", cwd=tmp_path)
    assert "estimate" in printed and "no measurements" in printed and "nothing was measured" in printed
    assert f"its sizes are {size}" in gpucodegen(
        "profile", "built", "--size", "n=3", cwd=tmp_path, fails=True
    )
    assert "--on: expected gpu" in gpucodegen("profile", "built", "--on", "tpu", cwd=tmp_path, fails=True)
    assert "HIP" in gpucodegen("profile", "built", "--on", "gpu", cwd=tmp_path, fails=True).upper()


def test_on_the_cpu_it_measures_and_does_not_estimate(tmp_path):
    compiled(tmp_path, SQUARE, "cpu")
    profile = json.loads(gpucodegen("profile", "built", "--json", cwd=tmp_path))
    (dispatch,) = profile["dispatches"]
    assert (profile["device"], profile["estimated_microseconds"]) == ("this CPU", None)
    assert dispatch["measured_microseconds"] > 0
