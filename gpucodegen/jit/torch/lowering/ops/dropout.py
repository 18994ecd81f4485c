"""Dropout by a counter-based generator: each element's fate follows from a seed and its position."""

from collections.abc import Sequence
from typing import Any

import torch

from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.scalars import Scalar, applied
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, generated
from gpucodegen.jit.torch.training_ops import PHILOX_KEY_STEP, PHILOX_MULTIPLIER, PHILOX_ROUNDS, threshold


@lowers("gpucodegen.kept")
def kept(out: Spec, seed: Tensor, _: Any, dropout: float) -> Tensor:
    def is_kept(point: Sequence[Scalar], seed: Scalar) -> Scalar:
        position = seed ^ seed if not point else point[0]
        for index, size in zip(point[1:], out.shape[1:], strict=True):
            position = position * size + index
        position = position.to(torch.int64)
        low, high, key = position.to(torch.uint32), _high(position ^ seed), seed.to(torch.uint32)
        for _ in range(PHILOX_ROUNDS):
            product = low.to(torch.uint64) * PHILOX_MULTIPLIER
            low, high, key = _high(product) ^ key ^ high, product.to(torch.uint32), key + PHILOX_KEY_STEP
        return low >= threshold(dropout)

    return generated(Spec(out.shape, torch.bool), is_kept, seed)


def _high(words: Scalar) -> Scalar:
    return applied("arith.shrui", words, 32).to(torch.uint32)
