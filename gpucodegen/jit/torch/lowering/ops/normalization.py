"""Softmax and the norms, each in f32 or wider until its result."""

import math
import operator
from collections.abc import Sequence
from functools import partial
from typing import Any

from gpucodegen.jit.torch.lowering.ops.elementwise import computed
from gpucodegen.jit.torch.lowering.ops.reductions import dims_of, moments
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.scalars import Scalar, applied, maximum, select, widened
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, empty, folded, mapped


class Softmax:
    def __init__(self, scores: Tensor, dim: int) -> None:
        self._scores, self._dims = scores, dims_of(scores, dim)
        self.greatest = folded(scores, self._dims, scores.dtype, -math.inf, maximum)
        self._powers = mapped(scores, lambda x, top: applied("math.exp", x - top), scores, self.greatest)
        self.total = folded(self._powers, self._dims, scores.dtype)

    def weights(self, out: Spec) -> Tensor:
        return mapped(out, operator.truediv, self._powers, self.total)

    def safe_weights(self, out: Spec) -> Tensor:
        """Zeros in a row that is all masked."""
        parts = self._powers, self.total, self.greatest
        return mapped(out, lambda x, total, top: select(top.equals(-math.inf), 0, x / total), *parts)


@lowers("_softmax")
def softmax(out: Spec, x: Tensor, dim: int, _: bool) -> Tensor:
    return Softmax(x.to(widened(out.dtype)), dim).weights(out)


@lowers("_safe_softmax")
def safe_softmax(out: Spec, x: Tensor, dim: int, _: Any = None) -> Tensor:
    return Softmax(x.to(widened(out.dtype)), dim).safe_weights(out)


@lowers("_log_softmax")
def log_softmax(out: Spec, x: Tensor, dim: int, _: bool) -> Tensor:
    parts = Softmax(x.to(widened(out.dtype)), dim)
    return computed(
        out, lambda x, top, total: x - top - applied("math.log", total), x, parts.greatest, parts.total
    )


def _normalized(x: Scalar, mean: Scalar, scale: Scalar, weight: Scalar | None, bias: Scalar | None) -> Scalar:
    x = (x - mean) * scale
    x = x if weight is None else x * weight
    return x if bias is None else x + bias


def _reciprocal_deviation(variance: Tensor, epsilon: float) -> Tensor:
    wide = Spec(variance.shape, widened(variance.dtype))
    return computed(wide, lambda variance: applied("math.rsqrt", variance + epsilon), variance)


@lowers("native_layer_norm")
def layer_norm(
    outs: Sequence[Spec], x: Tensor, shape: Any, weight: Tensor | None, bias: Tensor | None, epsilon: float
) -> list[Tensor]:
    variance, mean = moments(x, range(x.rank - len(shape), x.rank))
    scale = _reciprocal_deviation(variance, epsilon)
    return [computed(outs[0], _normalized, x, mean, scale, weight, bias), mean, scale]


@lowers("_native_batch_norm_legit_no_training")
def batch_norm(
    outs: Sequence[Spec],
    x: Tensor,
    weight: Any,
    bias: Any,
    mean: Tensor,
    variance: Tensor,
    _: float,
    epsilon: float,
) -> list[Any]:
    scale = _reciprocal_deviation(variance, epsilon)
    channels = [each and each.permuted([0, *[None] * (x.rank - 2)]) for each in (mean, scale, weight, bias)]
    saved = (partial(_saved, out, each) for out, each in zip(outs[1:], (mean, scale), strict=True))
    return [computed(outs[0], _normalized, x, *channels), *saved]


def _saved(out: Spec, statistic: Tensor) -> Tensor:
    """Only GPUs keep any for the backward pass."""
    return empty(out).tensor() if out.shape == (0,) else statistic
