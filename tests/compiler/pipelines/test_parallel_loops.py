import numpy as np
import pytest
from compiled import Compiled, random
from hypothesis import given, settings
from hypothesis import strategies as st
from memory_bound import WAVES, Built, permutation, reduction, softmax, window
from programs import DYNAMIC

from gpucodegen.errors import UserError

SOURCES = [
    permutation([5, DYNAMIC, 7], [2, 0, 1], "f16"),
    reduction([9, 6, 11], [1], "i32", "arith.addi"),
    reduction([40], [0], "f32"),
    softmax([DYNAMIC, 10], 1),
    window("conv", "nhwc", [2, 6, 6, 3], 3, "f32", padding=1),
]


@settings(max_examples=3)
@given(st.sampled_from(SOURCES), st.sampled_from(WAVES), st.sampled_from([1, 7, 64]), st.integers(1, 5))
def test_any_dispatch_at_any_tile_size_and_unroll_factor(source, target, size, factor):
    built = Built(source, target, parallel_loops_tile_size=size, parallel_loops_unroll_factor=factor)
    assert [(each["pipeline"], each["block"][0]) for each in built.verified().dispatches] == [
        ("parallel_loops", size)
    ]


def test_the_loops_collapse_and_each_thread_unrolls_its_share():
    x = random((10, 100), "f32")
    options = {"parallel_loops_tile_size": 96, "parallel_loops_unroll_factor": 3}
    kernel = Compiled(permutation(x.shape, [1, 0], "f32"), "sm_90", **options)
    kernel.check([x], np.ascontiguousarray(x.T), exact=True)
    assert kernel.dispatches[0]["grid"] == [4, 1, 1]
    assert kernel.files["5-distribute.mlir"].count(b"memref.store") == 3


def test_tuning_can_ask_for_it_for_one_dispatch():
    source, tuning = SOURCES[1], {"pipeline": "parallel_loops", "workgroup_tile": [64], "thread_tile": [2]}
    [dispatch] = Built(source, "gfx942", tuning).verified().dispatches
    assert (dispatch["grid"][0], dispatch["block"][0]) == (2, 32)
    with pytest.raises(UserError, match="unrolls at most 64"):
        Built(source, "gfx942", {"pipeline": "parallel_loops", "thread_tile": [65]})
