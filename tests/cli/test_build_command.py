import pytest
from commands import ROOT, SQUARE, UNKNOWN_OP, contents, gpucodegen, write

from gpucodegen.build.in_process import compile_in_process


@pytest.mark.long
def test_any_file_name_and_any_output_folder_will_do(tmp_path):
    names = {
        "a": "a",
        "a/it's v1.2 $(é)": "a/it's v1.2 $(é)",
        "{x}/m,n": "%7Bx%7D/m%2Cn",
    }
    for name in names:
        write(tmp_path / f"my {{kernels}}/{name}.mlir", SQUARE)
    write(tmp_path / "my {kernels}/bad, one.mlir", UNKNOWN_OP)
    out = "my {kernels}/out: {1},2"

    output = gpucodegen(
        "build", "my {kernels}", "-t", "sm_80", "-o", out, "-c", "2", cwd=tmp_path, fails=True
    )

    assert "\n  my {kernels}/bad, one.mlir:3:" in output
    files = compile_in_process(SQUARE.encode(), "sm_80")
    assert contents(tmp_path / out) == {
        f"sm_80/{kernel}/{name}": content for kernel in names.values() for name, content in files.items()
    }
    assert [path.name for path in tmp_path.iterdir()] == ["my {kernels}"]


@pytest.mark.long
def test_without_a_linker_a_users_own_amd_target_builds_up_to_the_object_file(tmp_path):
    facts = (ROOT / "configs/targets/gfx942.yaml").read_text()
    write(tmp_path / "mine.yaml", facts.replace("name: gfx942", "name: mine"))
    write(tmp_path / "k.mlir", SQUARE)
    nowhere = str(tmp_path)

    output = gpucodegen("build", ".", "--target", "mine.yaml", cwd=tmp_path, PATH=nowhere, ROCM_PATH=nowhere)

    assert sum("lld-19" in line for line in output.splitlines()) == 1
    files = contents(tmp_path / "build/mine/k")
    assert {"kernel.o", "launch.json"} <= files.keys()
    assert "kernel.hsaco" not in files


def test_a_missing_folder_is_one_line_and_creates_nothing(tmp_path):
    assert gpucodegen("build", "kernls", cwd=tmp_path, fails=True) == "kernls: no such folder of kernels\n"
    assert list(tmp_path.iterdir()) == []
