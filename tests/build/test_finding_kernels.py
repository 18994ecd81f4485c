from pathlib import Path

import pytest
from commands import write

from gpucodegen.build.folders.output_folder import OutputFolder
from gpucodegen.build.inputs.corpus import find_kernels, kernel_name
from gpucodegen.errors import UserError


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("matmul/f16.mlir", "matmul/f16"),
        ("it's v1.2 é 100%.mlir", "it's v1.2 é 100%"),
        ("a.mlir.mlir", "a.mlir"),
        ("{a,b}/c.mlir", "%7Ba%2Cb%7D/c"),
        ("a%2Cb.mlir", "a%252Cb"),
        ("x<results>.mlir", "x%3Cresults>"),
        ("a<B>, 1<2.mlir", "a<B>%2C 1<2"),
        ("B.MLIR", "B"),
        ("packed.mlirbc", "packed"),
        ("line\nbreak.mlir", "line%0Abreak"),
        ("latin\udce9.mlir", "latin%E9"),
    ],
)
def test_names_encode_only_what_snakemake_cannot_take(path, name):
    assert kernel_name(Path(path)) == name


def test_links_are_followed_and_hidden_and_built_files_are_skipped(tmp_path):
    corpus = tmp_path / "corpus"
    skipped = (
        "._a.mlir",
        ".venv/x.mlir",
        "notes.txt",
        "out/sm_90/a/0-import.mlir",
        "out/.gpucodegen/sm_90/x",
    )
    for name in ("a.mlir", "a/b.mlir", "../elsewhere/c.mlir", *skipped):
        write(corpus / name, "")
    OutputFolder(corpus / "compiled").write("import", {"source.mlir": b"", "0-import.mlir": b""})
    (corpus / "link").symlink_to(tmp_path / "elsewhere")
    (corpus / "a/circle").symlink_to(corpus)
    assert find_kernels(corpus).keys() == {"a", "a/b", "link/c"}


def test_any_case_of_either_ending_is_a_kernel_and_namesakes_get_a_folder_each(tmp_path):
    kernels = {"B": "B.MLIR", "c": "c.mlirbc", "d": "d.mlir", "d.mlirbc": "d.mlirbc", "d.MLIR": "d.MLIR"}
    for name in (*kernels.values(), "B.schedule.mlir", "c.schedule.mlir"):
        write(tmp_path / name, "")
    assert find_kernels(tmp_path) == {kernel: Path(name) for kernel, name in kernels.items()}


@pytest.mark.parametrize(
    ("folder", "message"),
    [("missing", "no such folder"), ("empty", "holds no .mlir file"), ("a.mlir", "is a file.*compile")],
)
def test_a_folder_without_kernels_is_an_error(tmp_path, folder, message):
    (tmp_path / "empty").mkdir()
    write(tmp_path / "a.mlir", "")
    with pytest.raises(UserError, match=f"^{folder}: {message}"):
        find_kernels(Path(folder), tmp_path)
