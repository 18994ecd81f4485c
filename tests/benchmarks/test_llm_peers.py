"""The peers and the headline figures of the bundle's LLM shapes."""

import os
import sys

import pytest
from commands import ROOT, call

from benchmarks.bundle.headlines import headlines
from benchmarks.llm_shapes import LINEARS, PREFILLS, SHAPES

INTERPRETED = """
import torch
from benchmarks.bundle.triton_peers import triton_peers
from benchmarks.llm_shapes import Linear, Prefill
from benchmarks.references import prefill

torch.manual_seed(0)
cases = [(Linear(m, 300, 256), [(m, 256), (300, 256)], torch.nn.functional.linear) for m in (5, 150)]
cases.append((Prefill(1, 4, 2, 32, 150), [(1, heads, 150, 32) for heads in (4, 2, 2)], prefill))
for shape, sizes, reference in cases:
    inputs = [torch.randn(size) for size in sizes]
    for name, peer in triton_peers(shape, inputs).items():
        peer(*inputs).fill_(torch.nan)
        torch.testing.assert_close(peer(*inputs), reference(*inputs), atol=1e-4, rtol=1e-4)
        print(name)
"""


def test_there_are_twenty_shapes_of_each_kind():
    assert (len(LINEARS), len(PREFILLS), len(SHAPES)) == (20, 20, 40)


def test_headlines_take_each_rivals_best_and_leave_out_what_failed():
    def kernel(ours, problem=None, **peers):
        timed = {name.replace("_", " "): {"microseconds": time} for name, time in peers.items()}
        return {"builds": {"default": {"problem": problem, "time": {"microseconds": ours}}}, "peers": timed}

    kernels = {
        "llm_linear/a": kernel(10, eager=20, triton_1=50, triton_2=40),
        "llm_linear/b": kernel(10, eager=5),
        "llm_linear/wrong": kernel(1, "is wrong", eager=100),
        "llm_prefill/c": kernel(10, eager=1, flash=12, cudnn=9),
        "matmul/other": kernel(1, eager=100),
    }
    assert list(headlines(kernels, "default")) == [
        "llm_linear against cuBLAS, geometric mean of 2: 1.00. The lowest is 0.50, for llm_linear/b.",
        "llm_linear against Triton, geometric mean of 1: 4.00. The lowest is 4.00, for llm_linear/a.",
        "llm_prefill against the best of flash and cuDNN, geometric mean of 1: 0.90."
        " The lowest is 0.90, for llm_prefill/c.",
    ]


@pytest.mark.long
def test_tritons_kernels_match_pytorch_in_its_interpreter(torch, monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setitem(os.environ, "TRITON_INTERPRET", "1")
    assert call(sys.executable, "-c", INTERPRETED, cwd=ROOT).count("triton ") == 9
