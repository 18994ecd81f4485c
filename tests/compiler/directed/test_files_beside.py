"""A schedule and routines in a build: part of the key, and not kernels."""

import json
import shutil

import pytest
from commands import gpucodegen, snakemake
from directed import EXAMPLES


@pytest.mark.long
def test_a_build_follows_the_files_beside_its_kernels(tmp_path):
    kernels, out = shutil.copytree(EXAMPLES, tmp_path / "kernels"), tmp_path / "build" / "gfx942"
    schedule, routines = kernels / "scheduled_matmul.schedule.mlir", kernels / "argmax.routines.ll"
    arguments = ("kernels", "--target", "GFX942:xnack-", "--job-per", "kernel")

    def pipeline():
        return json.loads((out / "scheduled_matmul" / "launch.json").read_text())["dispatches"][0]["pipeline"]

    gpucodegen("build", *arguments, cwd=tmp_path)
    assert sorted(each.name for each in out.iterdir()) == [
        "argmax",
        "biased_matmul",
        "row_sums",
        "scheduled_matmul",
    ]
    assert pipeline() == "transform_dialect"

    schedule.unlink()
    routines.write_text(routines.read_text().replace("%lane = urem", "%lane = modulo"))
    explained = gpucodegen("explain", *arguments[:3], cwd=tmp_path)
    assert "kernels/scheduled_matmul.schedule.mlir is gone" in explained
    assert "kernels/argmax.routines.ll has changed" in explained
    assert "kernels/argmax.routines.ll:12:11: " in gpucodegen("build", *arguments, cwd=tmp_path, fails=True)
    assert pipeline() != "transform_dialect"
    assert not (out / "scheduled_matmul" / "source.schedule.mlir").exists()


def test_snakemakes_own_configfile_may_not_repeat_a_key(tmp_path):
    (tmp_path / "mine.yaml").write_text("targets: [sm_80]\r\ntargets: [sm_90]\r\n", encoding="utf-8")
    output = snakemake("--dry-run", "--configfile", tmp_path / "mine.yaml", cwd=EXAMPLES.parent, fails=True)
    assert "mine.yaml:2:1: not valid YAML: targets is set twice" in output
