import sys

import pytest
from commands import ROOT, SQUARE, UNKNOWN_OP, call, contents, copy_project, gpucodegen, with_constant, write

from gpucodegen.build.in_process import compile_in_process
from gpucodegen.formats.options import Options

COMPILE = ("compile", "k.mlir", "--target", "sm_90", "-o", "out")


def patch_stage(project, module, statement):
    """Make a stage of the project's copy run `statement` first, with `job` at hand."""
    with (project / f"gpucodegen/compiler/stages/{module}.py").open("a") as file:
        file.write(
            "\n\nimport os\nfrom gpucodegen.errors import CompileError\n"
            f"def run(job, original=run):\n    {statement}\n    return original(job)\n"
        )


def test_the_folder_holds_the_last_compilation_and_nothing_of_an_earlier_one(tmp_path):
    write(tmp_path / "k.mlir", with_constant())
    assert gpucodegen(*COMPILE, cwd=tmp_path) == ""
    assert contents(tmp_path / "out") == compile_in_process(with_constant().encode(), "sm_90")

    write(tmp_path / "k.mlir", SQUARE)
    gpucodegen(
        "compile", "k.mlir", "-t", "gfx942", "-o", "out", "--skip-pipelines", "vectorize", cwd=tmp_path
    )
    expected = compile_in_process(SQUARE.encode(), "gfx942", Options(skip_pipelines=("vectorize",)))
    assert contents(tmp_path / "out") == expected != compile_in_process(SQUARE.encode(), "gfx942")

    write(tmp_path / "k.mlir", UNKNOWN_OP)
    assert gpucodegen(*COMPILE, cwd=tmp_path, fails=True).startswith("k.mlir:3:")
    assert list((tmp_path / "out").iterdir()) == []


def test_a_later_stages_error_points_at_the_source_op(tmp_path):
    project = copy_project(tmp_path)
    write(project / "k.mlir", SQUARE)
    multiply = (
        "min(name for name, (line, _) in json.load(open('out/locations.json'))['ops'].items() if line == 3)"
    )
    patch_stage(project, "configure", f"import json; raise CompileError('too wide; narrow it', {multiply})")
    message = gpucodegen(*COMPILE, cwd=project, fails=True)
    assert message.startswith("k.mlir:3:")
    assert message.endswith(": too wide; narrow it\n")


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("os.write(2, b'LLVM ERROR: no\\n'); os._exit(1)", "exited with status 1\n  LLVM ERROR: no\n"),
        ("import ctypes; ctypes.string_at(0)", "SIGSEGV"),
        ("{}['missing']", "KeyError at gpucodegen.compiler.stages.import_:"),
        ("job.target.vendor", "needs uses_target"),
        ("return {}", "the table lists"),
        ("(deep := lambda n: n and deep(n - 1))(20_000); raise ValueError('got back')", "got back"),
    ],
)
def test_a_fault_in_a_stage_is_a_short_internal_error(tmp_path, statement, cause):
    project = copy_project(tmp_path)
    write(project / "k.mlir", SQUARE)
    write(project / "gpucodegen/compiler/stages/import_.py", "run = None")  # Spares loading MLIR.
    patch_stage(project, "import_", statement)
    message = gpucodegen(*COMPILE, "--shared-memory-limit", "64", cwd=project, fails=True)
    assert message.startswith("k.mlir:1:1: internal error in the import stage\n")
    assert cause in message
    assert "gpucodegen compile k.mlir --target sm_90 --config shared_memory_limit=64 -o " in message
    assert len(message.splitlines()) <= 4
    assert not (project / "out").exists()


@pytest.mark.parametrize(
    ("file", "target", "message"),
    [
        ("missing.mlir", "sm_90", "missing.mlir: No such file"),
        ("out", "sm_90", "out: is a folder"),
        ("out/0-import.mlir", "sm_90", "out/0-import.mlir: would be overwritten"),
        ("missing.mlir", "h100", "unknown target 'h100'"),
    ],
)
def test_a_wrong_argument_is_one_line_and_removes_nothing(tmp_path, file, target, message):
    write(tmp_path / "out/0-import.mlir", SQUARE)
    (line,) = gpucodegen("compile", file, "-t", target, "-o", "out", cwd=tmp_path, fails=True).splitlines()
    assert line.startswith(message)
    assert contents(tmp_path / "out") == {"0-import.mlir": SQUARE.encode()}


def test_the_commands_own_process_loads_nothing_heavy(tmp_path):
    write(tmp_path / "k.mlir", SQUARE)
    script = (
        "import sys; from gpucodegen.cli.main import app; app(standalone_mode=False); print(*sys.modules)"
    )
    modules = set(call(sys.executable, "-c", script, *COMPILE, cwd=tmp_path).split())
    assert "gpucodegen.build.workers.worker" in modules
    assert not modules & {"mlir", "llvmlite", "numpy", "snakemake"}


@pytest.mark.long
def test_a_back_end_that_aborts_on_a_users_target_points_to_it(tmp_path):
    text = (ROOT / "configs/targets/gfx1100.yaml").read_text()
    write(tmp_path / "mine.yaml", text.replace("name: gfx1100", "name: mine").replace("gfx1100", "gfx1030"))
    source = ROOT / "tests/cases/exported/matmul_f16/kernel.mlir"
    output = gpucodegen("compile", source, "--target", "mine.yaml", "-o", "out", cwd=tmp_path, fails=True)
    assert "if you wrote the target mine" in output
