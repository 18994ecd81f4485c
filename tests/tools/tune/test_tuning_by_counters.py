"""`gpucodegen tune` with no GPU."""

import json

import pytest
from commands import write
from typer.testing import CliRunner

from gpucodegen.build.inputs.tuning import TuningFiles
from gpucodegen.cli.main import app

SOURCE = """!t = tensor<8192xf32>
func.func @main(%a: !t, %b: !t) -> (!t, !t) {
  FIRST
  SECOND
  return %x, %y : !t, !t
}"""
POOR = "{gcg.tuning = {workgroup_tile = [8192]}}"  # One workgroup does it all, so the first moves gain.
SQUARE, NEGATION = f"%x = arith.mulf %a, %a {POOR} : !t", f"%y = arith.negf %b {POOR} : !t"
FIRST, SECOND = "main_0_elementwise", "main_1_elementwise"


def gpucodegen(command):
    return CliRunner().invoke(app, command, catch_exceptions=False).stdout


@pytest.mark.long
def test_a_winner_is_written_with_a_digest_by_which_builds_and_later_searches_find_it(tmp_path, monkeypatch):
    def save(first, second):
        write(tmp_path / "kernels/two.mlir", SOURCE.replace("FIRST", first).replace("SECOND", second))

    def tune(dispatch):
        printed = gpucodegen(
            f"tune two --tuning=tuning --cores=1 --by=counters --budget=2 --dispatch={dispatch}"
        )
        return printed, TuningFiles(tmp_path / "tuning", []).entries("two", "sm_90")

    def grids():
        gpucodegen("compile kernels/two.mlir -t sm_90 -o out --tuning tuning")
        return [each["grid"] for each in json.loads((tmp_path / "out/launch.json").read_text())["dispatches"]]

    monkeypatch.chdir(tmp_path)
    save(SQUARE, NEGATION)
    printed, winners = tune(FIRST)
    assert "estimate from counters" in printed and list(winners) == [FIRST] and winners[FIRST].digest
    tuned, untuned = grids()
    assert tuned != untuned

    save(NEGATION, SQUARE)
    assert grids() == [untuned, tuned]
    _, renumbered = tune(FIRST)
    assert renumbered[SECOND] == winners[FIRST] and renumbered[FIRST].digest != winners[FIRST].digest

    save(NEGATION, SQUARE.replace("mulf", "addf"))
    printed, left = tune(FIRST)
    assert f"removed the entries that no longer apply: {SECOND}" in printed and list(left) == [FIRST]


@pytest.mark.long
def test_a_dispatch_is_tuned_once_for_all_of_its_launches(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    again = SQUARE.replace("%x", "%y").replace("%a", "%b")
    write(tmp_path / "kernels/two.mlir", SOURCE.replace("FIRST", SQUARE).replace("SECOND", again))
    (tmp_path / "tuning").mkdir()
    printed = gpucodegen(f"tune two --tuning=tuning --cores=1 --by=counters --budget=2 --dispatch={SECOND}")
    assert printed.count("winner:") == 1
    assert list(TuningFiles(tmp_path / "tuning", []).entries("two", "sm_90")) == [FIRST]
    gpucodegen("compile kernels/two.mlir -t sm_90 -o out --tuning tuning")
    (dispatch,) = json.loads((tmp_path / "out/launch.json").read_text())["dispatches"]
    assert dispatch["grid"][0] > 1
    assert f"2, also as {SECOND}" in gpucodegen("show out")
