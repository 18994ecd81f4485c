"""Seeded random edits, and that the judge of them tells the right from the wrong and the undefined."""

from collections import Counter
from contextlib import closing

import pytest

from fuzz.edits import judge as judging
from fuzz.edits.campaign import Campaign
from fuzz.edits.mutate import plain
from fuzz.edits.subjects import SUBJECTS, built
from gpucodegen.compiler.pipelines.selection import STRATEGIES

QUICK = ("wgmma", "mma_sync_square", "softmax", "cpu_elementwise")


def tally(campaign, seeds):
    with closing(campaign):
        outcomes = [(edit, campaign.judge(edit)) for edit in map(campaign.edit, seeds)]
    assert not [(str(edit), outcome) for edit, outcome in outcomes if outcome.is_fault]
    for edit, outcome in outcomes:
        assert outcome.kind != "refused" or outcome.line > edit.text[: edit.text.index("\nmodule")].count(
            "\n"
        )
    return Counter("changed" if outcome.changes_results else outcome.kind for _, outcome in outcomes)


def test_a_few_edits_to_each_file():
    counts = tally(Campaign(QUICK), range(35))
    assert counts["changed"] >= 5 and counts["changed"] + counts["honoured"] >= 10, counts


@pytest.mark.long
def test_an_edit_to_each_file_of_each_subject():
    counts = tally(Campaign(), range(7 * len(SUBJECTS)))
    assert counts["changed"] >= 60 and counts["refused"] >= 30 and counts["not run"] <= 10, counts


@pytest.mark.long
def test_the_subjects_reach_every_pipeline():
    configured = b"".join(built(subject)[0]["1-configure.mlir"] for subject in SUBJECTS.values()).decode()
    for pipeline in STRATEGIES:
        assert f'pipeline = "{pipeline.name}"' in configured
        assert pipeline.strategy.startswith(("matmul", "vector")) or pipeline.strategy in configured


def test_an_edit_that_a_stage_drops_is_wrong(monkeypatch):
    subject, name = SUBJECTS["base"], "2-tile.mlir"
    own, compiled = plain(built(subject)[0][name]), judging.compiled
    monkeypatch.setattr(judging, "compiled", lambda *_: compiled(subject, name, own))
    assert judging.judge(subject, name, own.replace("addi", "subi")).kind == "wrong"


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("2-tile.mlir", "in (15)", "in (16)", "element 90 of arg0"),
        ("4-bufferize.mlir", "%arg1[%arg2]", "%arg1[0]", "depend on an order"),
        ("4-bufferize.mlir", "linalg.fill", "// linalg.fill", "nothing has written"),
    ],
)
def test_an_undefined_program_is_not_compared(name, old, new, cause):
    text = plain(built(SUBJECTS["base"])[0][name]).replace(old, new)
    if "%arg1[0]" in text:
        text = text.replace("memref<1xi32, strided<[1], offset: ?>>", "memref<1xi32, strided<[1]>>")
    outcome = judging.judge(SUBJECTS["base"], name, text)
    assert outcome.kind == "undefined" and cause in outcome.detail, outcome
