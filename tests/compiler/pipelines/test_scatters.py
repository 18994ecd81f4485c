"""Scatters that combine: their work follows the updates, which are applied in order."""

import numpy as np
import pytest
from checked import verdict_on
from compiled import random
from from_jax import agreeing, built, drawn, jax, jnp, launches, lax, long, shaped

from gpucodegen.errors import UserError


def added(x, at, updates, **promises):
    return x.at[at].add(updates, **promises)


def added_once(x, at, updates):
    return added(x, at, updates, unique_indices=True)


@pytest.mark.parametrize(
    ("rows", "count", "target"),
    [
        (300, 70, "sm_90"),
        (20, 70, "gfx942"),
        pytest.param(300, 9, "sm_80", marks=long),
        pytest.param(5, 9, "sm_90", marks=long),
        pytest.param(40000, 200, "gfx942", marks=long),
    ],
)
def test_updates_are_added_in_their_order(rows, count, target):
    x, updates = random((rows, 12), "f32"), random((count, 12), "f32", 1)
    at = drawn(-3, min(rows, count // 2), (count,), np.int32)
    at[::7] = rows + 2
    want, inside = x.copy(), at < rows
    np.add.at(want, at[inside], updates[inside])
    kernel = built(added, x, at, updates, target=target, donate=0).check([x, at, updates], want, exact=True)
    assert "distribute" not in kernel.pipelines


@long
def test_windows_batches_and_several_indices():
    def windows(x, starts, updates):
        return lax.scatter_add(x, starts, updates, lax.ScatterDimensionNumbers((1, 2), (), (1,)))

    x = drawn(-9, 9, (4, 400), np.float32)
    agreeing(windows, x, drawn(-2, 30, (20, 1), np.int32), drawn(-9, 9, (20, 3, 2), np.float32))
    agreeing(jax.vmap(added), x, drawn(0, 9, (4, 11), np.int32), drawn(-9, 9, (4, 11), np.float32))
    at = drawn(0, 4, (2, 50), np.int32)
    agreeing(
        lambda x, at, u: x.at[at[0], :, at[1]].mul(u), x.reshape(4, 4, 100), at, x.reshape(-1, 4)[:50] % 2 + 1
    )


def test_unique_indices_need_no_sort():
    at = np.random.default_rng(0).permutation(300)[:70].astype(np.int32)
    kernel = agreeing(added_once, random((300, 8), "f32"), at, random((70, 8), "f32"), donate=0)
    assert set(kernel.pipelines) == {"vectorize"}


@long
def test_verify_draws_indices_that_keep_that_promise():
    kernel = built(added_once, shaped((80, 8)), shaped((70,), np.int32), shaped((70, 8)))
    assert str(verdict_on(kernel)).startswith("passed whole")
    with pytest.raises(UserError, match="unique_indices repeat"):
        verdict_on(kernel, [random((80, 8), "f32"), np.zeros(70, np.int32), random((70, 8), "f32")])


@long
def test_a_permutation_is_inverted_with_no_sort():
    order = np.random.default_rng(0).permutation(9000).astype(np.int32)
    kernel = agreeing(
        lambda at: jnp.zeros_like(at).at[at].set(jnp.arange(9000, dtype=at.dtype), unique_indices=True), order
    )
    assert set(kernel.pipelines) == {"vectorize"}


@long
def test_of_many_equal_indices_the_last_wins():
    at = drawn(0, 3000, (4200,), np.int32)
    want = np.zeros(9000, np.int32)
    want[at] = np.arange(4200)
    kernel = built(lambda x, at: x.at[at].set(jnp.arange(4200, dtype=np.int32)), want, at)
    kernel.check([np.zeros(9000, np.int32), at], want, exact=True)


@long
def test_counting_into_a_few_bins_is_a_reduction():
    kernel = agreeing(lambda at: jnp.bincount(at, length=8), drawn(0, 10, (3000,), np.int32))
    assert "sort" not in kernel.pipelines and launches(kernel) <= 2


def test_a_few_rows_of_a_large_table_take_a_few_workgroups():
    kernel = built(added, shaped((50000, 4096)), shaped((64,), np.int32), shaped((64, 4096)), donate=0)
    assert max(each["grid"][0] for each in kernel.dispatches) <= 256
