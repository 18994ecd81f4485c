"""The ops that stand for an attention name the source ops whose places they take."""

import json
import re

import pytest
from commands import ROOT

from gpucodegen.build.in_process import compile_in_process


@pytest.mark.parametrize("kernel", ["jax_causal_bf16", "torch_sdpa_causal_bf16"])
def test_each_step_of_an_online_softmax_keeps_its_source_op(kernel):
    source = (ROOT / f"kernels/attention/{kernel}.mlir").read_text()
    files = compile_in_process(source.encode(), "sm_80", until="vectorize")
    positions, lines = json.loads(files["locations.json"])["ops"], source.splitlines()

    def sources_of(op):
        keys = re.findall(rf'= {op}.* loc\("(s\d+)"\)', files["3-vectorize.mlir"].decode())
        return {positions[key][0]: lines[positions[key][0] - 1] for key in keys}

    for op, written in {
        "arith.subf": "arith.subf",
        "math.exp2": "math.exp",
        "arith.divf": "arith.divf",
    }.items():
        (line,) = sources_of(op).values()
        assert written in line
    products, reductions = sources_of("vector.contract"), sources_of("vector.multi_reduction")
    assert len(products) == 2 and sum(min(products) < line < max(products) for line in reductions) == 2
