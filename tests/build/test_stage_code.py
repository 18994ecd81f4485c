"""The code and tools that a stage's rebuild key covers."""

import ast
import re
import sys
from importlib import import_module, metadata

import pytest
from commands import ROOT, SQUARE, call, write
from packaging.utils import canonicalize_name
from separate_ops import each_alone
from traced import CHECKS, left_out_of_key, tracing

from gpucodegen.build.cache.code import code_of, imports_of
from gpucodegen.build.cache.keys import implementation_of, key_of
from gpucodegen.build.in_process import compile_in_process, run_stage
from gpucodegen.build.inputs.config import load_target
from gpucodegen.build.programs import runnable_stages
from gpucodegen.build.project import PACKAGE
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.pipelines.directed.choice import DIRECTED
from gpucodegen.compiler.pipelines.selection import STRATEGIES
from gpucodegen.compiler.stages.table import EVERY_STAGE, SOURCE, STAGES, stage_named
from gpucodegen.formats.beside import ROUTINES, SCHEDULE
from gpucodegen.formats.options import Options

COVERED = {
    "__init__.py": "import toy.runtime",
    "compiler/__init__.py": "",
    "compiler/stages/__init__.py": "",
    "compiler/stages/tile.py": (
        "import json\nfrom toy.compiler import pipelines\ndef run():\n    from ...late import function"
    ),
    "late.py": "try:\n    pass\nexcept Exception:\n    import toy.compiler.transforms.llvm.called",
    "compiler/pipelines/__init__.py": (
        "from toy.compiler.transforms import address, tile\nimport toy.compiler.transforms.llvm.listed"
    ),
    "compiler/transforms/__init__.py": "",
    "compiler/transforms/tile/__init__.py": 'from . import broken\nimport_module("toy.on_demand")',
    "compiler/transforms/tile/broken.py": "def (",
    "compiler/transforms/tile/schedule.mlir": "",
    "compiler/transforms/tile/native/deeper/routine.ll": "",
    "on_demand.py": "",
    "compiler/transforms/llvm/__init__.py": "",
    "compiler/transforms/llvm/called.py": "from mlir import ir",
}
NOT_COVERED = (
    "runtime.py",
    "compiler/stages/address.py",
    "compiler/transforms/address/__init__.py",
    "compiler/transforms/llvm/listed.py",
    "compiler/transforms/tile/.schedule.mlir.swp",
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
        return any(
            file.is_relative_to(PACKAGE / "compiler/transforms" / owner) for file in code_of(stage).files
        )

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


@pytest.mark.parametrize(
    "file",
    sorted((PACKAGE / "compiler/pipelines").rglob("*.py")),
    ids=lambda file: f"{file.parent.name}/{file.name}",
)
def test_a_pipeline_uses_a_stages_rewrites_only_in_that_stages_list_of_steps(file):
    """Keys count on it. Tracing cannot show that a constant is read, or reach every branch."""
    nodes = list(ast.walk(ast.parse(file.read_text())))
    stage_of = {
        alias.asname or alias.name: found[1]
        for node in nodes
        if isinstance(node, ast.ImportFrom)
        if (found := re.match(r"gpucodegen\.compiler\.transforms\.(\w+)", node.module))
        if (PACKAGE / "compiler/transforms" / found[1]).is_dir()
        for alias in node.names
    }
    listed = {
        inner: ast.unparse(getattr(node, "target", None) or node.targets[0]).removeprefix("self.")
        for node in nodes
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for inner in ast.walk(node)
    }
    called = {node.func for node in nodes if isinstance(node, ast.Call)}
    for node in (node for node in nodes if isinstance(node, ast.Name) and node.id in stage_of):
        assert listed.get(node) == stage_of[node.id] and node not in called, f"{node.id}, line {node.lineno}"


def corpus(name):
    return (ROOT / f"kernels/{name}.mlir").read_text()


def edited(name):
    return (ROOT / f"fuzz/edits/kernels/{name}.mlir").read_text()


def example(name, beside):
    files = (ROOT / f"examples/{name}{ending}" for ending in (".mlir", beside.removeprefix("source")))
    return next(files).read_text(), "sm_80", {"beside": {beside: next(files).read_bytes()}}


def without(*pipelines):
    return {"skip_pipelines": pipelines}


PACK = """
func.func @main(%x: tensor<64x96xf32>, %y: tensor<8x24x4x8xf32>) -> tensor<8x24x4x8xf32> {
  %z = linalg.pack %x inner_dims_pos = [1, 0] inner_tiles = [4, 8] into %y
    : tensor<64x96xf32> -> tensor<8x24x4x8xf32>
  return %z : tensor<8x24x4x8xf32>
}
"""
ODD_TRANSPOSE = corpus("data_movement/transpose_f32").replace("16384", "1001")
CONVOLUTION = corpus("convolution/resnet_3x3_f16").replace("128", "32")
MATMUL = corpus("matmul/square_4096_f16").replace("4096", "256")
ATTENTION = corpus("attention/torch_sdpa_causal_bf16")
SOFTMAX = corpus("normalization/softmax_f32")
CASES = [
    *((CONVOLUTION, target, {}) for target in ("sm_90", "sm_80", "gfx942", "vulkan")),
    (CONVOLUTION, "sm_80", {"winograd": True}),
    (corpus("convolution/depthwise_3x3_f16"), "gfx942", {}),
    *((MATMUL, target, {}) for target in ("sm_90", "sm_80", "gfx1100", "vulkan", "cpu")),
    (MATMUL, "sm_80", without("matmul_mma_sync")),
    *((ATTENTION, target, {}) for target in ("sm_90", "gfx942")),
    (ATTENTION, "cpu", {"fuse_attention": True}),
    (corpus("matmul/matvec_f16"), "cpu", {}),
    *((SOFTMAX, target, {}) for target in ("sm_90", "cpu")),
    (SOFTMAX.replace("4096", "50000"), "sm_90", {}),
    *((corpus("data_movement/transpose_f32"), target, {}) for target in ("sm_90", "cpu")),
    *((edited("quantized"), target, {}) for target in ("sm_90", "gfx942")),
    *((edited(name), "sm_90", {}) for name in ("scan", "ranks", "uneven_loops")),
    *((edited("gradient"), target, {}) for target in ("sm_90", "gfx942")),
    (corpus("serving/ragged_experts_bf16"), "sm_90", {}),
    (ODD_TRANSPOSE, "gfx942", {}),
    (PACK, "sm_90", {}),
    (corpus("elementwise/jax_adam_f32"), "sm_90", {}),
    (SQUARE, "sm_90", without("vectorize")),
    (SQUARE, "sm_90", without("vectorize", "distribute")),
    (SQUARE, "sm_90", {"parallel_loops_tile_size": 32}),
    (SQUARE, "cpu", without("cpu_vectorize")),
    example("scheduled_matmul", SCHEDULE),
    example("argmax", ROUTINES),
]


def left_out_by_stages(source, target, beside=None, **options):
    """What each stage runs or reads that its key lacks; and the pipelines that were used."""
    target, files, missing = load_target(target), {SOURCE: source.encode(), **(beside or {})}, {}
    for stage in runnable_stages(target):
        import_module(f"gpucodegen.compiler.stages.{stage.module}")
        with tracing() as used:
            files |= run_stage(stage, files, target, Options(**options))
        missing[stage.name] = left_out_of_key(stage, used)
    with parsed(files["1-configure.mlir"]) as module:
        pipelines = {(each.config.pipeline, each.config.strategy) for each in dispatches_of(module)}
    return {stage: names for stage, names in missing.items() if names}, pipelines


@pytest.mark.parametrize("target", ["sm_90", "cpu"])
def test_dividing_and_joining_run_nothing_that_a_stages_key_lacks(target):
    assert left_out_by_stages(each_alone("math.exp %", "math.absf %", "math.exp %"), target)[0] == {}


@pytest.mark.parametrize("source", [CONVOLUTION, ODD_TRANSPOSE], ids=["convolution", "transpose"])
def test_the_stages_that_share_code_with_configure_run_nothing_that_their_keys_lack(source):
    assert left_out_by_stages(source, "sm_80")[0] == {}


@pytest.mark.long
def test_no_stage_runs_what_its_key_lacks_for_any_pipeline_or_vendor():
    reached = set()
    for source, target, options in CASES:
        missing, pipelines = left_out_by_stages(source, target, **options)
        assert missing == {}, (target, pipelines)
        reached |= pipelines
    assert reached == {(each.name, each.strategy) for each in (*STRATEGIES, *DIRECTED)}
    assert {load_target(target).vendor for _, target, _ in CASES} == STAGES.keys()


@pytest.mark.long
@pytest.mark.parametrize("check", CHECKS)
def test_no_check_runs_or_reads_what_its_key_lacks(check, tmp_path):
    """In a process of its own, since files are read and modules are run only once in each."""
    targets = ["sm_90", "gfx942", *["cpu"] * (check in ("verify", "page"))]
    for target in targets:
        source = MATMUL.replace("256", "64") if target != "gfx942" else SOFTMAX.replace("32768", "2")
        for name, content in compile_in_process(source.encode(), target).items():
            write(tmp_path / target / name, "").write_bytes(content)
    assert call(sys.executable, ROOT / "tests/build/traced.py", check, *targets, cwd=tmp_path).split() == []


def test_every_installed_library_that_a_job_imports_has_its_version_in_the_key():
    distributions = metadata.packages_distributions()
    for step in (*EVERY_STAGE, *CHECKS.values()):
        implementation = implementation_of(step)
        tools = {canonicalize_name(part.removeprefix("tool:")) for part in implementation.key}
        code = (file for file in implementation.files if file.suffix == ".py")
        libraries = {name.partition(".")[0] for file in code for name in imports_of("gpucodegen.it", file)}
        for library in libraries & distributions.keys() - {"gpucodegen"}:
            assert tools & set(map(canonicalize_name, distributions[library])), (step.name, library)


def test_keys_hold_the_versions_of_the_tools_that_a_stage_uses():
    def key(stage):
        return key_of(stage_named(stage, "nvidia"), load_target("sm_90"), Options(), {}, {})

    assert key("tile")["tool:xtc-mlir-python-bindings"].startswith("22.")
    assert key("ptx")["tool:llvmlite"].startswith("0.50")
    assert "V13." in key("cubin")["tool:ptxas"]
    assert "tool:ptxas" not in key("ptx")
