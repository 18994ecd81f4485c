"""What stands for attention, dropout and cross-entropy while AOTAutograd traces their gradients.

PyTorch's own forms keep tensors of the size of the scores or the logits, and draw dropout from a generator
that no kernel can share. Ours keep a value for each row, and a seed.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import torch
from functorch.compile import min_cut_rematerialization_partition
from torch import Tensor
from torch.fx.experimental.proxy_tensor import disable_proxy_modes_tracing
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils.checkpoint import CheckpointPolicy

from gpucodegen.jit.torch import training_ops
from gpucodegen.jit.torch.lowering.nodes import example, order_of

aten = torch.ops.aten

_SEEDS = 2**63 - 25  # A limit that tells our draws from a user's.
_NONE, _MEAN = 0, 1  # Reductions.
_COMPOSITE = torch._C.DispatchKey.CompositeImplicitAutograd


@contextmanager
def with_training_forms() -> Iterator[None]:
    """Inside, they replace PyTorch's wherever a gradient is wanted."""
    forms: dict[Any, Callable[..., Tensor | None]] = {
        aten.dropout: _dropout,
        aten.scaled_dot_product_attention: _attention,
        aten.cross_entropy_loss: _loss,
    }
    with ExitStack() as stack:
        for op, form in forms.items():
            stack.enter_context(_replacing(op.default, form))
        yield


@contextmanager
def _replacing(op: Any, form: Callable[..., Tensor | None]) -> Iterator[None]:
    saved = dict(op.py_kernels)

    def original(*arguments: Any, **keywords: Any) -> Any:
        kernel = saved.get(_COMPOSITE)
        return kernel(*arguments, **keywords) if kernel else op._op_dk(_COMPOSITE, *arguments, **keywords)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        is_training = torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in arguments)
        is_replaced = is_training and not torch._C._are_functorch_transforms_active()
        result = form(original, *arguments, **keywords) if is_replaced else None
        return original(*arguments, **keywords) if result is None else result

    # PyTorch gives some of these a kernel at autograd's level too.
    op.py_kernels.update(
        dict.fromkeys([_COMPOSITE, *(key for key in saved if "Autograd" in key.name)], kernel)
    )
    op._dispatch_cache.clear()
    try:
        yield
    finally:
        op.py_kernels.clear()
        op.py_kernels.update(saved)
        op._dispatch_cache.clear()


def _seed(x: Tensor) -> Tensor:
    return torch.randint(_SEEDS, (), device=x.device)


def into_passes(joint: Any, *arguments: Any, **keywords: Any) -> Any:
    """The forward graph and the backward one. A checkpoint keeps random numbers, which are mostly seeds."""
    for node in joint.graph.nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            node.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return min_cut_rematerialization_partition(joint, *arguments, **keywords)


def draw_seeds_first(graph: Any) -> list[Any]:
    """All in one op for each device, so that none cuts the graph. Returns those ops."""
    draws = graph.find_nodes(op="call_function", target=aten.randint.default)
    draws = [node for node in draws if node.args[0] == _SEEDS]
    start, merged = next(node for node in graph.nodes if node.op != "placeholder"), []
    with graph.inserting_before(start):
        for device in dict.fromkeys(example(node).device for node in draws):
            own = [node for node in draws if example(node).device == device]
            merged.append(
                seeds := graph.call_function(aten.randint.default, (_SEEDS, [len(own)]), own[0].kwargs)
            )
            seeds.meta["val"] = example(own[0]).new_empty(len(own))
            for number, node in enumerate(own):
                node.replace_all_uses_with(seed := graph.call_function(aten.select.int, (seeds, 0, number)))
                seed.meta["val"] = example(seeds)[number]
    for node in draws:
        graph.erase_node(node)
    return merged


def _dropout(_: Any, x: Tensor, share: float, is_on: bool) -> Tensor | None:
    if not (is_on and 0 < share < 1 and x.is_floating_point()):
        return None
    return x * training_ops.kept(_seed(x), list(x.shape), share) * (1 / (1 - share))


def _attention(
    original: Callable[..., Tensor],
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor | None:
    if any(each.ndim != 4 or each.is_nested for each in (q, k, v)) or getattr(
        attn_mask, "requires_grad", False
    ):
        return None
    pairs = (q.shape[0], k.shape[0]), *zip(k.shape[:-1], v.shape[:-1], strict=True)
    is_static = all(
        isinstance(each, int | float) for each in (*q.shape[1::2], k.shape[1], dropout_p, scale or 0)
    )
    if not (
        is_static and 0 <= dropout_p < 1 and all(a == b for a, b in pairs) and q.shape[1] >= k.shape[1] > 0
    ):
        return None
    with disable_proxy_modes_tracing(), torch.no_grad():  # It checks the operands, and shows eager's strides.
        eager = original(q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa)
    if eager.shape[:-1] != q.shape[:-1] or statically_known_true(q.numel() * k.numel() == 0):
        return None
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.zeros_like(attn_mask, dtype=q.dtype).masked_fill(~attn_mask, -math.inf)
    scale, seed = q.shape[-1] ** -0.5 if scale is None else scale, _seed(q) if dropout_p else None
    result: Tensor = training_ops.attention(
        q, k, v, attn_mask, seed, dropout_p, is_causal, scale, order_of(eager)
    )[0]
    return result


def _loss(
    original: Callable[..., Tensor],
    logits: Tensor,
    target: Tensor,
    weight: Tensor | None = None,
    reduction: int = _MEAN,
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Tensor | None:
    if logits.ndim != 2 or target.dtype != torch.int64 or weight is not None or label_smoothing:
        return None
    with disable_proxy_modes_tracing(), torch.no_grad():  # It checks the operands, and shows eager's type.
        dtype = original(logits, target, None, reduction, ignore_index).dtype
    counts = target != ignore_index
    losses = torch.where(counts, _CrossEntropy.apply(logits, torch.where(counts, target, 0)), 0)
    total: Tensor = losses if reduction == _NONE else losses.sum()
    return (total / counts.sum() if reduction == _MEAN else total).to(dtype)


class _CrossEntropy(torch.autograd.Function):
    """Of each row."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor) -> Tensor:
        wide = logits.to(torch.promote_types(logits.dtype, torch.float32))
        greatest = wide.amax(1, keepdim=True)
        log_total = (wide - greatest).exp().sum(1, keepdim=True).log()
        ctx.save_for_backward(logits, target, greatest, log_total)
        return (log_total - (logits.gather(1, target[:, None]) - greatest)).squeeze(1)

    @staticmethod
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor, None]:
        logits, target, greatest, log_total = ctx.saved_tensors
        is_target = torch.arange(logits.shape[1], device=logits.device) == target[:, None]
        shares = (logits - greatest - log_total).exp()
        return (torch.where(is_target, shares - 1, shares) * upstream[:, None]).to(logits.dtype), None
