"""Attention's backward pass as JAX writes it out, which stores no scores."""

import ml_dtypes
import numpy as np
import pytest
from compiled import assert_close, assert_identical
from from_jax import built, jax, jnp, long, shaped, temporary_bytes

from gpucodegen.verify.api import verify_source


def attention(q, k, v, mask=None, filler=-np.inf, cap=None):
    """On [head, position, column]."""
    scores = jnp.einsum("hid,hjd->hij", q, k, preferred_element_type=np.float32) * np.float32(0.125)
    scores = scores if cap is None else jnp.tanh(scores / cap) * cap
    if mask:
        i, j = (jax.lax.broadcasted_iota(np.int32, scores.shape, axis) for axis in (1, 2))
        scores = jnp.where(mask(i, j), scores, np.float32(filler))
    return jnp.einsum("hij,hjd->hid", jax.nn.softmax(scores).astype(v.dtype), v)


def causal(i, j):
    return j <= i


def with_gradients(function, **settings):
    def step(q, k, v, upstream):
        result, backward = jax.vjp(lambda *operands: function(*operands, **settings), q, k, v)
        return result, *backward(upstream)

    return step


def normal(shapes, dtype):
    return [
        np.random.default_rng(seed).standard_normal(each).astype(dtype) for seed, each in enumerate(shapes)
    ]


def heads(queries, keys, depth, columns=None, dtype=np.float32, count=2):
    shapes = (queries, depth), (keys, depth), (keys, columns or depth), (queries, columns or depth)
    return normal([(count, *each) for each in shapes], dtype)


def gradients_in(kernel):
    return [each for each in kernel.dispatches if each["name"].endswith("attention_gradient")]


def checked(step, arrays, **settings):
    kernel = built(step, *arrays, **settings).check(arrays, *jax.jit(step)(*arrays))
    assert {each["pipeline"] for each in gradients_in(kernel)} == {"vector_distribute"}
    return kernel


@pytest.mark.parametrize(
    ("target", "length", "groups", "depth"),
    [
        ("sm_80", 40, 1, 16),
        pytest.param("sm_90", 200, 1, 64, marks=long),
        pytest.param("gfx942", 70, 2, 32, marks=long),
        pytest.param("sm_90", 140, 3, 128, marks=long),
        pytest.param("gfx1100", 40, 1, 32, marks=long),
    ],
)
def test_jax_own_attention_is_on_the_matrix_units_in_both_directions(target, length, groups, depth):
    step = with_gradients(jax.nn.dot_product_attention, is_causal=True)
    arrays = normal([(1, length, n, depth) for n in (2 * groups, 2, 2, 2 * groups)], ml_dtypes.bfloat16)
    kernel = built(step, *arrays, target=target)
    assert {each["pipeline"] for each in gradients_in(kernel)} == {"vector_distribute"}
    assert "matmul" not in str(kernel.pipelines)
    assert verify_source(jax.jit(step).lower(*arrays).as_text(), target)
    for got, want in zip(kernel(*arrays), step(*(each.astype(np.float32) for each in arrays)), strict=True):
        assert np.linalg.norm(got.astype(np.float32) - want) < 0.01 * np.linalg.norm(want)


@pytest.mark.parametrize(
    ("sizes", "settings", "target"),
    [
        pytest.param((50, 90, 24, 40), {}, "sm_80", marks=long),
        pytest.param((150, 150, 16), {"mask": causal}, "gfx942", marks=long),
        pytest.param((200, 200, 8), {"mask": lambda i, j: (j <= i) & (i - j < 30)}, "sm_80", marks=long),
        pytest.param((70, 33, 16), {"mask": lambda i, j: (i + j) % 3 > 0, "cap": 2}, "sm_90", marks=long),
    ],
)
def test_any_work_on_the_scores_in_f32(sizes, settings, target):
    checked(with_gradients(attention, **settings), heads(*sizes), target=target)


@long
@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_the_results_may_have_their_columns_first(target):
    step, arrays = with_gradients(attention, mask=causal), heads(200, 200, 64, dtype=ml_dtypes.bfloat16)
    source = jax.jit(lambda *arrays: [each.mT for each in step(*arrays)]).lower(*arrays).as_text()
    assert verify_source(source, target, on="kernel.ll")


@long
def test_the_gradients_alone_need_no_forward_pass():
    step = with_gradients(attention, mask=causal)
    checked(lambda *arrays: step(*arrays)[1:], heads(70, 70, 16))


@long
def test_one_build_serves_every_length():
    step = with_gradients(attention, mask=causal)
    kernel = checked(step, heads(40, 70, 16), shapes=("_, i, _", "_, j, _", "_, j, _", "_, i, _"))
    for arrays in (heads(130, 5, 16), heads(3, 100, 16)):
        kernel.check(arrays, *step(*arrays))


@long
@pytest.mark.parametrize(
    "options", [{"recompute_scores": False}, {"skip_pipelines": ["vector_distribute"]}], ids=str
)
def test_stored_scores_and_scalar_code_give_the_same(options):
    step, arrays = with_gradients(attention, mask=causal), heads(20, 20, 8)
    kernel = built(step, *arrays, **options).check(arrays, *step(*arrays))
    assert "vector_distribute" not in kernel.pipelines


@long
@pytest.mark.parametrize(("operand", "value"), [(0, 0.5), (0, 1e10), (1, np.nan), (2, np.inf), (3, np.nan)])
def test_a_finite_mask_gives_what_the_source_gives_for_any_input(operand, value):
    step, arrays = with_gradients(attention, mask=causal, filler=-1e9), heads(512, 512, 8, count=2)
    arrays[operand][1, 300, 0] = value
    kernel = built(step, *arrays, target="sm_80")
    assert sum("attention_bounds" in each["name"] for each in kernel.dispatches) > 1
    for got, want in zip(kernel(*arrays), step(*arrays), strict=True):
        assert_identical(np.isfinite(got), np.isfinite(want))
        assert_close(got[0], want[0])


@long
def test_the_statistics_of_rows_that_are_hidden_or_spoilt_are_those_of_the_source():
    def forward(q, k, v):
        scores = jnp.where(np.tri(40, k=-1, dtype=bool), jnp.einsum("hid,hjd->hij", q, k), -np.inf)
        greatest = scores.max(-1, keepdims=True)
        total = jnp.exp(scores - greatest).sum(-1, keepdims=True)
        return jnp.exp(scores - greatest) / total @ v, greatest, total

    q, k, v, _ = heads(40, 40, 8)
    q[0, 5, 0], q[1, 7, 0] = np.nan, np.inf
    kernel = built(forward, q, k, v).check([q, k, v], *forward(q, k, v))
    assert [each["name"][7:] for each in kernel.dispatches if "attention" in each["name"]] == ["attention"]


@pytest.mark.parametrize(
    "target", ["sm_90", *(pytest.param(each, marks=long) for each in ("sm_80", "gfx942"))]
)
@pytest.mark.parametrize("depth", [64, pytest.param(128, marks=long)])
def test_at_full_size_the_temporaries_are_a_few_values_for_each_row(target, depth):
    step = with_gradients(jax.nn.dot_product_attention, is_causal=True)
    kernel = built(step, *[shaped((3, 3072, 12, depth), jnp.bfloat16)] * 4, target=target)
    assert temporary_bytes(kernel) < 3 * 3072 * 12 * 32
    assert len(gradients_in(kernel)) == 3 and not any(each["spill_bytes"] for each in kernel.dispatches)
