"""The interpreter must find right what is right, whichever instructions a pipeline uses."""

from pathlib import Path

import pytest

from gpucodegen.bisection.findings import Finding
from gpucodegen.bisection.plans import completed
from gpucodegen.bisection.runners import interpret
from gpucodegen.bisection.trial import Trial
from gpucodegen.build.config import load_target
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.model.options import Options

CASES = Path(__file__).parents[1] / "cases"
FILES = ("2-tile.mlir", "4-bufferize.mlir", "5-distribute.mlir", "6-address.mlir")


@pytest.mark.parametrize(
    ("case", "target", "skipped", "uses"),
    [
        ("exported/linear_bf16", "sm_90", (), "nvvm.wgmma.mma_async"),
        ("exported/matmul_i8", "sm_80", (), "nvgpu.device_async_copy"),
        ("edges/matmul_accumulate", "sm_80", ("matmul_mma_sync",), "nvvm.wmma.mma"),
        ("exported/jax_attention", "gfx942", (), "amdgpu.mfma"),
        ("exported/linear_bf16", "gfx1100", (), "amdgpu.wmma"),
        ("edges/argmax_ties", "sm_90", (), "gpu.shuffle"),
        ("edges/through_i4", "gfx942", (), "i4"),
        ("edges/math_extremes", "gfx942", ("vectorize",), "math."),
    ],
)
def test_each_file_of_a_right_kernel_is_right(tmp_path, case, target, skipped, uses):
    source, options = (CASES / case / "kernel.mlir").read_bytes(), Options(skip_pipelines=skipped)
    files = compile_in_process(source, target, options, until="address")
    assert uses.encode() in files[FILES[-1]]
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    trial = completed(Trial(tmp_path, load_target(target), options), FILES[-1])
    for name in FILES:
        finding = interpret(trial, Finding(name[2:-5], name, "not run"), files[name])
        assert finding.result == "right", finding
