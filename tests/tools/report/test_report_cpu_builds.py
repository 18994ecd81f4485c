"""Two builds for a CPU, whose listings number their labels through the whole file."""

import shutil

import pytest
from commands import gpucodegen, write

pytestmark = pytest.mark.long

ROW = "tensor<1000xf32>"


def scaled(**factors):
    """A function for each name."""
    return "\n".join(
        f"""func.func @{name}(%x: {ROW}) -> {ROW} {{
          %c = arith.constant dense<{factor}> : {ROW}
          %y = arith.mulf %x, %c : {ROW}
          return %y : {ROW}
        }}"""
        for name, factor in factors.items()
    )


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reported")
    keywords = {"cwd": folder, "XDG_CACHE_HOME": str(folder / "cache")}
    write(folder / "kernels/net.mlir", scaled(edited=0.3, moved=0.7))
    gpucodegen("build", "-t", "cpu", **keywords)
    shutil.copytree(folder / "build", folder / "before")
    write(folder / "kernels/net.mlir", scaled(edited=0.4, new=0.9, moved=0.7))
    gpucodegen("report", "-t", "cpu", "--against=before", **keywords)
    return folder


def test_another_constant_is_a_change_and_other_labels_are_not(page):
    page.click("#corpus a", "net")
    changes = zip(page.texts("#changes td button"), page.texts("#changes .badge"), strict=True)
    assert dict(changes) == {"edited_0_elementwise": "changed", "new_0_elementwise": "added"}
