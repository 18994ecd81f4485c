"""Sampling, on a hand-written kernel whose masks and order of tiles can be changed."""

import json
from functools import partial
from pathlib import Path
from string import Template

import pytest
import verified_sources
from commands import ROOT
from verified_sources import mapped

from gpucodegen.runtime.plan import FORMAT
from gpucodegen.verify.api import verify_source

ROWS, COLUMNS = 201, 403
ACROSS, TILES = 26, 26 * 13
SOURCE = mapped("%y = arith.negf %x0 : f32", "f32", shape=(ROWS, COLUMNS))
KERNEL = Template((Path(__file__).parent / "tiled_negation.ll").read_text())
verdict_on = partial(verified_sources.verdict_on, run_on="kernel.ll")


def tiled(folder, grid=TILES, **changes):
    fields = {"order": 1, "rows": ROWS, "columns": COLUMNS, "skipped": "0, 1", "extra": ""} | changes
    text = KERNEL.safe_substitute(fields, grid=grid, tiles=TILES, across=ACROSS, stride=COLUMNS)
    function = {
        "name": "main",
        "arguments": [{"buffer": "arg0", "type": "f32", "shape": [ROWS, COLUMNS]}],
        "results": [{"buffer": "out0", "type": "f32", "shape": [ROWS, COLUMNS]}],
        "outputs": [{"buffer": "out0", "bytes": 4 * ROWS * COLUMNS}],
        "steps": [{"kind": "launch", "dispatch": "negate", "buffers": ["arg0", "out0"], "sizes": []}],
        **{empty: [] for empty in ("temporaries", "constants", "assertions")},
    }
    dispatch = {"name": "negate", "pipeline": "base", "grid": [grid], "block": [256]}
    dispatch |= dict.fromkeys(("shared_bytes", "dynamic_shared_bytes", "registers", "spill_bytes"), 0)
    plan = {"format": FORMAT, "target": "sm_90", "max_grid": [2**31 - 1, 1, 1]}
    plan |= {"functions": [function], "dispatches": [dispatch]}
    for name, content in {"kernel.ll": text, "source.mlir": SOURCE, "launch.json": json.dumps(plan)}.items():
        (folder / name).write_text(content)
    return folder


@pytest.mark.parametrize("changes", [{}, {"order": 11}, {"grid": 132}, {"grid": 131, "order": 25}])
def test_any_order_of_tiles_passes_and_says_that_it_was_sampled(tmp_path, changes):
    verdict = verdict_on(tiled(tmp_path, **changes), coverage="sampled")
    assert verdict.outcome == "passed on samples", verdict
    (check,) = verdict.checks
    assert 3 <= check.workgroups_run < check.workgroups and 0 < check.elements_compared < check.elements
    assert f"{check.workgroups_run} of {check.workgroups:,} workgroups against the source" in str(verdict)


@pytest.mark.parametrize(
    ("changes", "sampled", "whole"),
    [
        ({"columns": COLUMNS - 1}, "out0[200, 402] is not", "out0[0, 402] is never written; 201"),
        ({"rows": ROWS - 1}, "out0[200, 402] is not written", "out0[200, 0] is never written; 403"),
        ({"skipped": "%thread, 37"}, "out0[2, 5] is not written", "out0[2, 5] is never written"),
        ({"skipped": "%down, 9"}, "out0[9, 0] is not written", "out0[9, 0] is never written"),
        ({"rows": ROWS + 1}, "out-of-bounds", "out-of-bounds"),
        ({"extra": "store float %x, ptr addrspace(1) %from, align 4"}, "writes to arg0", "writes to arg0"),
    ],
)
def test_a_wrong_mask(tmp_path, changes, sampled, whole):
    folder = tiled(tmp_path, **changes)
    assert sampled in verdict_on(folder, coverage="sampled").failures[0]
    assert whole in verdict_on(folder, coverage="whole").failures[0]


def test_persistent_workgroups_that_write_too_little(tmp_path):
    verdict = verdict_on(tiled(tmp_path, grid=132, order=11, skipped="%along, 15"), coverage="sampled")
    assert "written" in verdict.failures[0] or "write only" in verdict.failures[0]


@pytest.mark.long
def test_a_huge_dispatch_that_stores_a_value_for_each_row_stays_within_the_default_memory():
    verdict = verify_source((ROOT / "kernels/training/cross_entropy_f32.mlir").read_text(), "gfx942")
    assert verdict.outcome == "passed in part"
    assert "main_0_reduce" in {check.subject for check in verdict.checks if check.elements_compared}
