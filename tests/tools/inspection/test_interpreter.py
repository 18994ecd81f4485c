"""The interpreter must find right what is right, whichever instructions a pipeline uses."""

from pathlib import Path

import pytest

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.build.inputs.config import load_target
from gpucodegen.formats.beside import ROUTINES
from gpucodegen.formats.options import Options
from gpucodegen.tools.bisect.findings import Finding
from gpucodegen.tools.bisect.plans import completed
from gpucodegen.tools.bisect.runners import emulate_unoptimized, interpret
from gpucodegen.tools.bisect.trial import Trial

CASES = Path(__file__).parents[2] / "cases"
FILES = ("2-tile.mlir", "4-bufferize.mlir", "5-distribute.mlir", "6-address.mlir")


def trial_of(folder, files, target):
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return completed(Trial(folder, load_target(target), Options()), FILES[-1])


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
    trial = trial_of(tmp_path, files, target)
    for name in FILES:
        finding = interpret(trial, Finding(name[2:-5], name, "not run"), files[name])
        assert finding.result == "right", finding


def test_a_routine_with_shuffles_is_emulated_before_llvm_optimises_it(tmp_path):
    example = CASES.parents[1] / "examples/argmax.mlir"
    beside = {ROUTINES: example.with_suffix(".routines.ll").read_bytes()}
    files = compile_in_process(example.read_bytes(), "sm_90", beside=beside, until="llvm")
    blank = Finding("llvm", "7-llvm.mlir", "not run")
    assert emulate_unoptimized(trial_of(tmp_path, files, "sm_90"), blank, files[blank.file]).result == "right"
