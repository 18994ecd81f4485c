"""What can be shown without a GPU of the kernels that memory limits, at their full sizes.

`make test` takes a few, and `make evidence` all.
"""

import os
import re
from typing import NamedTuple

import pytest
from commands import ROOT
from memory_bound import WAVES, Built, conflicts

ROWS, COLUMNS = 32768, 4096
MATRIX = ROWS * COLUMNS


class Least(NamedTuple):
    """Elements that must cross to or from memory, and the weights, which each row asks a cache for."""

    streamed: int
    weights: int = 0


LEAST = {
    "elementwise/chain_f32": Least(3 * MATRIX),
    "elementwise/chain_bf16": Least(3 * MATRIX),
    "normalization/softmax_f32": Least(2 * MATRIX),
    "normalization/torch_softmax_bf16": Least(2 * MATRIX),
    "normalization/layer_norm_f32": Least(2 * MATRIX, 2 * COLUMNS),
    "normalization/torch_layer_norm_bf16": Least(2 * MATRIX, 2 * COLUMNS),
    "normalization/jax_rms_norm_f32": Least(2 * MATRIX, COLUMNS),
    "normalization/rms_norm_bf16": Least(2 * MATRIX, COLUMNS),
    "reduction/row_sum_f32": Least(MATRIX + ROWS),
    "reduction/row_sum_bf16": Least(MATRIX + ROWS),
    "reduction/column_sum_f32": Least(MATRIX + COLUMNS),
    "reduction/column_sum_bf16": Least(MATRIX + COLUMNS),
    "data_movement/transpose_f32": Least(2 * 16384**2),
    "data_movement/transpose_bf16": Least(2 * 16384**2),
}
QUICK = [
    ("normalization/torch_layer_norm_bf16", "sm_90"),
    ("normalization/softmax_f32", "gfx942"),
    ("reduction/column_sum_bf16", "sm_90"),
    ("data_movement/transpose_bf16", "gfx942"),
]
ALL = [(kernel, target) for kernel in LEAST for target in WAVES]


@pytest.mark.parametrize(
    ("kernel", "target"), ALL if os.environ.get("GPUCODEGEN_EVIDENCE") == "all" else QUICK
)
def test_each_byte_moves_once_in_wide_accesses_with_no_conflict_or_spill(kernel, target):
    built = Built((ROOT / f"kernels/{kernel}.mlir").read_text(), target)
    profiles, least, size = built.profiles(), LEAST[kernel], 4 if kernel.endswith("f32") else 2
    moved = sum(each.counts.global_memory.bytes_moved for each in profiles)
    assert least.streamed * size <= moved - ROWS * least.weights * size <= 1.1 * least.streamed * size
    assert [(conflicts(each), each.spill_bytes) for each in profiles] == [(0, 0)] * len(profiles)
    assert not {"distribute", "base"} & set(built.pipelines)

    # The machine code of the dispatch that does the work. A sum writes single elements.
    assembly = (built.files.get("kernel.ptx") or built.files["kernel.s"]).decode()
    first = re.split(r"\bret;|s_endpgm", assembly)[0]
    kinds = "ld|load" if "sum" in kernel else "ld|st|load|store"
    accesses = re.findall(rf"\b(?:(?:{kinds})\.global|global_(?:{kinds}))[.\w]*", first)
    assert accesses
    assert all(re.search(r"v4\.[bf]32|v2\.b64|dwordx4|b128", each) for each in accesses), set(accesses)
