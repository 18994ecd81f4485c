"""The code and tools that a stage's rebuild key covers."""

import ast
import sys
from importlib import import_module
from pathlib import Path

import pytest
from commands import SQUARE, write

from gpucodegen.build.code import code_of, imports_of
from gpucodegen.build.config import load_target
from gpucodegen.build.in_process import run_stage
from gpucodegen.build.keys import key_of
from gpucodegen.build.programs import runnable_stages
from gpucodegen.build.project import PACKAGE
from gpucodegen.model.options import Options
from gpucodegen.stages.table import EVERY_STAGE, SOURCE, stage_named

COVERED = {
    "__init__.py": "import toy.runtime",
    "stages/__init__.py": "",
    "stages/tile.py": "import json\nfrom toy import pipelines\ndef run():\n    from ..late import function",
    "late.py": "try:\n    pass\nexcept Exception:\n    import toy.transforms.llvm.called",
    "pipelines/__init__.py": "from toy.transforms import address, tile\nimport toy.transforms.llvm.listed",
    "transforms/__init__.py": "",
    "transforms/tile/__init__.py": "from . import broken",
    "transforms/tile/broken.py": "def (",
    "transforms/tile/schedule.mlir": "",
    "transforms/llvm/__init__.py": "",
    "transforms/llvm/called.py": "from mlir import ir",
}
NOT_COVERED = (
    "runtime.py",
    "stages/address.py",
    "transforms/address/__init__.py",
    "transforms/llvm/listed.py",
    "transforms/tile/.schedule.mlir.swp",
)


def test_code_is_what_a_stage_imports_less_the_other_stages_steps_that_pipelines_list(tmp_path):
    package = tmp_path / "toy"
    for name, text in (COVERED | dict.fromkeys(NOT_COVERED, "import numpy")).items():
        write(package / name, text)
    code = code_of(stage_named("tile", "amd"), package)
    assert code.files == {package / name for name in COVERED}
    assert code.libraries == {"json", "mlir"}


@pytest.mark.parametrize("owner", ["tile", "vectorize", "bufferize", "distribute", "address", "llvm"])
def test_a_stages_rewrites_are_in_no_earlier_stages_key(owner):
    def uses(stage):
        return any(file.is_relative_to(PACKAGE / "transforms" / owner) for file in code_of(stage).files)

    assert next(stage.name for stage in EVERY_STAGE if uses(stage)) == owner


ODD_IMPORTS = """
import a.b as c, d
from e import (  # A remark (in brackets).
    f as g,
    h,
)
from i \\
    import j
if c: import k; from l import m
"""


def test_the_quick_search_finds_every_import_that_python_would(tmp_path):
    for file in (write(tmp_path / "odd.py", ODD_IMPORTS), *PACKAGE.rglob("*.py")):
        expected = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                expected |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                expected |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
        assert expected <= imports_of("gpucodegen.module", file), file


MATMUL_THEN_SUM = """
func.func @main(%a: tensor<64x64xf16>, %c: tensor<64x64xf32>, %s: tensor<64xf32>) -> tensor<64xf32> {
  %product = linalg.matmul ins(%a, %a : tensor<64x64xf16>, tensor<64x64xf16>) outs(%c : tensor<64x64xf32>)
    -> tensor<64x64xf32>
  %sum = linalg.reduce { arith.addf } ins(%product : tensor<64x64xf32>) outs(%s : tensor<64xf32>)
    dimensions = [1]
  return %sum : tensor<64xf32>
}
"""


@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
@pytest.mark.parametrize("source", [SQUARE, MATMUL_THEN_SUM], ids=["square", "matmul_then_sum"])
def test_a_stage_calls_no_code_that_its_key_leaves_out(source, target):
    """Fails if a pipeline calls another stage's step rather than listing it."""
    target, files, called = load_target(target), {SOURCE: source.encode()}, set()
    for stage in runnable_stages(target):
        import_module(f"gpucodegen.stages.{stage.module}")
        called.clear()
        sys.settrace(lambda frame, *_: called.add(frame.f_code.co_filename))
        try:
            files |= run_stage(stage, files, target, Options())
        finally:
            sys.settrace(None)
        ours = {file for file in map(Path, called) if file.is_relative_to(PACKAGE)}
        assert ours - code_of(stage).files == {PACKAGE / "build/in_process.py"}, stage.name


def test_keys_hold_the_versions_of_the_tools_that_a_stage_uses():
    def key(stage):
        return key_of(stage_named(stage, "nvidia"), load_target("sm_90"), Options(), {}, {})

    assert key("tile")["tool:xtc-mlir-python-bindings"].startswith("22.")
    assert key("ptx")["tool:llvmlite"].startswith("0.50")
    assert "V13." in key("cubin")["tool:ptxas"]
    assert "tool:ptxas" not in key("ptx")
