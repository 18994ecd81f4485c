from importlib import metadata

import pytest

from gpucodegen.compiler.targets import tools
from gpucodegen.errors import UserError


@pytest.mark.parametrize(
    ("versions", "chosen"),
    [
        ({}, None),
        ({"bin/ld.lld": 14}, None),
        ({"bin/ld.lld": 14, "bin/ld.lld-19": 19, "bin/ld.lld-20": 20}, "bin/ld.lld-20"),
        ({"bin/ld.lld": 21, "rocm/llvm/bin/ld.lld": 19}, "rocm/llvm/bin/ld.lld"),
    ],
)
def test_the_linker_is_the_first_that_is_new_enough(tmp_path, monkeypatch, versions, chosen):
    for name, version in versions.items():
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\necho 'LLD {version}.1.0 (compatible with GNU linkers)'\n")
        path.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("ROCM_PATH", str(tmp_path / "rocm"))
    assert tools.linker.__wrapped__() == (chosen and tmp_path / chosen)


def test_a_missing_ptxas_says_how_to_get_it(monkeypatch):
    def not_installed(name):
        raise metadata.PackageNotFoundError(name)

    monkeypatch.setattr(metadata, "distribution", not_installed)
    with pytest.raises(UserError, match="pip install nvidia-cuda-nvcc"):
        tools.ptxas.__wrapped__()
