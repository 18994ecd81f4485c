"""Evaluates a reference in float64, so that it can judge PyTorch's own kernels as well as ours."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.overrides import TorchFunctionMode

_MOST_SCORES = 2**28


class InFloat64(TorchFunctionMode):
    """Stands in for the functions that would narrow their results, or that cannot take float64."""

    def __init__(self) -> None:
        super().__init__()
        self.saw_attention = False

    def evaluate(self, function: Callable[..., Any], inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        wide = [
            each.to(torch.float64 if each.is_floating_point() else each.dtype, copy=True) for each in inputs
        ]
        with self:
            return as_tuple(function(*wide))

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if func in (Tensor.half, Tensor.bfloat16, Tensor.float):
            return args[0].double()
        if func is torch._int_mm:
            return (args[0].double() @ args[1].double()).int()
        if func is torch._scaled_mm:
            return args[0] @ args[1] * args[2] * args[3]
        if func is torch._grouped_mm:
            x, matrices, ends = args
            groups = (torch.arange(len(x), device=x.device)[:, None] >= ends).sum(1, keepdim=True)
            return sum((x * (groups == number)) @ matrix for number, matrix in enumerate(matrices))
        if func is F.scaled_dot_product_attention:
            self.saw_attention = True
            return torch.stack([_by_heads(func, *batch, **kwargs) for batch in zip(*args, strict=True)])
        return func(*args, **kwargs)


def _by_heads(
    attention: Callable[..., Tensor], query: Tensor, key: Tensor, value: Tensor, *mask: Tensor, **options: Any
) -> Tensor:
    """In float64 the scores are held in memory, so take a few heads at a time. A mask is the same for all."""
    group, count = len(query) // len(key), max(_MOST_SCORES // (query.shape[-2] * key.shape[-2]), 1)
    parts = (
        each.split(count) for each in (query, *(each.repeat_interleave(group, 0) for each in (key, value)))
    )
    return torch.cat([attention(*heads, *mask, **options) for heads in zip(*parts, strict=True)])


def as_tuple(results: Tensor | Sequence[Tensor]) -> tuple[Tensor, ...]:
    return (results,) if isinstance(results, Tensor) else tuple(results)
