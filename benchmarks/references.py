"""What each kernel of the corpus computes, in plain PyTorch, and how to make valid inputs for it.

A function takes the kernel's arguments in order and returns its results in order. The kernels do not
use TF32, so set `torch.backends.cudnn.allow_tf32 = False` before comparing f32 convolutions.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.llm_shapes import SHAPES, Linear

Range = tuple[float, float]


@dataclass(frozen=True)
class Reference:
    function: Callable[..., Tensor | tuple[Tensor, ...]]
    # By argument position: the half-open range of its values, where (-1, 1) will not do.
    ranges: Mapping[int, Range] = field(default_factory=dict)
    # By argument position: the shape to use, where the kernel leaves dimensions dynamic.
    shapes: Mapping[int, tuple[int, ...]] = field(default_factory=dict)

    def make_input(self, position: int, shape: Sequence[object], dtype: torch.dtype, device: str) -> Tensor:
        """Draw one argument uniformly from its range. `shapes` gives the sizes that `shape` leaves open."""
        sizes = [size if isinstance(size, int) else self.shapes[position][n] for n, size in enumerate(shape)]
        low, high = self.ranges.get(position, (-1, 1))
        if dtype.is_floating_point:
            return (
                torch.empty(sizes, device=device, dtype=torch.float32 if dtype.itemsize == 1 else dtype)
                .uniform_(low, high)
                .to(dtype)
            )
        return torch.randint(int(low), int(high), sizes, dtype=dtype, device=device)

    def at_most(self, extent: int) -> "Reference":
        """The same, with no dynamic dimension longer than `extent`."""
        shapes = {key: tuple(min(size, extent) for size in shape) for key, shape in self.shapes.items()}
        return replace(self, shapes=shapes)


def weights(fan_in: int) -> Range:
    """The range in which a layer's outputs are about as large as its inputs."""
    bound: float = (3 / fan_in) ** 0.5
    return -bound, bound


def adam(weight: Tensor, gradient: Tensor, mean: Tensor, variance: Tensor) -> tuple[Tensor, ...]:
    mean = 0.9 * mean + 0.1 * gradient
    variance = 0.999 * variance + 0.001 * gradient * gradient
    return weight - 0.01 * mean / (variance.sqrt() + 1e-8), mean, variance


def update_cache(cache: Tensor, new: Tensor, start: Tensor) -> Tensor:
    return cache.index_copy_(2, start + torch.arange(new.shape[2], device=new.device), new)


def rotary_embedding(x: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    first, second = x.chunk(2, dim=-1)
    return x * cos + torch.cat([-second, first], dim=-1) * sin


def layer_norm(x: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
    return F.layer_norm(x, scale.shape, scale, shift)


def rms_norm(x: Tensor, scale: Tensor) -> Tensor:
    return F.rms_norm(x, scale.shape, scale, eps=1e-6)


def attention_and_gradients(q: Tensor, k: Tensor, v: Tensor, upstream: Tensor) -> tuple[Tensor, ...]:
    result, backward = torch.func.vjp(
        lambda *qkv: F.scaled_dot_product_attention(*qkv, is_causal=True), q, k, v
    )
    return result, *backward(upstream)


def cross_entropy_and_gradient(logits: Tensor, labels: Tensor) -> tuple[Tensor, ...]:
    gradient, loss = torch.func.grad_and_value(F.cross_entropy)(logits, labels)
    return loss, gradient


def input_gradient(upstream: Tensor, filters: Tensor) -> Tensor:
    return channels_last(F.conv_transpose2d(channels_first(upstream), channels_first(filters), None, 2, 1, 1))


def weight_gradient(upstream: Tensor, x: Tensor) -> Tensor:
    shape = upstream.shape[-1], x.shape[-1], 3, 3
    return channels_last(
        torch.nn.grad.conv2d_weight(channels_first(x), shape, channels_first(upstream), 2, 1)
    )


def channels_first(x: Tensor) -> Tensor:
    """View an NHWC tensor as NCHW. PyTorch sees the strides and keeps the layout in its results."""
    return x.permute(0, 3, 1, 2)


def channels_last(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).contiguous()


def conv_nhwc(x: Tensor, filters: Tensor, stride: int = 1) -> Tensor:
    padding = filters.shape[1] // 2
    return channels_last(F.conv2d(channels_first(x), channels_first(filters), stride=stride, padding=padding))


def depthwise_nhwc(x: Tensor, filters: Tensor) -> Tensor:
    filters = filters.permute(2, 0, 1).unsqueeze(1)
    return channels_last(F.conv2d(channels_first(x), filters, padding=1, groups=x.shape[-1]))


def attention_heads_inner(query: Tensor, key: Tensor, value: Tensor, is_causal: bool = False) -> Tensor:
    """Attention on tensors laid out as batch, position, head, feature."""
    heads = F.scaled_dot_product_attention(
        query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), is_causal=is_causal
    )
    return heads.transpose(1, 2).contiguous()


def prefill(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(query, key, value, is_causal=True, enable_gqa=True)


def decode(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(query, key, value, enable_gqa=True)


def paged_decode(query: Tensor, keys: Tensor, values: Tensor, pages: Tensor, lengths: Tensor) -> Tensor:
    """The caches are laid out as page, position, head, feature."""
    key, value = (cache[pages].flatten(1, 2).transpose(1, 2) for cache in (keys, values))
    is_visible = torch.arange(key.shape[2], device=key.device) < lengths[:, None, None, None]
    return F.scaled_dot_product_attention(query, key, value, is_visible, enable_gqa=True)


def int4_linear(x: Tensor, codes: Tensor, scales: Tensor) -> Tensor:
    """Two weights to a byte, with a zero point of 8, and a scale for each group."""
    unpacked = torch.stack([codes & 15, codes >> 4 & 15], -1).reshape(*scales.shape, -1).to(x.dtype)
    return F.linear(x, ((unpacked - 8) * scales[..., None]).flatten(1))


def mxfp4_linear(x: Tensor, codes: Tensor, scales: Tensor) -> Tensor:
    """Two weights to a byte, each a sign, two bits of exponent and one of fraction. Scales are exponents."""
    bits = torch.stack([codes & 15, codes >> 4 & 15], -1).reshape(*scales.shape, -1)
    exponent, fraction = (bits >> 1 & 3).to(x.dtype), (bits & 1).to(x.dtype)
    sizes = torch.where(exponent == 0, fraction / 2, (2 + fraction) * 2 ** (exponent - 2))
    scaled = torch.where(bits < 8, sizes, -sizes) * 2 ** (scales.to(x.dtype) - 127)[..., None]
    return F.linear(x, scaled.flatten(1))


def ragged_experts(x: Tensor, experts: Tensor, sizes: Tensor) -> Tensor:
    """The groups must cover all the rows."""
    return torch._grouped_mm(x, experts, sizes.cumsum(0).clamp(max=len(x)).int())


def block_scaled_fp8(a: Tensor, b: Tensor, a_scales: Tensor, b_scales: Tensor) -> Tensor:
    """A has a scale for each 128 of a row, and B for each block of 128 x 128."""
    b_scales = b_scales.repeat_interleave(len(b) // len(b_scales), 0)
    a, b = ((x.float() * s[..., None]).flatten(1) for x, s in ((a, a_scales), (b, b_scales)))
    return F.linear(a, b).bfloat16()


def scaled_fp8(a: Tensor, b: Tensor, a_scale: Tensor, b_scale: Tensor) -> Tensor:
    return torch._scaled_mm(a, b.T, a_scale, b_scale, out_dtype=torch.bfloat16)


def gated_mlp(x: Tensor, gate: Tensor, up: Tensor, down: Tensor) -> Tensor:
    return F.linear(F.silu(F.linear(x, gate)) * F.linear(x, up), down)


def classifier(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
    return torch.addmm(b2, torch.addmm(b1, x, w1).relu(), w2).log_softmax(-1)


def bottleneck(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Tensor:
    """A ResNet-50 block, with its batch norms folded into the convolutions."""
    y = F.conv2d(x, w1, b1).relu()
    y = F.conv2d(y, w2, b2, padding=1).relu()
    return (x + F.conv2d(y, w3, b3)).relu()


def transformer_block(x: Tensor, *parameters: Tensor) -> Tensor:
    """A GPT-2 block. The parameters are six pairs of a weight and a bias."""
    norm1, qkv, out, norm2, up, down = zip(parameters[::2], parameters[1::2], strict=True)
    query, key, value = (
        part.unflatten(-1, (-1, 64)).transpose(1, 2)
        for part in F.linear(layer_norm(x, *norm1), *qkv).chunk(3, dim=-1)
    )
    heads = F.scaled_dot_product_attention(query, key, value, is_causal=True)
    x = x + F.linear(heads.transpose(1, 2).flatten(2), *out)
    return x + F.linear(F.gelu(F.linear(layer_norm(x, *norm2), *up), approximate="tanh"), *down)


I8: Range = (-128, 128)
LOGITS: Range = (-8, 8)
OFF_CENTRE: Range = (-1, 3)
# Wide enough that the softmax picks out a few keys, so that attention does not merely average the values.
QUERIES: Range = (-8, 8)

# Keyed by the kernel's path under kernels/, without ".mlir".
REFERENCES: dict[str, Reference] = {
    "attention/jax_bert_f16": Reference(attention_heads_inner, {0: QUERIES}),
    "attention/jax_causal_bf16": Reference(partial(attention_heads_inner, is_causal=True), {0: QUERIES}),
    "attention/torch_sdpa_bf16": Reference(F.scaled_dot_product_attention, {0: QUERIES}),
    "attention/torch_sdpa_causal_bf16": Reference(
        lambda q, k, v: F.scaled_dot_product_attention(q, k, v, is_causal=True), {0: QUERIES}
    ),
    "convolution/depthwise_3x3_f16": Reference(depthwise_nhwc),
    "convolution/resnet_1x1_f16": Reference(conv_nhwc, {1: weights(256)}),
    "convolution/resnet_1x1_stage1_f16": Reference(conv_nhwc, {1: weights(64)}),
    "convolution/resnet_1x1_stage4_f16": Reference(conv_nhwc, {1: weights(2048)}),
    "convolution/resnet_1x1_strided_f16": Reference(partial(conv_nhwc, stride=2), {1: weights(256)}),
    "convolution/resnet_3x3_f16": Reference(conv_nhwc, {1: weights(9 * 128)}),
    "convolution/resnet_3x3_stage1_f16": Reference(conv_nhwc, {1: weights(9 * 64)}),
    "convolution/resnet_3x3_stage3_f16": Reference(conv_nhwc, {1: weights(9 * 256)}),
    "convolution/resnet_3x3_stage4_f16": Reference(conv_nhwc, {1: weights(9 * 512)}),
    "convolution/resnet_3x3_strided_f16": Reference(partial(conv_nhwc, stride=2), {1: weights(9 * 128)}),
    "convolution/resnet_max_pool_f16": Reference(
        lambda x: channels_last(F.max_pool2d(channels_first(x), 3, stride=2, padding=1))
    ),
    "convolution/torch_resnet_stem_f16": Reference(
        lambda x, w, b: F.conv2d(x, w, b, stride=2, padding=3).relu(), {1: weights(49 * 3)}
    ),
    "convolution/torch_tosa_conv_pool_f32": Reference(
        lambda x, w, b: F.max_pool2d(F.conv2d(x, w, b, padding=1).relu(), 2), {1: weights(9 * 64)}
    ),
    "data_movement/concat_kv_cache_f16": Reference(lambda cache, new: torch.cat([cache, new], dim=2)),
    "data_movement/nchw_to_nhwc_f16": Reference(channels_last),
    "data_movement/pad_images_f32": Reference(lambda x: F.pad(x, (3, 3, 3, 3))),
    "data_movement/torch_embedding_bf16": Reference(F.embedding, {0: (0, 32000)}),
    "data_movement/transpose_bf16": Reference(lambda x: x.T.contiguous()),
    "data_movement/transpose_f32": Reference(lambda x: x.T.contiguous()),
    "data_movement/update_kv_cache_bf16": Reference(update_cache, {2: (0, 2048 - 256)}),
    "elementwise/axpy_f64": Reference(lambda a, x, y: torch.addcmul(y, a, x)),
    "elementwise/bias_relu_dynamic_f16": Reference(
        lambda x, bias: (x + bias).relu(), shapes={0: (32768, 4096), 1: (4096,)}
    ),
    "elementwise/cast_f32_to_bf16": Reference(lambda x: x.bfloat16()),
    "elementwise/chain_bf16": Reference(lambda x, y: torch.tanh(x * y + x) * 0.5),
    "elementwise/chain_f32": Reference(lambda x, y: torch.tanh(x * y + x) * 0.5),
    "elementwise/dequantize_i8_to_f16": Reference(lambda x, scales: x.half() * scales[:, None], {0: I8}),
    "elementwise/jax_adam_f32": Reference(adam, {3: (0.01, 1)}),
    "elementwise/torch_rotary_embedding_f16": Reference(rotary_embedding),
    "elementwise/torch_swiglu_bf16": Reference(lambda gate, up: F.silu(gate) * up, {0: (-4, 4)}),
    "matmul/batched_bf16": Reference(torch.bmm),
    "matmul/bias_gelu_bf16": Reference(lambda x, w, b: F.gelu(F.linear(x, w, b)), {1: weights(4096)}),
    "matmul/dynamic_f16": Reference(torch.mm, shapes={0: (4096, 4096), 1: (4096, 4096)}),
    "matmul/matvec_f16": Reference(torch.mv),
    "matmul/skinny_bf16": Reference(F.linear),
    "matmul/square_4096_f32": Reference(torch.mm),
    "matmul/square_4096_fp8": Reference(scaled_fp8, {2: (0.5, 1), 3: (0.5, 1)}),
    "matmul/square_4096_i8": Reference(lambda a, b: torch._int_mm(a, b.T), {0: I8, 1: I8}),
    "matmul/qkv_bf16": Reference(lambda x, *each: tuple(F.linear(x, weight) for weight in each)),
    "matmul/square_4096_bf16": Reference(torch.mm),
    "matmul/square_4096_f16": Reference(torch.mm),
    "matmul/square_8192_bf16": Reference(torch.mm),
    "matmul/torch_linear_relu_f16": Reference(lambda x, w, b: F.linear(x, w, b).relu(), {1: weights(1024)}),
    "matmul/transposed_a_f16": Reference(lambda a, b: a.T @ b),
    "matmul/transposed_b_f16": Reference(F.linear),
    "matmul/transposed_both_f16": Reference(lambda a, b: a.T @ b.T),
    "matmul/unaligned_bf16": Reference(torch.mm),
    "models/jax_classifier_f32": Reference(classifier, {1: weights(784), 3: weights(1024)}),
    "models/torch_gated_mlp_bf16": Reference(
        gated_mlp, {1: weights(4096), 2: weights(4096), 3: weights(14336)}
    ),
    "models/torch_resnet_bottleneck_f16": Reference(
        bottleneck, {1: weights(512), 3: weights(9 * 128), 5: weights(128)}
    ),
    "models/torch_transformer_block_bf16": Reference(
        transformer_block, {3: weights(1024), 5: weights(1024), 9: weights(1024), 11: weights(4096)}
    ),
    "normalization/group_norm_f16": Reference(lambda x, w, b: F.group_norm(x, 32, w, b), {0: OFF_CENTRE}),
    "normalization/jax_rms_norm_f32": Reference(rms_norm),
    "normalization/layer_norm_f32": Reference(layer_norm, {0: OFF_CENTRE}),
    "normalization/rms_norm_bf16": Reference(rms_norm),
    "normalization/softmax_f32": Reference(lambda x: x.softmax(-1), {0: LOGITS}),
    "normalization/torch_layer_norm_bf16": Reference(layer_norm, {0: OFF_CENTRE}),
    "normalization/torch_log_softmax_dynamic_f32": Reference(
        lambda x: x.log_softmax(-1), {0: LOGITS}, shapes={0: (2048, 50257)}
    ),
    "normalization/torch_softmax_bf16": Reference(lambda x: x.softmax(-1), {0: LOGITS}),
    "reduction/argmax_f32": Reference(lambda x: x.argmax(1)),
    "reduction/column_sum_bf16": Reference(lambda x: x.sum(0)),
    "reduction/column_sum_f32": Reference(lambda x: x.sum(0)),
    "reduction/jax_mean_squared_error_f32": Reference(F.mse_loss),
    "reduction/row_sum_bf16": Reference(lambda x: x.sum(1)),
    "reduction/row_sum_f32": Reference(lambda x: x.sum(1)),
    "serving/block_scaled_fp8": Reference(block_scaled_fp8, {2: (0.5, 1), 3: (0.5, 1)}),
    "serving/cumsum_f32": Reference(lambda x: x.cumsum(1)),
    "serving/mxfp4_16_rows_bf16": Reference(mxfp4_linear, {1: I8, 2: (118, 123)}),
    "serving/ragged_experts_bf16": Reference(ragged_experts, {1: weights(4096), 2: (1024, 1150)}),
    "serving/torch_decode_bf16": Reference(decode, {0: QUERIES}),
    "serving/torch_decode_long_bf16": Reference(decode, {0: QUERIES}),
    "serving/torch_decode_paged_bf16": Reference(paged_decode, {0: QUERIES, 3: (0, 4096), 4: (1, 2049)}),
    "serving/torch_experts_bf16": Reference(lambda x, w, experts: x @ w[experts], {2: (0, 8)}),
    "serving/torch_int4_1_row_bf16": Reference(int4_linear, {1: I8}),
    "serving/torch_int4_16_rows_bf16": Reference(int4_linear, {1: I8}),
    "serving/torch_int4_2048_rows_bf16": Reference(int4_linear, {1: I8}),
    "training/attention_causal_bf16": Reference(attention_and_gradients, {0: QUERIES}),
    "training/convolution_input_bf16": Reference(input_gradient, {1: weights(9 * 128)}),
    "training/convolution_weight_bf16": Reference(weight_gradient, {0: weights(32 * 28 * 28)}),
    "training/cross_entropy_f32": Reference(cross_entropy_and_gradient, {0: LOGITS, 1: (0, 50304)}),
}
LLM_REFERENCES = {
    name: Reference(F.linear, {1: weights(shape.k)})
    if isinstance(shape, Linear)
    else Reference(prefill, {0: QUERIES})
    for name, shape in SHAPES.items()
}
