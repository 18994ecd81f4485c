"""Ragged products: each group of rows is multiplied by a matrix of its own."""

import numpy as np
import pytest
from compiled import MATRIX_PIPELINES
from from_jax import agreeing, built, drawn, jnp, lax, long, shaped, temporary_bytes


def ragged(x, weights, sizes):
    return lax.ragged_dot(x, weights, sizes, preferred_element_type=np.float32)


def operands(rows, groups, dtype=np.float16, depth=96):
    return drawn(-3, 4, (rows, depth), dtype), drawn(-3, 4, (groups, depth, 40), dtype)


@pytest.mark.parametrize(
    ("rows", "sizes", "target"),
    [
        (300, [70, 0, 130, 20], "sm_90"),
        (20, [0, 0, 3, 0, 0, 9, 1, 0], "gfx942"),
        pytest.param(20, [0, 0, 3, 0, 0, 9, 1, 0], "sm_90", marks=long),
        pytest.param(300, [200, -150, 100, 900], "sm_80", marks=long),
        pytest.param(70, [0] * 20 + [2] * 20, "sm_80", marks=long),
        pytest.param(300, [0, 0, 0], "sm_90", marks=long),
    ],
    ids=str,
)
def test_any_sizes_of_groups_are_right(rows, sizes, target):
    kernel = agreeing(ragged, *operands(rows, len(sizes)), np.int32(sizes), target=target)
    assert kernel.pipelines[-1] in MATRIX_PIPELINES


@pytest.mark.parametrize(
    ("rows", "sizes"), [(600, [512, 0, 88]), pytest.param(8, [3, 0, 0, 5], marks=long)], ids=str
)
def test_a_tile_does_not_read_the_matrices_of_groups_that_it_has_no_rows_of(rows, sizes):
    x, weights = operands(rows, len(sizes))
    want = np.asarray(ragged(x, weights, np.int32(sizes)))
    weights[1] = np.nan
    built(ragged, x, weights, np.int32(sizes)).check([x, weights, np.int32(sizes)], want, exact=True)


@long
@pytest.mark.parametrize(
    ("prologue", "dtype"),
    [
        (lambda x: x * 2, np.float16),
        (lambda x: x.astype(np.float32), np.float32),
        (lambda x: jnp.pad(x[:-1], ((0, 1), (0, 0))), np.float16),
    ],
    ids=["product", "cast", "pad"],
)
def test_groups_are_skipped_whatever_computes_the_rows(prologue, dtype):
    def layer(x, weights, sizes):
        return ragged(prologue(x), weights, sizes)

    (x, weights), sizes = operands(600, 3), np.int32([512, 0, 88])
    weights = weights.astype(dtype)
    want = np.asarray(layer(x, weights, sizes))
    weights[1] = np.nan
    built(layer, x, weights, sizes).check([x, weights, sizes], want, exact=True)


@long
@pytest.mark.parametrize(
    "options", [{}, {"group_products": False}, {"parallel_loops_tile_size": 64}], ids=str
)
def test_an_expert_layer_in_f32(options):
    def layer(x, gate, sizes):
        return jnp.maximum(ragged(x, gate, sizes), 0) * ragged(x, gate + 1, sizes)

    agreeing(layer, *operands(150, 2, np.float32, 8), np.int32([100, 40]), **options)


@long
def test_the_rows_may_be_dynamic():
    x, weights = operands(150, 3)
    agreeing(ragged, x, weights, np.int32([10, 100, 30]), shapes=("rows, _", None, None))


def test_at_full_size_nothing_is_copied():
    halves = shaped((8192, 4096), jnp.bfloat16), shaped((8, 4096, 4096), jnp.bfloat16)
    kernel = built(ragged, *halves, shaped((8,), np.int32))
    assert kernel.pipelines[-1] == "matmul_wgmma" and temporary_bytes(kernel) < 1024
    assert not any(each["spill_bytes"] for each in kernel.dispatches)
