import re
import shutil

import pytest
from inspected import GAP


def test_a_stage_is_compared_with_what_it_was_made_from(project):
    text = project.run("diff gap -s vectorize")
    assert text == project.run("diff gap -s 2 -s 3")
    assert text.startswith("--- build/sm_90/gap/2-tile.mlir\n+++ build/sm_90/gap/3-vectorize.mlir\n@@")
    assert re.search(r"(?m)^-.*linalg\.generic", text)
    assert re.search(r"(?m)^\+.*arith\.subf .* : vector<", text)
    assert "loc(" not in text


def test_two_targets_part_at_configure(project):
    assert "are the same" in project.run("diff spread -t sm_90 -t gfx942 -s import --exit-code")
    compared = project.json("diff spread -t sm_90 -t gfx942 --exit-code", status=1)
    assert compared["first_file"] == "1-configure.mlir"
    assert "+++ build/gfx942/rows/spread/1-configure.mlir" in project.run("diff sm_90/spread gfx942/spread")


def test_two_builds_list_the_kernels_whose_code_or_resources_changed(project):
    for name in ("gone", "renumbered", "breaks"):
        project.write(f"kernels/{name}.mlir", GAP)
    project.build()
    shutil.copytree("build", "before")
    shutil.rmtree("build/sm_90/gone"), shutil.rmtree("build/.gpucodegen/sm_90/gone")
    (project / "kernels/gone.mlir").rename("kernels/new.mlir")
    project.edit("kernels/gap.mlir", "subf", "mulf")
    project.edit("kernels/breaks.mlir", "subf", "frobnicate")
    project.edit("build/sm_90/renumbered/kernel.ptx", r"%rd(\d+)\b", r"%rd10\1")
    project.edit("build/sm_90/renumbered/kernel.ptx", r"%rd<\d+>", "%rd<1100>")
    entry = "{rows/spread: {sm_90: {main_0_reduction: {threads: 32}}}}"
    name = project.json("show spread")["kernels"][1]["dispatches"][0]["name"]
    project.write("tuning/t.yaml", f"format: 1\nkernels: {entry.replace('main_0_reduction', name)}")
    project.build(tuning="tuning")

    changes = {each["kernel"]: each for each in project.json("diff before build -t sm_90")["kernels"]}
    assert changes.pop("sm_90/renumbered")["status"] in ("same", "same code")
    assert {name: (each["status"], each["first_file"]) for name, each in changes.items()} == {
        "sm_90/breaks": ("broken", "0-import.mlir"),
        "sm_90/gap": ("changed", "0-import.mlir"),
        "sm_90/gone": ("removed", None),
        "sm_90/new": ("added", None),
        "sm_90/rows/spread": ("changed", "1-configure.mlir"),
    }
    text = project.run("diff before")
    assert re.search(r"sm_90/rows/spread .* block \[\d+, 1, 1\] -> \[32, 1, 1\]", text)
    assert "gfx942" not in text and "renumbered" not in text
    assert re.search(r"(?m)^\+.*mul\S*f32", project.run("diff before build -k gap -s ptx"))


def test_a_terminal_marks_the_words_that_changed(project, terminal):
    project.write("other.mlir", GAP.replace("subf", "mulf").replace("%gaps", "%0"))
    text = project.run("diff kernels/gap.mlir other.mlir")
    assert re.findall(r"\x1b\[3[12];7m(.*?)\x1b", text) == ["subf", "mulf"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("diff gap", "compare it with what?"),
        ("diff gap -s source", "nothing comes before the source"),
        ("diff build nowhere", "nowhere: holds no build"),
        ("diff build build -s tile", "name it with --kernel"),
        ("diff build build -t sm_80", "is built for sm_80"),
    ],
)
def test_a_slip_is_one_line(project, command, message):
    (line,) = project.refusal(command).splitlines()
    assert message in line
