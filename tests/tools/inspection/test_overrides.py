import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from commands import contents, with_constant

import gpucodegen
from gpucodegen.build.inputs import overrides
from gpucodegen.compiler.stages.table import STAGES

INTERMEDIATES = [
    name for stage in STAGES["nvidia"] for name in stage.outputs if name in overrides.INTERMEDIATES
]
TILE = "overrides/sm_90/gap/2-tile.mlir"
X, Y = np.arange(100, dtype=np.float32), np.full(100, 3, np.float32)


def result(folder="build/sm_90/gap"):
    return gpucodegen.load(folder)(X, Y)


@pytest.fixture
def edited(project):
    assert project.run("override gap -s tile") == f"{TILE}\n"
    project.edit(TILE, "arith.subf", "arith.mulf")
    assert f"note: using the override {TILE}\n" in project.build()
    return project


def test_unedited_overrides_give_the_same_bytes(project):
    before = project.built("sm_90")
    for name in INTERMEDIATES:
        project.run(f"override gap -s {name}")
    assert project.build().count("which is not edited yet") == len(INTERMEDIATES)
    assert project.built("sm_90") == before
    assert {each["state"] for each in project.json("override")["overrides"]} == {"in use, unedited"}


def test_a_build_goes_on_from_an_edit_and_always_says_so(edited):
    np.testing.assert_array_equal(result(), X * Y)
    assert edited.build() == f"note: using the override {TILE}\n"
    assert "2-tile.mlir is from an override" in edited.run("show gap")
    assert TILE in edited.run("compile kernels/gap.mlir -t sm_90 -o one")
    assert contents(Path("one")) == edited.built("sm_90/gap")
    assert "is there already" in edited.refusal("override gap -s tile")

    edited.edit(TILE, "arith.mulf", "arith.addf")
    assert f"{TILE} has changed\n  build/sm_90/gap compiles from vectorize" in edited.run(
        f"explain -t sm_90 --config cache={edited.cache}"
    )
    Path(TILE).unlink()
    assert "override" not in edited.build()
    np.testing.assert_array_equal(result(), X - Y)


def test_an_override_does_not_outlive_its_source(edited):
    edited.edit("kernels/gap.mlir", "^", "// Only a comment.\n")
    assert f"note: using the override {TILE}\n" in edited.build()

    edited.edit("kernels/gap.mlir", "subf", "addf")
    flagged = f"the kernel's source has changed since the override {TILE} was copied"
    assert flagged in edited.build() and flagged in edited.refusal("compile kernels/gap.mlir -t sm_90 -o one")
    assert "kernel.cubin" not in edited.built("sm_90/gap")
    assert "out of date" in edited.run("override")

    Path(f"{TILE}.origin").unlink()
    edited.build()
    np.testing.assert_array_equal(result(), X * Y)


def test_other_settings_are_a_warning_where_the_override_stands_alone(edited):
    edited.run("override gap -s ll")
    edited.edit("overrides/sm_90/gap/kernel.ll", "fmul", "fadd")
    assert f"warning: using the override {TILE}, though" in edited.build(skip_pipelines=("vectorize",))
    np.testing.assert_array_equal(result(), X + Y)
    Path(TILE).unlink()
    assert "has changed since the override overrides/sm_90/gap/kernel.ll" in edited.build()
    assert "launch.json" not in edited.built("sm_90/gap")


def test_a_copy_made_by_hand_gets_its_origin_from_the_next_build(project):
    project.write(TILE, (project / "build/sm_90/gap/2-tile.mlir").read_text().replace("subf", "mulf"))
    project.build()
    origin = json.loads(Path(f"{TILE}.origin").read_text())
    assert origin.keys() == {"format", "source", "replaces"} and origin["format"] == 1
    Path(f"{TILE}.origin").write_text(json.dumps(origin | {"format": 2}))
    assert "of a format other than 1" in project.build()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("2-tile.mlir", "arith.subf", "arith.frob", ":{line}:"),
        ("2-tile.mlir", "arith.subf", "arith.subi", ":{line}:"),
        ("2-tile.mlir", 'pipeline = "', 'pipeline = "no_', ":{line}:3: the vectorize stage cannot go on"),
        ("2-tile.mlir", "gcg.tile", "gcg.tiles", ":{line}:12: the vectorize stage cannot go on"),
        ("3-vectorize.mlir", "in_bounds = .true", "in_bounds = [false", ":{line}:12: the distribute stage"),
        ("kernel.ll", "fsub", "frob", ":{line}:"),
        ("kernel.ptx", "ret;", "frob;", "\n"),
    ],
)
def test_a_broken_edit_is_blamed_on_its_own_line(project, file, old, new, message):
    path = project.run(f"override gap -s {file}").strip()
    line = re.split(old, Path(path).read_text())[0].count("\n") + 1
    project.edit(path, old, new)
    said = project.build().split("\n", 1)[1]
    assert path + message.format(line=line) in said and "bug in gpucodegen" not in said


def test_compile_starts_from_any_intermediate(project):
    built = project.built("sm_90/gap")
    for name in INTERMEDIATES:
        project.run(f"compile build/sm_90/gap/{name} -t sm_90 -o out")
        assert contents(Path("out")) == built, name


def test_compile_takes_an_edit_in_place_or_alone(project):
    shutil.copytree("build/sm_90/gap", "copy")
    project.edit("copy/3-vectorize.mlir", "subf", "mulf")
    project.run("compile copy/3-vectorize.mlir -t sm_90 -o copy")
    np.testing.assert_array_equal(result("copy"), X * Y)

    shutil.copy("copy/3-vectorize.mlir", "mine.mlir")
    assert "--from tile" in project.refusal("compile mine.mlir -t sm_90 -o alone")
    project.run("compile mine.mlir --from vectorize -t sm_90 -o alone")
    assert Path("alone/kernel.cubin").read_bytes() == Path("copy/kernel.cubin").read_bytes()
    assert "configured for sm_90" in project.run("compile copy/6-address.mlir -t sm_80 -o other")


def test_compile_names_what_an_intermediate_needs_beside_it(project):
    shutil.copy("build/sm_90/gap/kernel.ll", "kernel.ll")
    assert "needs 7-llvm.mlir beside it" in project.refusal("compile kernel.ll -t sm_90 -o out")
    assert "gfx942 has no kernel.ptx" in project.refusal(
        "compile build/sm_90/gap/kernel.ptx -t gfx942 -o out"
    )
    project.write("constant.mlir", with_constant())
    project.run("opt constant.mlir import -o 0-import.mlir")
    assert "needs constants/" in project.refusal("compile 0-import.mlir -t sm_90 -o out")
    assert not Path("out").exists()
