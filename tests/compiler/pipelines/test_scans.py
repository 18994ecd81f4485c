"""Cumulative sums and their kin, in blocks that a workgroup scans."""

import ml_dtypes
import numpy as np
import pytest
from from_jax import agreeing, built, drawn, jnp, launches, lax, long, shaped


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "target", "count"),
    [
        ((2, 17001), 1, np.float32, "sm_90", 2),
        ((1300, 3), 0, np.int64, "gfx942", 1),
        pytest.param((70, 17), 1, np.int32, "sm_80", 1, marks=long),
        pytest.param((9, 300), 1, np.int8, "gfx942", 1, marks=long),
        pytest.param((8192,), 0, np.float64, "sm_80", 1, marks=long),
        pytest.param((2, 1500, 20), 1, np.int32, "sm_90", 2, marks=long),
        pytest.param((3, 40, 5, 2), 1, np.int16, "gfx1100", 1, marks=long),
    ],
    ids=str,
)
def test_a_cumulative_sum_along_any_axis(shape, axis, dtype, target, count):
    kernel = agreeing(lambda x: lax.cumsum(x, axis), drawn(-3, 4, shape, dtype), target=target)
    assert launches(kernel) == count and kernel.pipelines[-1] == "scan"


@long
def test_other_ops_reversed_scans_and_epilogues():
    x = drawn(-900, 900, (3, 5000), np.float32)
    x[1, 4500] = np.nan
    agreeing(lambda x: (lax.cummax(x, 1), lax.cummin(x, 1, reverse=True)), x)
    assert launches(agreeing(lambda x: jnp.cumsum(x * 2, 1) > 40, x)) == 1


@long
def test_halves_are_summed_in_f32():
    ones = np.ones((2, 3000), ml_dtypes.bfloat16)
    want = np.cumsum(ones.astype(np.float32), 1).astype(ones.dtype)
    built(lambda x: lax.cumsum(x, 1), ones).check([ones], want, exact=True)


@long
def test_totals_too_many_for_one_block_are_scanned_themselves():
    x = drawn(-3, 4, (66000, 16), np.int32)
    kernel = built(lambda x: lax.cumsum(x, 0), x).check([x], np.cumsum(x, 0, np.int32), exact=True)
    assert launches(kernel) == 3


@long
@pytest.mark.parametrize("options", [{"skip_pipelines": ["scan"]}, {"parallel_loops_tile_size": 64}], ids=str)
def test_any_pipeline_gives_the_same(options):
    kernel = agreeing(lambda x: lax.cumsum(x, 0), drawn(-3, 4, (300, 16), np.int32), **options)
    assert "scan" not in kernel.pipelines


@long
def test_one_build_serves_every_length():
    kernel = built(lambda x: lax.cumsum(x, 1), np.zeros((2, 9), np.int32), shapes=("rows, n",))
    for shape in ((3, 1), (1, 1024), (2, 3100)):
        x = drawn(-3, 4, shape, np.int32)
        kernel.check([x], np.cumsum(x, 1, np.int32), exact=True)
    assert set(kernel.pipelines) == {"warp_reduction", "scan"}


def test_a_scan_of_padded_rows_is_not_taken_for_a_pooling():
    x = drawn(-3, 4, (2, 700), np.int32)
    assert agreeing(lambda x: lax.cumsum(jnp.pad(x, ((0, 0), (3, 2))), 1), x).pipelines == ["scan"]


def test_a_vocabulary_takes_two_launches_and_a_few_shuffles():
    kernel = built(lambda x: jnp.cumsum(x, 1), shaped((32, 128256)))
    assert kernel.pipelines == ["warp_reduction", "scan"]
    assert kernel.assembly.count("shfl.sync") < 40
