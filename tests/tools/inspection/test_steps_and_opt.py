import os
import re

import pytest

from gpucodegen.compiler.pipelines.selection import STRATEGIES
from gpucodegen.compiler.stages import address
from gpucodegen.compiler.stages.steps import on_dispatch
from gpucodegen.compiler.stages.table import stage_named
from gpucodegen.tools.inspection.steps.registry import registered_steps

FOLDER = "build/sm_90/rows/spread"


def test_every_pipelines_steps_can_be_run_by_name(project):
    steps = registered_steps()
    listed = {step for each in STRATEGIES for step in (*each.tile, *each.vectorize, *each.distribute)}
    assert listed < {entry.step.rewrite for entry in steps.values()}
    assert [each["step"] for each in project.json("opt --list")["steps"]] == list(steps)


def test_the_steps_of_a_stage_run_one_by_one_make_its_file(project):
    before = project.built("")
    stages = project.json("steps spread --dump dumps")["stages"]
    assert all(stage["is_as_built"] for stage in stages) and project.built("") == before
    assert all(0 < sum(step["seconds"] for step in stage["steps"]) <= stage["seconds"] for stage in stages)
    for listed in stages[2:8]:
        stage, names = stage_named(listed["stage"], "nvidia"), [step["step"] for step in listed["steps"]]
        built = (project / FOLDER / stage.outputs[0]).read_text()
        dumps = sorted((project / "dumps" / stage.name).iterdir())
        assert [dump.stem.partition("-")[2] for dump in dumps] == names
        assert dumps[-1].read_text() == built
        assert project.run(f"opt {FOLDER}/{stage.inputs[0]} {' '.join(names)}") == built


def test_steps_show_what_each_changes_under_the_builds_own_options(project):
    project.build(skip_pipelines=("vectorize",))
    text = project.run("steps gap -s configure -s 2 --diff")
    assert re.search(r"\+\+\+ tile/\d\d-\w+.mlir\n(.*\n)*\+.*scf\.", text)
    assert "the options skip it" in text and "note:" not in text


def test_an_abort_is_told_with_its_step_and_leaves_the_dumps_before_it(project, monkeypatch):
    def planted(dispatch):
        os.abort()

    monkeypatch.setattr(address, "STEPS", (address.STEPS[0], on_dispatch(planted)))
    assert "the address stage fails in planted, on main_0" in project.refusal("steps gap -s 6 --dump dumps")
    assert len(os.listdir("dumps/address")) == 1


def test_dumps_replace_earlier_dumps_and_nothing_else(project):
    mine = project.write("dumps/tile/07-notes.mlir", "mine")
    project.run("steps gap -s tile --dump dumps")
    dump = min(mine.parent.iterdir())
    original = dump.read_text()
    dump.write_text("edited")
    copy = re.search("set aside in (.*)", project.run("steps gap -s tile --dump dumps"))[1]
    assert [(project / file).read_text() for file in (mine, dump, copy)] == ["mine", original, "edited"]


def test_opt_runs_stages_and_upstream_passes(project):
    project.run("opt kernels/gap.mlir import configure tile -t sm_90 -o out.mlir")
    assert (project / "out.mlir").read_bytes() == project.built("sm_90/gap")["2-tile.mlir"]
    assert "linalg.generic" in project.run("opt kernels/gap.mlir convert-elementwise-to-linalg canonicalize")
    nested = project.run("opt build/sm_90/gap/4-bufferize.mlir affine-simplify-structures lower-affine")
    assert "affine." not in nested and nested.startswith("#plan")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("opt kernels/gap.mlir to_workgroup", "did you mean to_workgroups"),
        ("opt kernels/gap.mlir to_workgroups", "starts from 1-configure.mlir"),
        ("opt kernels/gap.mlir import configure", "give one with --target"),
        ("opt kernels/gap.mlir canonicalize{no=1}", "no such option"),
        ("opt build/sm_90/gap/launch.json cse", "launch.json:1:"),
        ("opt build/sm_90/gap/0-import.mlir to_workgroups", "as it does from 1-configure.mlir on"),
        ("steps gap -s tiel", "did you mean tile?"),
    ],
)
def test_a_slip_names_its_cause(project, command, message):
    assert message in project.refusal(command)
