"""Types the examples in the manual, and expects their output."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from commands import ROOT, call, gpucodegen

NEXT = "--- the next command ---"


def without_figures(line):
    return re.sub(r"\b\d[\d.]*", "N", " ".join(line.split()))


def typed(heading, tmp_path):
    """All that a section's commands print. The figures in that may differ from the page's."""
    section = (
        (ROOT / "docs/guides/inspect.md").read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    )
    blocks = re.findall(r"```console\n(.*?)```", section, re.DOTALL)
    steps = [step.splitlines() for step in re.split(r"(?m)^\$ ", "".join(blocks))[1:]]
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    script = f"\necho {NEXT}\n".join(command for command, *_ in steps)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    outputs = call("bash", "-eo", "pipefail", "-c", script, cwd=tmp_path, PATH=path).split(NEXT)
    for (command, *expected), printed in zip(steps, outputs, strict=True):
        lines = set(map(without_figures, printed.splitlines()))
        assert [line for line in expected if without_figures(line) not in lines] == [], (
            f"{command}\n{printed}"
        )
    return "".join(outputs)


@pytest.mark.long
def test_the_walkthrough_leads_to_a_tuned_kernel(tmp_path):
    assert "winner: serial_tiles: [[256]];" in typed("An example", tmp_path)
    before, after = (
        json.loads((tmp_path / "scratch" / build / "sm_90/row_sums/launch.json").read_text())["dispatches"][0]
        for build in ("before", "build")
    )
    assert after["registers"] < 0.7 * before["registers"]


@pytest.mark.long
def test_the_model_fits_one_screen(tmp_path):
    pytest.importorskip("torch")
    assert "6 dispatches in 84 launches" in typed("Look at a model", tmp_path)


@pytest.mark.long
def test_the_page_on_the_stages_has_todays_tiles_and_about_its_lines(tmp_path):
    page = (ROOT / "docs/internals/stages.md").read_text()
    gpucodegen("compile", ROOT / "examples/biased_matmul.mlir", "-t", "sm_80", "-o", "out", cwd=tmp_path)
    configured = (tmp_path / "out/1-configure.mlir").read_text()
    for key in ("workgroup_tile", "serial_tiles", "warps", "threads", "stages", "shared_bytes"):
        assert re.search(rf"{key} = (\[[\d, \[\]]+\]|\d+)", page)[0] in configured
    (stage,) = json.loads(gpucodegen("steps", "out", "-s", "distribute", "--json", cwd=tmp_path))["stages"]
    stated = {
        step: int(n.replace(",", "")) for step, n in re.findall(r"(?m)^\| `(\w+)` .* ([\d,]+) \|$", page)
    }
    assert {each["step"]: each["lines"] for each in stage["steps"]} == pytest.approx(stated, rel=0.1)
