"""Attention for training. Its backward pass is spelt out in the form whose scores import never stores."""

import operator
from collections.abc import Sequence
from typing import Any

from gpucodegen.jit.torch.lowering.ops.attention import attended, dropped, grouped, scores_of
from gpucodegen.jit.torch.lowering.ops.products import multiplied
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.reshapes import reshaped
from gpucodegen.jit.torch.lowering.scalars import applied
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, contracted, folded, loops, mapped


@lowers("gpucodegen.attention")
def forward(
    outs: Sequence[Spec],
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    seed: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float,
    _: Any,
) -> Any:
    result, of_rows = attended(outs[0], q, k, v, bias, dropout, is_causal, scale, seed)
    return result, lambda: of_rows(lambda top, _: top), lambda: of_rows(lambda _, total: 1 / total)


@lowers("gpucodegen.attention_backward")
def backward(
    outs: Sequence[Spec],
    upstream: Tensor,
    result: Tensor,
    greatest: Tensor,
    share: Tensor,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    seed: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float,
) -> list[Any]:
    wide, statistics = share.dtype, (each.permuted([0, 1, 2, None]) for each in (greatest, share))
    q, k, v, bias, upstream, result, *of_rows = grouped(q, k, v, bias, upstream, result, *statistics)
    last_two = [*range(q.rank - 2), -1, -2]
    # Each row's sum of its weights times their gradients.
    baseline = folded(
        mapped(Spec(result.shape, wide), operator.mul, upstream, result, dtype=wide), [q.rank - 1], wide
    )
    scores = scores_of(q, k, bias, is_causal, scale)
    weights = mapped(
        scores, lambda score, top, share: applied("math.exp", score - top) * share, scores, *of_rows
    )
    of_weights = dropped(multiplied(upstream, v.permuted(last_two), q.dtype), seed, dropout)
    of_scores = mapped(
        Spec(scores.shape, q.dtype),
        lambda p, dp, mean: p * (dp - mean) * scale,
        weights,
        of_weights,
        baseline,
    )

    def over_queries(pairs: Tensor, matrix: Tensor, out: Spec) -> Tensor:
        """And over the heads that share a key."""
        batch, head, key, column, *inner = loops(q.rank + 1)
        reads = (pairs, [batch, head, *inner, key]), (matrix, [batch, head, *inner, column])
        return contracted(Spec(out.shape, wide), *reads, q.shape[2:-1])

    return [
        lambda: reshaped(multiplied(of_scores, k, q.dtype).to(q.dtype), outs[0].shape),
        lambda: over_queries(of_scores, q, outs[1]),
        lambda: over_queries(dropped(weights, seed, dropout).to(q.dtype), upstream, outs[2]),
    ]
