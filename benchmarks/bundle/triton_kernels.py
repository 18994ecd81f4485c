"""A linear layer and causal attention in Triton, as a kernel engineer would write them first."""

import triton
import triton.language as tl


@triton.jit
def linear(
    x, weight, out, M: tl.constexpr, N: tl.constexpr, K: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr,
    BK: tl.constexpr,
):  # fmt: skip
    """K must be a multiple of BK. Tiles go down bands of eight rows, and wrap round at an edge."""
    down, across = tl.cdiv(M, BM), tl.cdiv(N, BN)
    band, within = tl.program_id(0) // (8 * across), tl.program_id(0) % (8 * across)
    height = tl.minimum(down - 8 * band, 8)
    rows = (8 * band + within % height) * BM + tl.arange(0, BM)
    columns, depths = within // height * BN + tl.arange(0, BN), tl.arange(0, BK)
    x += (rows % M)[:, None] * K + depths[None, :]
    weight += (columns % N)[None, :] * K + depths[:, None]
    sums = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        sums = tl.dot(tl.load(x + k), tl.load(weight + k), sums)
    is_inside = (rows[:, None] < M) & (columns[None, :] < N)
    tl.store(out + rows[:, None] * N + columns[None, :], sums.to(out.dtype.element_ty), is_inside)


@triton.jit
def _take_keys(
    sums, total, most, queries, k, v, rows, start, end, S: tl.constexpr, D: tl.constexpr, BN: tl.constexpr,
    MASKED: tl.constexpr,
):  # fmt: skip
    scale: tl.constexpr = 1.44269504 / D**0.5
    for first in range(start, end, BN):
        keys = first + tl.arange(0, BN)
        places = (tl.minimum(keys, S - 1) if MASKED else keys)[:, None] * D + tl.arange(0, D)[None, :]
        scores = tl.dot(queries, tl.load(k + places).T) * scale
        if MASKED:
            scores = tl.where(keys[None, :] <= rows[:, None], scores, float("-inf"))
        new = tl.maximum(most, tl.max(scores, 1))
        weights, correction = tl.exp2(scores - new[:, None]), tl.exp2(most - new)
        total = total * correction + tl.sum(weights, 1)
        sums = tl.dot(weights.to(queries.dtype), tl.load(v + places), sums * correction[:, None])
        most = new
    return sums, total, most


@triton.jit
def prefill(
    q, k, v, out, GROUP: tl.constexpr, S: tl.constexpr, D: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr
):  # fmt: skip
    """BN must divide BM. The longest tiles of each head go first."""
    top, head = (tl.num_programs(0) - 1 - tl.program_id(0)) * BM, tl.program_id(1)
    rows = top + tl.arange(0, BM)
    places = (head * S + tl.minimum(rows, S - 1))[:, None] * D + tl.arange(0, D)[None, :]
    queries = tl.load(q + places)
    k += head // GROUP * S * D
    v += head // GROUP * S * D
    sums, total = tl.zeros((BM, D), tl.float32), tl.zeros((BM,), tl.float32)
    most = tl.full((BM,), float("-inf"), tl.float32)
    sums, total, most = _take_keys(sums, total, most, queries, k, v, rows, 0, top, S, D, BN, False)
    sums, total, most = _take_keys(sums, total, most, queries, k, v, rows, top, top + BM, S, D, BN, True)
    tl.store(out + places, (sums / total[:, None]).to(out.dtype.element_ty), rows[:, None] < S)
