"""Folders as earlier versions wrote them, which must go on running. Never build these again."""

import json
from pathlib import Path

import numpy as np
import pytest
from commands import ROOT, SQUARE

from gpucodegen import UserError, load
from gpucodegen.build.in_process import compile_in_process

STORED = Path(__file__).with_name("stored_folders")
X = np.arange(1024, dtype=np.float32)


@pytest.mark.parametrize(
    ("folder", "number", "arguments", "expected"),
    [
        (STORED / "format_1", 1, (X[:77], X[3:80]), 2 * X[:77] + 3),
        (ROOT / "tests/cli/stored_build/sm_90/sq", 1, (X + 1,), 2 * X + 1),
        (STORED / "format_2", 2, (X[:8], 5), 32 * X[:8]),
    ],
    ids=["early format 1", "late format 1", "format 2"],
)
def test_an_earlier_format_runs(folder, number, arguments, expected):
    program = load(folder)
    assert program.folder.plan["format"] == number
    assert np.array_equal(program(*arguments), expected)


def test_the_checks_of_an_earlier_format_still_hold():
    with pytest.raises(UserError, match=r"7.* 8"):
        load(STORED / "format_1")(X[:7], X[:8])


def test_one_format_is_written_with_and_without_loops():
    sources = SQUARE.encode(), (STORED / "format_2/source.mlir").read_bytes()
    plans = (json.loads(compile_in_process(source, "gfx942")["launch.json"]) for source in sources)
    assert [plan["format"] for plan in plans] == [3, 3]
