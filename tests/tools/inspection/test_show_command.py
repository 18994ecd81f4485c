import json
import re

import pytest

from gpucodegen.tools.inspection.listings import disassembler


def test_a_summary_has_the_choice_its_reasons_and_the_resources(project):
    amd, nvidia = project.json("show spread")["kernels"]
    assert (amd["target"], nvidia["target"], nvidia["kernel"]) == ("gfx942", "sm_90", "rows/spread")
    (dispatch,) = nvidia["dispatches"]
    (launched,) = json.loads((project / "build/sm_90/rows/spread/launch.json").read_text())["dispatches"]
    assert dispatch["pipeline"] == "warp_reduction"
    assert [dispatch["sizes"]["threads"], 1, 1] == dispatch["block"] == launched["block"]
    assert dispatch["occupancy"]["warps"] == dispatch["occupancy"]["workgroups"] * dispatch["block"][0] // 32

    text = project.run("show spread -t sm_90")
    assert f"registers  {launched['registers']}, no spills" in text
    assert f"shared     {launched['shared_bytes']:,} bytes" in text
    assert re.search(rf"(?s)declined .*matmul_wgmma[\w, ]*: {dispatch['declined']['matmul_wgmma']}", text)
    assert "\x1b" not in text


@pytest.mark.parametrize(
    ("flags", "file"),
    [
        ("-s tile", "sm_90/gap/2-tile.mlir"),
        ("-s 5", "sm_90/gap/5-distribute.mlir"),
        ("-s ll", "sm_90/gap/kernel.ll"),
        ("-s asm", "sm_90/gap/kernel.ptx"),
        ("-s asm -t gfx942", "gfx942/gap/kernel.s"),
    ],
)
def test_a_stage_piped_elsewhere_is_the_file_itself(project, flags, file):
    assert project.run(f"show gap {flags}") == (project / "build" / file).read_text()


def test_a_terminal_gets_colours_unless_it_declines(project, terminal, monkeypatch):
    plain, coloured = (project / "build/sm_90/gap/2-tile.mlir").read_text(), project.run("show gap -s tile")
    assert re.sub("\x1b.*?m", "", coloured) == plain != coloured
    monkeypatch.setenv("NO_COLOR", "1")
    assert project.run("show gap -s tile") == plain


def test_sass_is_read_out_of_the_cubin(project):
    if not disassembler():
        pytest.skip("needs the package nvidia-cuda-nvdisasm")
    assert re.search(r"FADD R\d+, .*-R\d+", project.run("show gap -s sass"))


def test_a_failed_or_outdated_build_says_so(project):
    project.write("kernels/bad.mlir", "func.func @main(")
    project.build()
    project.edit("kernels/gap.mlir", "subf", "addf")
    assert "the import stage failed: kernels/bad.mlir:1:" in project.run("show bad")
    assert "the import stage failed: kernels/bad.mlir:1:" in project.refusal("verify build/sm_90/bad")
    assert "note: kernels/gap.mlir has changed since this was built" in project.run("show gap")


def test_a_folder_that_no_build_made_has_no_source_to_fall_behind(project):
    project.run("compile kernels/gap.mlir -t sm_90 -o graphs/sm_90/gap")
    assert "note" not in project.run("show gap -o graphs")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("show sprad", "did you mean rows/spread?"),
        ("show gap -s tiel", "did you mean tile?"),
        ("show gap -s sass -t gfx942", "has no kernel.sass"),
        ("show gap -t sm_80", "only for gfx942, sm_90"),
    ],
)
def test_a_slip_is_one_line(project, command, message):
    (line,) = project.refusal(command).splitlines()
    assert message in line
