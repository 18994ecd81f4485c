"""What can be shown without a GPU of attention and of ResNet-50's layers, at their full sizes.

`make test-rest` takes one of each, and `make evidence` all.
"""

import json
import os
import re

import pytest
from commands import ROOT
from counting import profiled

from gpucodegen.build.in_process import compile_in_process

FINITE_MASK = "attention/jax_causal_bf16"
QUICK = ("attention/torch_sdpa_causal_bf16", FINITE_MASK, "convolution/resnet_3x3_strided_f16")
ALL = sorted(
    str(path.relative_to(ROOT / "kernels").with_suffix(""))
    for pattern in ("attention/*", "convolution/resnet_?x?_*")
    for path in (ROOT / "kernels").glob(pattern)
)
IS_FULL = os.environ.get("GPUCODEGEN_EVIDENCE") == "all"


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_90", "gfx942", *["sm_80"] * IS_FULL])
@pytest.mark.parametrize("kernel", ALL if IS_FULL else QUICK)
def test_one_dispatch_on_the_matrix_units_with_no_temporaries_spills_or_conflicts(kernel, target):
    files = compile_in_process((ROOT / f"kernels/{kernel}.mlir").read_bytes(), target)
    *bounds, profile = profiled(files, target)
    assert [each.name for each in bounds] == ["main_0_attention_bounds"] * (kernel == FINITE_MASK)
    assert len(json.loads(files["launch.json"])["functions"][0]["temporaries"]) == len(bounds)
    assert not any(each.spill_bytes for each in (*bounds, profile))
    assert profile.counts.matrix_instructions
    assert profile.counts.shared_in_main_loop.conflicts == profile.counts.shared_elsewhere.conflicts == 0
    if target == "sm_90":
        assert b"wgmma.mma_async" in files["kernel.ptx"]
        assert not re.search(rb"wgmma|warpgroup|Performance Loss|warning", files["ptxas.log"])
        assert profile.counts.global_memory.efficiency >= 0.9
