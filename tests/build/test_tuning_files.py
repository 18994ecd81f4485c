from pathlib import Path

import pytest
from commands import contents, write

from gpucodegen.build.inputs.tuning import TuningFiles
from gpucodegen.errors import UserError
from gpucodegen.formats.tuning import Tuning

FILE = "format: 1\nkernels:\n  matmul/a,b:\n    sm_90:\n      main_0: {threads: 64}\n"


def test_entries_come_by_kernel_and_target_from_every_file(tmp_path):
    write(tmp_path / "one.yaml", FILE)
    write(tmp_path / "two.yml", "own_targets: [mine]\n" + FILE.replace("sm_90", "mine").replace("64", "32"))
    files = TuningFiles(tmp_path, [])
    assert files.entries("matmul/a%2Cb", "sm_90") == {"main_0": Tuning(threads=64)}
    assert files.entries("matmul/a%2Cb", "mine") == {"main_0": Tuning(threads=32)}
    assert files.entries("matmul/a%2Cb", "gfx942") == {}


@pytest.mark.parametrize(
    ("old", "new", "start", "allowed"),
    [
        ("threads", "threds", "matmul/a,b: sm_90: main_0: threds: unknown key", "(did you mean threads?)"),
        ("threads: 64", "pipeline: x", "matmul/a,b: sm_90: main_0: pipeline: ", "'vectorize'"),
        ("64", "0", "matmul/a,b: sm_90: main_0: threads: ", "greater than 0"),
        ("sm_90", "sm_9", "matmul/a,b: unknown target 'sm_9'", "(did you mean sm_90?)"),
        ("main_0: {threads: 64}", "threads: 64", "kernels: matmul/a,b: sm_90: threads: ", "then dispatch"),
        ("format: 1", "format: 2", "format: ", "should be 1"),
        ("format: 1\n", "", "format: missing", "now 1"),
        ("64", "32", "matmul/a,b: sm_90: main_0: also set in ", "first.yaml"),
    ],
)
def test_a_bad_entry_names_its_file_its_key_and_what_is_allowed(tmp_path, old, new, start, allowed):
    write(tmp_path / "first.yaml", FILE)
    file = write(tmp_path / "second.yaml", FILE.replace(old, new))
    with pytest.raises(UserError) as error:
        TuningFiles(tmp_path, [])
    assert str(error.value).startswith(f"{file}: {start}")
    assert allowed in str(error.value)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("/x/matmul/a,b.mlir", "matmul/a%2Cb"),
        ("/corpus/x/matmul/a,b.mlir", "x/matmul/a%2Cb"),
        ("/x/c.mlir", "c"),
    ],
)
def test_a_file_alone_is_named_by_its_path_in_the_corpus_or_else_by_its_end(tmp_path, source, name):
    write(tmp_path / "one.yaml", FILE)
    assert TuningFiles(tmp_path, []).kernel_of(Path(source), Path("/corpus")) == name


def test_build_and_compile_obey_the_same_folder(toy):
    write(toy / "mine/one.yaml", FILE.replace("matmul/a,b", "a"))
    write(toy / "mine/two.yaml", FILE)
    output = toy.gpucodegen("build", "kernels", "--tuning", "mine")
    toy.gpucodegen("compile", "kernels/a.mlir", "-t", "sm_90", "--tuning", "mine", "-o", "alone")
    assert "mine/two.yaml: matmul/a%2Cb: no such kernel" in output
    assert toy.built("sm_90/a") == contents(toy / "alone")
    assert [name for name, text in toy.built().items() if b"main_0" in text and "/b/" in name] == []
    assert b"{'main_0': 64}" in toy.built()["sm_90/a/1-configure.mlir"]
