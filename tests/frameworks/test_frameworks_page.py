"""The examples in docs/guides/run.md, run as they stand. Each ends by comparing with its framework."""

import os
import re
import sys
from pathlib import Path

import pytest
from checked import needs_jax, needs_pytorch, needs_torch_mlir
from commands import ROOT, call

PAGE = (ROOT / "docs/guides/run.md").read_text()


@pytest.mark.long
@pytest.mark.parametrize(
    "heading",
    [pytest.param("PyTorch", marks=[needs_pytorch, needs_torch_mlir]), pytest.param("JAX", marks=needs_jax)],
)
def test_an_example_runs(heading, tmp_path, monkeypatch):
    example = re.search(rf"## {heading}\n.*?```python\n(.*?)```", PAGE, re.DOTALL)[1]
    assert ".assert_" in example.splitlines()[-1]
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    call(sys.executable, "-c", example, cwd=tmp_path)
    assert len(list(tmp_path.glob("*/launch.json"))) == 1
