"""Sorts by workgroups, and top k by selection."""

import ml_dtypes
import numpy as np
import pytest
from from_jax import agreeing, built, drawn, jnp, launches, lax, long, shaped, temporary_bytes


def awkward(shape, dtype=np.float32):
    x = drawn(-50, 50, shape, dtype)
    for number, special in enumerate((np.nan, -0.0, np.inf, -np.inf, -np.nan)):
        x.reshape(-1)[number :: 11 + number] = special
    return x


@pytest.mark.parametrize(
    ("shape", "axis", "dtype", "target", "count"),
    [
        ((3, 700), 1, np.float32, "sm_90", 1),
        ((50, 3), 0, np.int64, "gfx942", 2),
        pytest.param((2, 5000), 1, np.uint32, "gfx942", 1, marks=long),
        pytest.param((700, 17), 1, np.int8, "sm_80", 1, marks=long),
        pytest.param((5, 9), 1, np.float64, "sm_80", 2, marks=long),
        pytest.param((2, 130, 3), 1, ml_dtypes.bfloat16, "gfx1100", 1, marks=long),
        pytest.param((40,), 0, np.bool_, "sm_90", 1, marks=long),
        pytest.param((8300,), 0, np.int16, "sm_90", 3, marks=long),
    ],
    ids=str,
)
def test_a_sort_is_stable_along_any_axis(shape, axis, dtype, target, count):
    x = awkward(shape, dtype) if jnp.issubdtype(dtype, jnp.floating) else drawn(-40, 40, shape, dtype)
    x = x * x.dtype.type(1 << 40) if dtype == np.int64 else x
    kernel = agreeing(
        lambda x: lax.sort((x, lax.broadcasted_iota(np.int32, shape, axis)), axis), x, target=target
    )
    assert launches(kernel) == count and "distribute" not in kernel.pipelines


@pytest.mark.parametrize(
    ("shape", "k", "dtype", "target"),
    [
        ((2, 4203), 5, np.float32, "sm_90"),
        pytest.param((1, 9000), 300, np.float16, "gfx942", marks=long),
        pytest.param((2, 5000), 1, np.int32, "sm_80", marks=long),
    ],
    ids=str,
)
def test_top_k_selects_in_three_launches_and_a_tie_goes_to_the_first(shape, k, dtype, target):
    kernel = agreeing(lambda x: lax.top_k(x, k), drawn(-900, 900, shape, dtype), target=target)
    assert launches(kernel) <= 3


@long
@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_top_k_finds_the_best_wherever_they_lie(dtype):
    least = -np.inf if dtype == np.float32 else np.iinfo(dtype).min
    x = np.stack([np.arange(4101), -np.arange(4101), np.full(4101, least)]).astype(dtype)
    agreeing(lambda x: lax.top_k(x, 40), x)


@long
def test_a_slice_of_a_sort_is_a_selection_unless_more_is_read():
    x = awkward((5000, 2))
    assert launches(agreeing(lambda x: jnp.argsort(x, 0)[3:20:2], x)) == 4
    agreeing(lambda x: (lambda y: (y[:4], y[-1]))(jnp.sort(x, 0)), x)


@long
@pytest.mark.parametrize(
    "options",
    [{"skip_pipelines": ["sort"]}, {"shared_memory_limit": 1024}, {"workgroup_sorts": False}],
    ids=str,
)
def test_any_pipeline_and_any_shared_memory_give_the_same(options):
    agreeing(jnp.argsort, awkward((2, 300)), **options)


@long
def test_a_comparator_of_two_keys_is_merged():
    keys = drawn(0, 4, (90,), np.int32), drawn(0, 9, (90,), np.int8)
    assert "sort" not in agreeing(lambda *keys: lax.sort(keys, num_keys=2), *keys).pipelines


@long
def test_one_build_serves_every_length():
    kernel = built(jnp.sort, np.zeros((2, 9), np.int32), shapes=("rows, n",))
    for shape in ((3, 1), (2, 1100)):
        x = drawn(-999, 999, shape, np.int32)
        kernel.check([x], np.sort(x), exact=True)
    assert "sort" in kernel.pipelines and "tile_and_fuse" not in kernel.pipelines


@long
def test_a_sort_of_joined_rows_is_not_taken_for_a_pooling():
    x = drawn(-99, 99, (2, 300), np.int32)
    assert agreeing(lambda x: jnp.sort(jnp.concatenate([x, -x], 1)), x).pipelines == ["sort"]


@long
def test_a_type_with_no_sign_is_sorted_by_value():
    scales = np.arange(0, 255, 3, dtype=np.uint8)[::-1].copy().view(ml_dtypes.float8_e8m0fnu)
    built(jnp.sort, scales).check([scales], scales[::-1], exact=True)


@long
def test_top_k_of_a_dynamic_batch_is_a_selection():
    x = drawn(-900, 900, (3, 9000), np.float32)
    assert launches(agreeing(lambda x: lax.top_k(x, 5), x, shapes=("rows, _",))) == 3


@long
def test_a_count_of_lesser_elements_that_a_user_writes_out_is_sorted_too():
    keys, queries = drawn(-99, 99, (5000,), np.int32), drawn(-120, 120, (70,), np.int32)
    kernel = agreeing(lambda a, b: (a < b[:, None]).sum(1, dtype=np.int32), keys, queries)
    assert kernel.pipelines == ["sort"]


def test_top_k_of_a_vocabulary_reads_it_once():
    kernel = built(lambda x: lax.top_k(x, 50), shaped((32, 128256)))
    assert kernel.pipelines == ["warp_reduction", "sort", "sort"] and temporary_bytes(kernel) < 300_000
    assert not any(each["spill_bytes"] for each in kernel.dispatches)
