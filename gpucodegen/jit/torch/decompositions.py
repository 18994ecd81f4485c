"""The ops that PyTorch rewrites in terms of others, before they are lowered."""

import operator
from collections.abc import Callable, Sequence
from functools import cache
from itertools import accumulate
from typing import Any

import torch
from torch._decomp import core_aten_decompositions, get_decompositions
from torch.fx.experimental.symbolic_shapes import statically_known_true

from gpucodegen.jit.torch.foreach import foreach_decompositions
from gpucodegen.jit.torch.lowering import ops  # noqa: F401
from gpucodegen.jit.torch.lowering.registry import LOWERINGS, ops_named
from gpucodegen.jit.torch.transformer_layers import encoder_layer, multi_head_attention

aten = torch.ops.aten

_BEYOND_THE_CORE = """
    _adaptive_avg_pool2d _batch_norm_no_update _batch_norm_with_update _batch_norm_with_update_functional
    _native_batch_norm_legit _native_batch_norm_legit_functional _upsample_nearest_exact1d
    _upsample_nearest_exact2d _upsample_nearest_exact3d adaptive_max_pool2d adaptive_max_pool3d addmv
    dist elu grid_sampler_2d linalg_vector_norm narrow_copy native_batch_norm
    native_group_norm permute_copy special_ndtr upsample_bicubic2d upsample_nearest1d upsample_nearest2d
    upsample_nearest3d view_copy
"""
# Whole, it draws the numbers that it draws in eager mode.
_RANDOM = "bernoulli"


def _split(x: Any, sizes: Sequence[Any], dim: int = 0) -> list[Any]:
    """PyTorch's own decomposition uses as_strided, which ties its parts to a layout."""
    ends = accumulate(sizes)
    return [aten.slice(x, dim, end - size, end) for end, size in zip(ends, sizes, strict=True)]


def _as_strided(x: Any, sizes: Sequence[Any], strides: Sequence[Any], offset: Any = None) -> Any:
    """Where it amounts to a reshape, as in PyTorch's own pooling and group norm."""
    if offset is None and _are_same(_runs(sizes, strides), _runs(x.shape, x.stride())):
        return aten.view(x, sizes)
    return NotImplemented


def _runs(sizes: Sequence[Any], strides: Sequence[Any]) -> list[Any]:
    """Sizes and strides in turn, with no unit dimensions, and with those merged that follow on in memory."""
    runs: list[Any] = []
    for size, stride in zip(sizes, strides, strict=True):
        if runs and statically_known_true(runs[-1] == size * stride):
            runs[-2:] = runs[-2] * size, stride
        elif not statically_known_true(size == 1):
            runs += size, stride
    return runs


def _are_same(first: Sequence[Any], second: Sequence[Any]) -> bool:
    return len(first) == len(second) and all(map(statically_known_true, map(operator.eq, first, second)))


def _miopen_batch_norm(x: Any, weight: Any, *others: Any) -> tuple[Any, ...]:
    """It keeps statistics only in training."""
    result, *kept = aten.native_batch_norm(x, weight, *others)
    return result, *(each if others[3] else each[:0] for each in kept)


def _nothing(*_: Any, **__: Any) -> None:
    """What these tell the tracer, it has taken in."""


@cache
def decompositions() -> dict[Any, Callable[..., Any]]:
    table = {
        **core_aten_decompositions(),
        **get_decompositions([getattr(aten, name) for name in _BEYOND_THE_CORE.split()]),
        **foreach_decompositions(),
        aten.split_with_sizes.default: _split,
        aten.as_strided.default: _as_strided,
        aten._native_multi_head_attention.default: multi_head_attention,
        aten._transformer_encoder_layer_fwd.default: encoder_layer,
        aten.miopen_batch_norm.default: _miopen_batch_norm,
        **dict.fromkeys(ops_named("_assert_tensor_metadata sym_constrain_range_for_size"), _nothing),
    }
    kept = {*LOWERINGS, *ops_named(_RANDOM)}
    return {op: decomposition for op, decomposition in table.items() if op not in kept}
