from pathlib import Path

import pytest
from commands import write

from gpucodegen.errors import UserError
from gpucodegen.tools.inspection.lookup import find_built, find_one, full_name

NAMES = ["matmul/skinny_bf16", "matmul/square_f16", "old/square_f16", "relu", "torch/relu", "odd/a%2Cb"]


@pytest.fixture
def out(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("sm_90/matmul/skinny", "gfx942/matmul/skinny", "sm_90/relu"):
        write(Path("build", name, "source.mlir"), "")
        write(Path("build/.gpucodegen", name, ".source"), "")
    write(Path("build/.gpucodegen/sm_90/broken/.source"), "")
    return Path("build")


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("skinny_bf16", "matmul/skinny_bf16"),
        ("old/square_f16", "old/square_f16"),
        ("relu", "relu"),
        ("kernels/torch/relu.mlir", "torch/relu"),
        ("a,b", "odd/a%2Cb"),
        ("a%2Cb", "odd/a%2Cb"),
    ],
)
def test_a_kernel_goes_by_its_last_parts_or_its_source(typed, name):
    assert full_name(typed, NAMES, "build") == name


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("square_f16", "say which: matmul/square_f16, old/square_f16$"),
        ("skiny_bf16", r"no such kernel in build; did you mean matmul/skinny_bf16\?"),
        ("matmul", r"did you mean matmul/square_f16, matmul/skinny_bf16\?"),
        ("zzz", "no such kernel in build$"),
    ],
)
def test_a_miss_suggests_what_is_near(typed, message):
    with pytest.raises(UserError, match=message):
        full_name(typed, NAMES, "build")


def test_targets_narrow_what_is_found(out):
    assert [kernel.target for kernel in find_built("skinny", out)] == ["gfx942", "sm_90"]
    assert find_one("skinny", out, preferred=["sm_80", "sm_90"]).folder == out / "sm_90/matmul/skinny"
    assert find_built("sm_90/skinny", out) == find_built("build/sm_90/matmul/skinny", Path("elsewhere"))
    with pytest.raises(UserError, match="not built for gfx942 in build, only for sm_90"):
        find_one("relu", out, "gfx942")
    with pytest.raises(UserError, match="nothing is built in elsewhere"):
        find_one("relu", Path("elsewhere"))


def test_a_kernel_that_failed_to_import_is_found(out):
    assert find_one("broken", out).folder == out / "sm_90/broken"


def test_a_compiled_folder_tells_its_own_target(out):
    write(Path("one/launch.json"), '{"target": "sm_80"}')
    assert (find_one("one", out).target, find_one("one", out).records) == ("sm_80", None)
