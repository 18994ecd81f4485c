"""A bundle's checking half, on the emulator, with kernels of the corpus cut down to a few rows."""

import json
import re
import shutil
import sys

import pytest
from commands import ROOT, call, write

from benchmarks.llm_shapes import LINEARS, PREFILLS, Linear, Prefill
from gpucodegen.build.in_process import compile_in_process
from gpucodegen.runtime.timing.results import fingerprint

pytestmark = pytest.mark.long

# For each kernel, what its sizes become.
SMALLER = {
    "attention/torch_sdpa_bf16": {"4x32x": "2x1x", "<128x": "<2x", "[4, 32,": "[2, 1,", "4096": "16"},
    "data_movement/transpose_f32": {"16384": "40"},
    "elementwise/axpy_f64": {"50000000": "300"},
    "elementwise/jax_adam_f32": {"14336": "2", "4096": "64"},
    "matmul/dynamic_f16": {},
    "matmul/square_4096_i8": {"4096": "32"},
    "normalization/rms_norm_bf16": {"32768": "2"},
    "reduction/argmax_f32": {"2048": "3", "50257": "301"},
}
AXPY = "elementwise/axpy_f64"

# Runs the script as on a machine that has none of the compiler's dependencies, bar the emulator's.
BARE = """
import runpy, sys
sys.modules |= dict.fromkeys(["mlir", "pydantic", "ml_dtypes", "snakemake", "typer", "yaml", "rich"])
sys.path[0] = "bundle"
import gpucodegen.runtime.program
if "emulator" in sys.argv:
    del sys.modules["ml_dtypes"]
runpy.run_path("bundle/run.py", run_name="__main__")
"""


def build(folder, name, changes):
    source = (ROOT / "kernels" / f"{name}.mlir").read_text()
    for old, new in changes.items():
        source = source.replace(old, new)
    (built := folder / "sm_90" / name).mkdir(parents=True)
    for file, content in compile_in_process(source.encode(), "sm_90").items():
        (built / file).write_bytes(content)
    return built


def make_bundle(*arguments, **keywords):
    return call(sys.executable, "-m", "benchmarks.make_bundle", *arguments, cwd=ROOT, **keywords)


def run(folder, *arguments, **keywords):
    printed = call(sys.executable, "-c", BARE, "--processes", 2, *arguments, cwd=folder, **keywords)
    results = folder / "results.json"
    return printed, json.loads(results.read_text())["kernels"] if results.exists() else None


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    for name, changes in SMALLER.items():
        build(folder, name, changes)
    return folder


def test_right_kernels_pass(corpus, tmp_path, torch):
    make_bundle("--build", corpus, "--out", tmp_path / "bundle")
    printed, kernels = run(tmp_path, "--on", "emulator", "--limit", 600)
    assert f"{len(SMALLER)} of {len(SMALLER)} builds passed" in printed
    assert list(kernels) == list(SMALLER)
    assert kernels[AXPY]["builds"]["default"]["fingerprint"] == fingerprint(corpus / "sm_90" / AXPY)
    assert all(0 <= kernel["builds"]["default"]["error_share"] <= 1 for kernel in kernels.values())


def test_a_run_stops_at_its_budget_and_resumes(corpus, tmp_path, torch):
    make_bundle("axpy", "argmax", "--build", corpus, "--out", tmp_path / "bundle")
    printed, _ = run(tmp_path, "--on", "emulator", "--budget", 0, fails=True)
    assert "0 of 2 builds passed" in printed and "2 kernels did not start" in printed
    run(tmp_path, "axpy", "--on", "emulator", "--limit", 600)
    printed, kernels = run(tmp_path, "--on", "emulator", "--limit", 600, "--resume")
    assert "2 of 2 builds passed" in printed and AXPY not in printed and len(kernels) == 2


def test_llm_shapes_come_first_and_match_pytorch(corpus, tmp_path, torch):
    small = {LINEARS[0].name: Linear(70, 96, 128), PREFILLS[0].name: Prefill(1, 4, 2, 64, 200)}
    for name, shape in small.items():
        (folder := tmp_path / "llm" / "sm_90" / name).mkdir(parents=True)
        for file, content in compile_in_process(shape.source, "sm_90").items():
            (folder / file).write_bytes(content)
    make_bundle(
        "llm", "axpy", "--build", corpus, f"--also=llm={tmp_path / 'llm'}", "--out", tmp_path / "bundle"
    )
    printed, kernels = run(tmp_path, "--on", "emulator", "--limit", 600)
    assert list(kernels) == [*small, AXPY] and "3 of 3 builds passed" in printed


def test_a_bad_build_fails_alone(corpus, tmp_path, torch):
    build(tmp_path / "wrong", AXPY, SMALLER[AXPY] | {"arith.addf": "arith.subf"})
    edits = {
        "lazy": lambda plan: plan["functions"][0].update(steps=[]),
        "faulty": lambda plan: plan["functions"][0]["outputs"][0].update(bytes=8),
        "fine": lambda plan: plan["dispatches"][0].update(registers=1),
        "same": lambda plan: None,
    }
    for label, edit in edits.items():
        file = shutil.copytree(corpus / "sm_90" / AXPY, tmp_path / label / "sm_90" / AXPY) / "launch.json"
        if label != "same":
            edit(plan := json.loads(file.read_text()))
            file.write_text(json.dumps(plan))
    others = [f"--also={label}={tmp_path / label}" for label in ("wrong", *edits)]
    make_bundle("axpy", "argmax", "--build", corpus, *others, "--out", tmp_path / "bundle")

    printed, kernels = run(tmp_path, "element*f64", "--on", "emulator", "--limit", 600, fails=True)
    problems = {label: each["problem"] for label, each in kernels.pop(AXPY)["builds"].items()}
    assert re.fullmatch(
        r"result 0 has 300 of 300 elements wrong; the first, at \[0\].*", problems.pop("wrong")
    )
    assert "is nan and should be" in problems.pop("lazy")
    assert "out0" in problems.pop("faulty")
    assert (problems, kernels) == ({"default": None, "fine": None}, {})
    assert "2 of 5 builds passed" in printed


def test_a_kernel_too_large_to_emulate_does_not_pass(tmp_path, torch):
    build(tmp_path / "full", AXPY, {})
    make_bundle("--build", tmp_path / "full", "--out", tmp_path / "bundle")
    printed, _ = run(tmp_path, "--on", "emulator", fails=True)
    assert "not checked: it is too large to emulate whole" in printed


def test_without_a_gpu(corpus, tmp_path, torch):
    make_bundle("axpy", "--build", corpus, "--out", tmp_path / "bundle")
    printed, _ = run(tmp_path, "--no-compile", fails=True, CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")
    assert "PyTorch sees no GPU" in printed


def test_a_new_bundle_replaces_an_old_one_and_nothing_else(corpus, tmp_path):
    make_bundle("axpy", "--build", corpus, "--out", tmp_path / "bundle")
    results = write(tmp_path / "bundle/results.json", "timed")
    write(tmp_path / "bundle/run.py", "edited")
    said = make_bundle("argmax", "--build", corpus, "--out", tmp_path / "bundle")
    assert (tmp_path / re.search("set aside in (.*)", said)[1]).read_text() == "edited"
    shutil.rmtree(tmp_path / "bundle/.gpucodegen")
    for pattern in ("axpy", "argmax"):
        make_bundle(pattern, "--build", corpus, "--out", tmp_path / "bundle")
    assert results.read_text() == "timed"
    assert "no kernel matches 'x y'" in make_bundle(
        "x y", "--build", corpus, "--out", tmp_path / "bundle", fails=True
    )
    assert [each.name for each in tmp_path.glob("*/kernels/*")] == ["reduction"]

    notes = write(tmp_path / "mine" / "notes.txt", "keep")
    assert "other than a bundle" in make_bundle("--build", corpus, "--out", notes.parent, fails=True)
    assert notes.read_text() == "keep"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--also", "../up=x"], "give LABEL=DIR"), (["--target", "sm_80"], "holds no built kernel")],
)
def test_bad_arguments(corpus, tmp_path, arguments, message):
    assert message in make_bundle("--build", corpus, "--out", tmp_path / "bundle", *arguments, fails=True)
