"""Whole pipelines, a step at a time."""

import subprocess

import pytest
from commands import MLIR_OPT

from fuzz.edits.subjects import SUBJECTS, built
from gpucodegen.compiler.analysis.dispatch import dispatches_of
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.stages.distribute import steps_of
from gpucodegen.tools.inspection.steps.passes import apply


@pytest.mark.parametrize(
    "name",
    ["mma_sync", "wgmma", "wmma", "mfma", "attention_wgmma", "attention_mfma", "cached_rows", "transpose"],
)
def test_each_step_leaves_valid_text_that_is_all_the_next_one_needs(name):
    subject = SUBJECTS[name]
    files, _ = built(subject)
    texts = [files["4-bufferize.mlir"]]
    with parsed(texts[0]) as module:
        (dispatch,) = dispatches_of(module)
        steps = steps_of(pipeline_of(dispatch))
    for step in steps:
        texts.append(apply(step.name, texts[-1], subject.target, subject.options))
    assert texts[-1] == files["5-distribute.mlir"]
    done = subprocess.run(
        [MLIR_OPT, "--split-input-file"], input=b"// -----\n".join(texts), capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
