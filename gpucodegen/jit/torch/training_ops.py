"""Ops of our own for training, which keep less for the backward pass than PyTorch's do.

Each has a lowering. Its body here is what it means, and runs only if it cannot be compiled.
"""

import math
from typing import Any

import torch
from torch import Tensor

PHILOX_ROUNDS, PHILOX_MULTIPLIER, PHILOX_KEY_STEP = 10, 0xD256D193, 0x9E3779B9
_WORD = 2**32 - 1


def threshold(dropout: float) -> int:
    """An element is dropped if its random word is under this."""
    return min(round(dropout * 2**32), _WORD)


@torch.library.custom_op("gpucodegen::kept", mutates_args=())
def kept(seed: Tensor, shape: list[int], dropout: float) -> Tensor:
    """By Philox2x32-10 of each element's position, so any kernel can work it out again."""
    position = torch.arange(math.prod(shape), device=seed.device).view(shape)
    low, high, key = position & _WORD, (position ^ seed) >> 32, seed & _WORD
    for _ in range(PHILOX_ROUNDS):
        product = low * PHILOX_MULTIPLIER
        low, high, key = ((product >> 32) ^ key ^ high) & _WORD, product & _WORD, key + PHILOX_KEY_STEP
    return low >= threshold(dropout)


@kept.register_fake
def _(seed: Tensor, shape: list[int], dropout: float) -> Tensor:
    return seed.new_empty(shape, dtype=torch.bool)


def _wide(x: Tensor, heads: int = 0) -> Tensor:
    """With a copy for each of so many heads."""
    x = x.to(torch.promote_types(x.dtype, torch.float32))
    return x.repeat_interleave(heads // x.shape[1], 1) if heads else x


def _scores(q: Tensor, k: Tensor, bias: Tensor | None, is_causal: bool, scale: float) -> Tensor:
    scores = _wide(q) @ _wide(k, q.shape[1]).mT * scale + (0 if bias is None else bias)
    return scores.masked_fill(torch.ones_like(scores).triu(1) > 0, -math.inf) if is_causal else scores


def _dropped(x: Tensor, seed: Tensor | None, dropout: float) -> Tensor:
    return x if seed is None else torch.where(kept(seed, list(x.shape), dropout), x / (1 - dropout), 0)


@torch.library.custom_op("gpucodegen::attention", mutates_args=())
def attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    seed: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float,
    order: list[int],
) -> tuple[Tensor, Tensor, Tensor]:
    """The result, with its dimensions in that order in memory; each row's greatest score; and its weight.

    One log-sum-exp would lose that weight where a finite mask hides a whole row.
    """
    (result, greatest, share), scores = _results(q, k, v, order), _scores(q, k, bias, is_causal, scale)
    greatest.copy_(scores.amax(-1).nan_to_num(math.nan, math.inf, 0))
    powers = (scores - greatest[..., None]).exp()
    share.copy_(powers.sum(-1).reciprocal().nan_to_num(math.nan, 0))
    weights = _dropped(powers * share[..., None], seed, dropout)
    return result.copy_(weights @ _wide(v, q.shape[1])), greatest, share


@attention.register_fake
def _results(q: Tensor, k: Tensor, v: Tensor, *others: Any) -> tuple[Tensor, ...]:
    result = torch.empty_permuted((*q.shape[:-1], v.shape[-1]), others[-1], dtype=q.dtype, device=q.device)
    wide = torch.promote_types(q.dtype, torch.float32)
    return result, *(q.new_empty(q.shape[:-1], dtype=wide) for _ in range(2))


@torch.library.custom_op("gpucodegen::attention_backward", mutates_args=())
def attention_backward(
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
) -> tuple[Tensor, Tensor, Tensor]:
    weights = (_scores(q, k, bias, is_causal, scale) - greatest[..., None]).exp() * share[..., None]
    upstream = _wide(upstream)
    of_weights = _dropped(upstream @ _wide(v, q.shape[1]).mT, seed, dropout)
    of_scores = weights * (of_weights - (upstream * result).sum(-1, keepdim=True)) * scale
    of_keys, of_values = (
        each.unflatten(1, (k.shape[1], -1)).sum(2)
        for each in (of_scores.mT @ _wide(q), _dropped(weights, seed, dropout).mT @ upstream)
    )
    dq, dk, dv = map(torch.empty_like, (q, k, v))
    return dq.copy_(of_scores @ _wide(k, q.shape[1])), dk.copy_(of_keys), dv.copy_(of_values)


@attention_backward.register_fake
def _(*operands: Any) -> tuple[Tensor, ...]:
    return tuple(map(torch.empty_like, operands[4:7]))


def _keep(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*output, *inputs[:5])
    ctx.settings = inputs[5:-1]


def _gradients(ctx: Any, upstream: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    return *attention_backward(upstream, *ctx.saved_tensors, *ctx.settings), *[None] * 6


attention.register_autograd(_gradients, setup_context=_keep)
