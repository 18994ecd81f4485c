"""Up to 13.0, ptxas packs attention's weights into the registers that hold its queries. The PTX is right."""

import itertools
import math
from importlib import metadata

import pytest
from attending import AttentionProgram
from commands import ROOT
from verified_sources import build, verdict_on

from gpucodegen.compiler.targets.tools import run_tool
from gpucodegen.formats.tuning import Tuning

CAUSAL = ROOT / "kernels/attention/torch_sdpa_causal_bf16.mlir"
SHAPES = [
    AttentionProgram(128, keys, head, head, 1, group, element, style, mask, filler)
    for (head, keys), (group, element, style, mask, filler) in itertools.product(
        [(32, 512), (64, 500), (96, 512), (128, 512)],
        [
            (4, "f16", "torch", "window", -math.inf),
            (1, "bf16", "jax", "causal", -1e30),
            (2, "bf16", "torch", "additive", 0),
        ],
    )
]


def test_verify_fails_the_cubin_of_ptxas_12_9_and_passes_todays(tmp_path):
    tuning = {"main_0_attention": Tuning(holds_queries=True, overlaps_softmax=False, persistent=False)}
    assert verdict_on(build(tmp_path, CAUSAL.read_text(), tuning=tuning), run_on="binary")
    old = metadata.distribution("nvidia-cuda-nvcc-cu12").locate_file("nvidia/cuda_nvcc/bin/ptxas")
    cubin = run_tool(old, ["--gpu-name=sm_90a"], "kernel.ptx", (tmp_path / "kernel.ptx").read_bytes()).binary
    (tmp_path / "kernel.cubin").write_bytes(cubin)
    verdict = verdict_on(tmp_path)
    assert "compared are wrong" in verdict.failures[0] and verdict.llvm_outcome == "passed on samples"


@pytest.mark.long
@pytest.mark.parametrize("program", SHAPES, ids=lambda each: f"{each.head}-{each.style}-{each.mask}")
def test_masked_attention_is_right_in_its_cubin(tmp_path, program):
    assert verdict_on(build(tmp_path, str(program)), run_on="binary")
