"""Checks: rules outside the main job, added without an edit to any other file."""

import json

import pytest
from commands import write

RULES = """
counting = build.check(
    "count",
    reads=["source.mlir", "kernel.ll", "constants/*.bin"],
    run="gpucodegen.counting:run",
    summary="gpucodegen.counting:summarize",
    options="gpucodegen.counting:CountOptions",
)

rule count:
    input: counting.everything
    localrule: True
    run:
        counting.conclude()

rule count_kernel:
    input: build.file("launch.json"), counting.key
    output: counting.file
    log: counting.log
    group: "kernels"
    run:
        counting.run(wildcards)
"""
CODE = """
import os
from pydantic import BaseModel
from gpucodegen.errors import UserError

class CountOptions(BaseModel, extra="forbid"):
    most: int = 100

def run(folder, target, options):
    words = (folder / "source.mlir").read_text().split()
    open(os.environ["TOY_TRACE"], "a").write(f"{words[0]} count\\n")
    if "refuse" in words:
        raise UserError(f"{folder}/kernel.ll: is too long")
    if "abort" in words:
        os.abort()
    seen = sorted(path.name for path in folder.iterdir())
    return {"words": len(words), "passed": len(words) <= options.most, "seen": seen, "target": target.name}

def summarize(results):
    return "counted " + " ".join(f"{name}={result['words']}" for name, result in results.items())
"""


@pytest.fixture
def checked(built):
    write(built / "workflow/rules/count.smk", RULES)
    write(built / "gpucodegen/counting.py", CODE)
    assert "counted sm_90/a=1 sm_90/b=1\ncount: 2 run, 0 cached\n" in built.snakemake("count")
    assert sorted(built.trace()) == ["a count", "b count"]
    return built


def test_a_check_sees_what_it_declares_and_runs_again_only_when_that_or_its_code_changes(checked):
    result = json.loads((checked / "build/sm_90/a/count.json").read_text())
    assert (result["seen"], result["target"]) == (["constants", "kernel.ll", "source.mlir"], "sm_90")

    checked.set_stage("cubin", 1)
    checked.snakemake()
    assert not (checked / "build/sm_90/a/count.json").exists()
    checked.trace()
    assert "counted sm_90/a=1 sm_90/b=1\ncount: 0 run, 2 cached\n" in checked.snakemake("count")
    assert checked.trace() == []

    checked.replace("gpucodegen/counting.py", '"words": len(words)', '"words": -len(words)')
    assert "counted sm_90/a=-1 sm_90/b=-1\n" in checked.snakemake("count")


@pytest.mark.long
def test_a_result_that_has_not_passed_is_kept_and_fails_every_run(checked):
    checked.kernel("a", "a longer one")
    for _ in range(2):
        checked.trace()
        assert "sm_90/a=3 sm_90/b=1" in checked.snakemake("count", "--config", "count={most: 2}", fails=True)
    assert checked.trace() == []
    output = checked.snakemake("count", "--config", "count={mots: 2}", fails=True)
    assert "config: count: mots: unknown key; the keys are most" in output


@pytest.mark.long
def test_failed_checks_and_kernels_are_listed_after_the_other_results(checked):
    checked.kernel("b", "b refuse")
    checked.kernel("c", "c abort")
    checked.kernel("d", "d", "tile: raise CompileError('too wide')")
    lines = checked.snakemake("count", fails=True).splitlines()
    assert "counted sm_90/a=1" in lines
    assert lines[-3:] == [
        "  kernels/b.mlir:1:1: count: kernel.ll: is too long [sm_90]",
        "  kernels/c.mlir:1:1: internal error in the count check [sm_90]",
        "  kernels/d.mlir:1:1: too wide [sm_90]",
    ]
    assert not (checked / "build/sm_90/b/count.json").exists()
