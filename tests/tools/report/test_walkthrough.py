"""Types the example in docs/guides/inspect.md, and expects its output, whatever the figures in that are."""

import json
import os
import re
import sys
from pathlib import Path

import pytest
from commands import ROOT, call

NEXT = "--- the next command ---"


def without_figures(line):
    return re.sub(r"\b\d[\d.]*", "N", " ".join(line.split()))


@pytest.mark.long
def test_the_walkthrough_leads_to_a_tuned_kernel(tmp_path):
    blocks = re.findall(r"```console\n(.*?)```", (ROOT / "docs/guides/inspect.md").read_text(), re.DOTALL)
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

    assert "winner: serial_tiles: [[256]];" in "".join(outputs)
    before, after = (
        json.loads((tmp_path / "scratch" / build / "sm_90/row_sums/launch.json").read_text())["dispatches"][0]
        for build in ("before", "build")
    )
    assert after["registers"] < 0.7 * before["registers"]
