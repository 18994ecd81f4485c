"""A finite mask in attention gives what the source gives, and skips steps only where the data allow."""

import numpy as np
import pytest
from attending import AttentionProgram
from compiled import Compiled, assert_close, imported, random
from counting import profiled

KEYS, QUERIES, HEAD = 520, 130, 32
STYLES = [("torch", -1e9), ("jax", -1e9), ("jax", -2.4e38)]  # torch adds its mask, and jax selects it.


def causal(style, filler, **changes):
    shape = {"queries": QUERIES, "keys": KEYS, "heads": 6, "element": "bf16"} | changes
    return AttentionProgram(style=style, mask="causal", filler=filler, **shape)


def as_written(program, q, k, v):
    """By NumPy, with the scores rounded to f32 as the source has them."""
    with np.errstate(all="ignore"):
        q, k, v = (np.repeat(x.astype(np.float64), len(q) // len(x), 0) for x in (q, k, v))
        scores = (np.einsum("hid,hjd->hij", q, k) / np.sqrt(HEAD)).astype(np.float32)
        hidden = np.float32(program.filler) + (scores if program.style == "torch" else 0)
        scores = np.where(np.tri(*scores.shape[1:]), scores, hidden).astype(np.float64)
        powers = np.exp(scores - scores.max(-1, keepdims=True))
        return np.einsum("hij,hje->hie", powers / powers.sum(-1, keepdims=True), v)


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
@pytest.mark.parametrize(("style", "filler"), STYLES)
def test_each_head_heeds_the_hidden_keys_that_matter(target, style, filler):
    program = causal(style, filler)
    q, k, v = (random(shape, "bf16", n) for n, shape in enumerate(program.shapes()))
    q[1:4, :, 0] = 1
    k[1, -1, 0] = 1e12  # It outweighs a mask that is added.
    k[2, :3, 0] = -1e12  # The first rows see nothing as high as the mask,
    k[3, 0, 0] = -np.inf  # however low it is.
    k[4, -2, 5] = v[5, -3, 7] = np.nan
    kernel = Compiled(program, target)
    assert [each["name"] for each in kernel.dispatches] == ["main_0_attention_bounds", "main_0_attention"]
    for got, want in zip(kernel(q, k, v)[0], as_written(program, q, k, v), strict=True):
        assert_close(got, want)


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_80", "sm_90", "gfx1100"])
@pytest.mark.parametrize("changes", [{"heads": 1, "group": 2}, {"heads": 2, "dynamic": "ij"}])
def test_grouped_heads_and_dynamic_lengths(target, changes):
    program = causal("jax", -1e9, **changes)
    q, k, v = (random(shape, "bf16", n) for n, shape in enumerate(program.shapes()))
    q[1, 0] = -1e12 * k[-1, 0].astype(np.float32)
    Compiled(program, target).check([q, k, v], as_written(program, q, k, v))


@pytest.mark.long
@pytest.mark.parametrize("target", ["sm_90", "gfx942"])
def test_ordinary_data_take_no_more_products_than_under_minus_infinity(target):
    def products(filler):
        program = causal("jax", filler, queries=1024, keys=1024, head=128, columns=128, heads=1)
        *_, profile = profiled(Compiled(program, target).files, target)
        assert profile.spill_bytes == 0
        return profile.counts.matrix_instructions

    assert products(-1e9) == products(-np.inf)


def test_few_keys_are_not_worth_the_test():
    assert "attention_bounds" not in imported(causal("jax", -1e9, keys=256))


@pytest.mark.parametrize("filler", [-1e4, -np.inf])
def test_no_test_for_a_mask_that_real_scores_could_reach_or_that_none_can(filler):
    assert "attention_bounds" not in imported(causal("jax", filler))
