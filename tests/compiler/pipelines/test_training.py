"""What a training step has besides attention, as JAX writes it."""

from functools import partial

import numpy as np
import pytest
from compiled import count_dispatches
from from_jax import agreeing, built, drawn, jax, jnp, launches, lax, long, shaped, temporary_bytes

from gpucodegen.compiler.frontend.rewrite import channels_last, thin_windows


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def close(function, *arguments, **settings):
    expected = jax.tree.leaves(jax.jit(function)(*arguments))
    return built(function, *arguments, **settings).check([each.copy() for each in arguments], *expected)


@jax.value_and_grad
def cross_entropy(logits, labels):
    return -jnp.take_along_axis(jax.nn.log_softmax(logits), labels[:, None], 1).mean()


def layer_norm(x, scale, shift):
    centred = x - x.mean(-1, keepdims=True)
    return centred * lax.rsqrt((centred * centred).mean(-1, keepdims=True) + np.float32(1e-5)) * scale + shift


@pytest.mark.parametrize("target", ["sm_90", pytest.param("gfx942", marks=long)])
def test_a_cross_entropy_and_its_gradient(target):
    labels = drawn(-301, 301, (37,), np.int32)
    close(cross_entropy, normal(37, 301), labels, target=target)


def test_at_full_size_they_take_two_launches_and_store_no_logits():
    kernel = built(cross_entropy, shaped((4096, 50304)), shaped((4096,), np.int32))
    assert launches(kernel) <= 2 and temporary_bytes(kernel) < 100_000


@pytest.mark.parametrize("options", [{}, pytest.param({"multi_output_fusion": False}, marks=long)], ids=str)
def test_a_norm_and_its_gradients(options):
    def both(x, scale, shift, upstream):
        result, backward = jax.vjp(layer_norm, x, scale, shift)
        return result, *backward(upstream)

    kernel = close(both, normal(70, 96), normal(96), normal(96), normal(1, 70, 96)[0], **options)
    assert (launches(kernel) <= 2) == (not options)


@long
@pytest.mark.parametrize("shapes", [None, ("rows, _",)], ids=str)
def test_statistics_that_are_results_too_leave_with_their_rows(shapes):
    def standardized(x):
        mean = x.mean(-1, keepdims=True)
        return x - mean, mean, jnp.abs(x - mean).max(-1)

    assert launches(close(standardized, normal(9, 50), shapes=shapes)) == 1


@long
def test_a_row_that_reads_the_statistic_of_another_waits_for_it():
    def shifted(x):
        total = x.sum(-1, keepdims=True)
        return x - jnp.roll(total, 1, 0), x * total.T, total

    agreeing(shifted, drawn(-9, 9, (40, 40), np.float32))


def test_an_optimiser_updates_the_tensors_of_one_shape_together_and_in_place():
    def step(*tensors):
        weights, momenta, gradients = (tensors[n::3] for n in range(3))
        momenta = [m / 2 + g for m, g in zip(momenta, gradients, strict=True)]
        return [each for w, m in zip(weights, momenta, strict=True) for each in (w - m / 4, m)]

    arrays = [
        drawn(-9, 9, shape, np.float32) + n for n in range(24) for shape in [((5, 8), (8,))[n // 3 % 2]]
    ]
    kernel = agreeing(step, *arrays, donate=[n for n in range(24) if n % 3 < 2])
    assert launches(kernel) == 2 and temporary_bytes(kernel) == 0


@long
def test_random_numbers_take_no_loop_on_the_host():
    def dropout(key, x):
        return jnp.where(jax.random.bernoulli(key, np.float32(0.5), x.shape), x, 0)

    kernel = agreeing(dropout, np.uint32([1, 2]), normal(20, 30))
    assert {step["kind"] for step in kernel.plan["functions"][0]["steps"]} == {"launch"} and launches(
        kernel
    ) <= 2


@long
def test_a_short_loop_of_integers_may_flip_and_broadcast():
    x, row = drawn(-3, 4, (4, 8), np.int32), drawn(-3, 4, (1, 8), np.int32)
    agreeing(lambda x, row: lax.fori_loop(0, 4, lambda _, x: jnp.flip(x, 0) * row, x), x, row)


def convolution(x, filters, strides=(2, 2), layout="NHWC", **settings):
    return lax.conv_general_dilated(
        x, filters, strides, "SAME", dimension_numbers=(layout, "HWIO", layout), **settings
    )


@pytest.mark.parametrize(
    ("window", "settings"),
    [
        ((3, 3, 4), {}),
        pytest.param((1, 4, 4), {"strides": (3, 2), "layout": "NCHW"}, marks=long),
        pytest.param(
            (3, 2, 1), {"strides": (2, 4), "rhs_dilation": (3, 2), "feature_group_count": 4}, marks=long
        ),
    ],
    ids=str,
)
def test_both_gradients_of_a_strided_convolution(window, settings):
    gradients = jax.grad(lambda x, w: (convolution(x, w, **settings) ** 2).sum(), (0, 1))
    shape = (2, 4, 9, 10) if "layout" in settings else (2, 9, 10, 4)
    agreeing(gradients, drawn(-2, 3, shape, np.float32), drawn(-2, 3, (*window, 8), np.float32))


@pytest.mark.parametrize(
    ("window", "layout", "settings", "target"),
    [
        ((7, 7, 3), "NCHW", {}, "sm_90"),
        pytest.param((3, 5, 3), "NHWC", {"strides": (1, 3), "rhs_dilation": (2, 1)}, "gfx942", marks=long),
        pytest.param((5, 2, 1), "NCHW", {"strides": (1, 1)}, "sm_80", marks=long),
    ],
    ids=str,
)
def test_a_first_layer_copies_the_rows_of_its_windows(window, layout, settings, target, monkeypatch):
    monkeypatch.setattr(thin_windows, "_LEAST_WORK", 0)
    shape = (2, window[2], 13, 18) if layout == "NCHW" else (2, 13, 18, window[2])
    x, filters = drawn(-2, 3, shape, np.float16), drawn(1, 3, (*window, 32), np.float16)
    x.flat[200] = np.inf  # It must reach no other windows than its own.
    kernel = agreeing(partial(convolution, layout=layout, **settings), x, filters, target=target)
    assert launches(kernel) == 3


@pytest.mark.parametrize("are_constant", [True, pytest.param(False, marks=long)])
def test_a_chain_of_convolutions_transposes_its_image_and_its_filters_once(are_constant, monkeypatch):
    monkeypatch.setattr(channels_last, "_LEAST_WORK", 0)
    filters = [drawn(-1, 2, (32, 32, 3, 3), np.float32) * sign for sign in (1, -1, 0.5)]

    def chain(x, *given):
        for each in given or filters:
            x = jnp.clip(lax.conv(x, each, (1, 1), "SAME"), 0, 2)
        return x

    kernel = agreeing(chain, drawn(0, 2, (1, 32, 5, 6), np.float32), *([] if are_constant else filters))
    assert launches(kernel) == (4 if are_constant else 5)


def test_nothing_multiplies_the_zeros_of_a_transposed_convolution():
    filters = np.float32([[[np.inf, 1]]])
    agreeing(
        lambda x, w: lax.conv_general_dilated(x, w, (1,), [(0, 0)], (2,)), np.ones((1, 1, 3), "f"), filters
    )


@long
def test_a_weight_gradient_splits_its_sum():
    def gradient(x, upstream):
        return jax.vjp(lambda w: convolution(x, w, (1, 1)), jnp.zeros((3, 3, 8, 16), x.dtype))[1](upstream)

    arrays = (drawn(-1, 2, shape, np.float16) for shape in ((8, 28, 28, 8), (8, 28, 28, 16)))
    kernel = agreeing(gradient, *arrays)
    assert kernel.dispatches[-1]["name"].endswith("combine") and kernel.pipelines[0] == "tile_and_fuse"


@pytest.mark.parametrize(("rows", "count"), [(2048, 2), (64, 1)])
def test_weights_are_narrowed_once_for_a_product_of_many_rows(rows, count):
    def product(x, weights):
        return x @ weights.astype(x.dtype)

    source = jax.jit(product).lower(shaped((rows, 1024), jnp.bfloat16), shaped((1024, 1024))).as_text()
    assert count_dispatches(source) == count
