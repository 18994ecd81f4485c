"""Scaled dot-product attention, spelt out in the form that import fuses again.

The queries of the heads that share their keys get a dimension of their own, so the keys are not repeated.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from gpucodegen.jit.torch.lowering.function import Unsupported
from gpucodegen.jit.torch.lowering.ops.dropout import kept
from gpucodegen.jit.torch.lowering.ops.normalization import Softmax
from gpucodegen.jit.torch.lowering.ops.products import multiplied
from gpucodegen.jit.torch.lowering.registry import lowers
from gpucodegen.jit.torch.lowering.reshapes import reshaped
from gpucodegen.jit.torch.lowering.scalars import Scalar, applied, scalar, select
from gpucodegen.jit.torch.lowering.sizes import is_static
from gpucodegen.jit.torch.lowering.tensors import Spec, Tensor, generated, mapped

Statistic = Callable[[Scalar, Scalar], Scalar]  # Of a row's greatest score, and the sum of its weights.


def attended(
    out: Spec,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: Any,
    seed: Tensor | None = None,
) -> tuple[Tensor, Callable[[Statistic], Tensor]]:
    """The result, and what works out a statistic of each row. That is 0 for a row that is all masked."""
    if dropout and not seed:
        raise Unsupported("it has dropout")
    rows, (keys, values) = q.shape[:-1], map(_unrepeated, (k, v))
    if keys.shape[1] == values.shape[1]:
        k, v = keys, values
    q, k, v, mask = (q, k, v, mask) if k.shape[1] == 1 else grouped(q, k, v, mask)
    scores = scores_of(q, k, mask, is_causal, scale)
    softmax = Softmax(scores, -1)
    weights = (softmax.safe_weights if mask else softmax.weights)(
        scores if seed else Spec(scores.shape, v.dtype)
    )
    weights = dropped(weights, seed, dropout).to(v.dtype)

    def of_rows(statistic: Statistic) -> Tensor:
        def formula(top: Scalar, total: Scalar) -> Scalar:
            return select(top.equals(-math.inf), 0, statistic(top, total))

        return reshaped(mapped(softmax.total, formula, softmax.greatest, softmax.total), rows)

    return reshaped(multiplied(weights, v, v.dtype).to(out.dtype), out.shape), of_rows


def grouped(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, *like_queries: Tensor) -> tuple[Any, ...]:
    """All of them, with a dimension for the heads that share their keys, if any do."""
    if k.shape[1] == q.shape[1]:
        return q, k, v, mask, *like_queries
    if not (is_static(q.shape[1]) and is_static(k.shape[1])):
        raise Unsupported("its groups of heads have a dynamic size")
    groups = (q.shape[0], k.shape[1], q.shape[1] // k.shape[1])
    mask = mask and _split_heads(mask.expanded((*q.shape[:-1], k.shape[-2])), groups)
    q, *others = (_split_heads(each, groups) for each in (q, *like_queries))
    return q, *(each.permuted([0, 1, None, 2, 3]) for each in (k, v)), mask, *others


def scores_of(q: Tensor, k: Tensor, mask: Tensor | None, is_causal: bool, scale: Any) -> Tensor:
    products = multiplied(q, k.permuted([*range(k.rank - 2), -1, -2]), q.dtype)
    if scale is None:
        depth = q.shape[-1]
        scale = depth**-0.5 if is_static(depth) else applied("math.rsqrt", scalar(depth, products.dtype))

    def score(point: Sequence[Scalar], product: Scalar, *biases: Scalar) -> Scalar:
        total = sum(biases, product * scale)
        return select(point[-1] <= point[-2], total, -math.inf) if is_causal else total

    return generated(products, score, products, *([mask] if mask else []))


def dropped(x: Tensor, seed: Tensor | None, dropout: float) -> Tensor:
    if not seed:
        return x
    return mapped(
        x, lambda x, stays: select(stays, x * (1 / (1 - dropout)), 0), x, kept(x, seed, (), dropout)
    )


def _unrepeated(x: Tensor) -> Tensor:
    """Where there is a mask, models repeat each head themselves: they expand a new axis, and reshape."""
    old = x.stored.reshaped_from
    if not (old and old.rank == 5 and old.axes[2] is None and x.is_in_order and is_static(x.shape[1])):
        return x
    batch, heads, copies, *others = old.shape
    return old.permuted([0, 1, 3, 4]) if x.shape == (batch, heads * copies, *others) else x


def _split_heads(x: Tensor, grouped: tuple[Any, ...]) -> Tensor:
    shape = (*grouped, *x.shape[2:])
    return x.permuted([0, None, None, 2, 3]).expanded(shape) if x.axes[1] is None else reshaped(x, shape)


@lowers("_scaled_dot_product_flash_attention_for_cpu")
def on_a_cpu(
    outs: Sequence[Spec],
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout: float = 0,
    is_causal: bool = False,
    attn_mask: Tensor | None = None,
    scale: Any = None,
) -> Any:
    result, of_rows = attended(outs[0], q, k, v, attn_mask, dropout, is_causal, scale)
    return result, lambda: of_rows(lambda top, total: top + applied("math.log", total))


def _for_the_backward_pass() -> Tensor:
    raise Unsupported("PyTorch's backward pass needs what its own forward pass keeps")


@lowers("_scaled_dot_product_efficient_attention _scaled_dot_product_cudnn_attention")
def with_a_bias(
    outs: Sequence[Spec],
    q: Tensor,
    k: Tensor,
    v: Tensor,
    bias: Tensor | None,
    _: bool,
    dropout: float = 0,
    is_causal: bool = False,
    *__: Any,
    scale: Any = None,
) -> list[Any]:
    result, _of_rows = attended(outs[0], q, k, v, bias, dropout, is_causal, scale)
    return [result, *[_for_the_backward_pass] * (len(outs) - 1)]


@lowers("_scaled_dot_product_flash_attention")
def flash(
    outs: Sequence[Spec],
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout: float = 0,
    is_causal: bool = False,
    *_: Any,
    scale: Any = None,
) -> list[Any]:
    if is_causal and q.shape[-2] != k.shape[-2]:
        raise Unsupported("its causal mask ends at the last key")
    return with_a_bias(outs, q, k, v, None, False, dropout, is_causal, scale=scale)
