"""What the bundle exports from PyTorch: two whole networks, and the work that linalg has no op for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import torch
import torch.nn.functional as F
from torch import Tensor

from benchmarks.references import Range, Reference, rotary_embedding, weights

Argument = tuple[tuple[int, ...], torch.dtype, Range]
Item = TypeVar("Item")

_UNIT, _SCALE, _BIAS = (-1, 1), (0.5, 1.5), (-0.1, 0.1)


@dataclass(frozen=True)
class Sizes:
    layers: int
    width: int
    head: int
    hidden: int
    vocabulary: int
    batch: int
    positions: int
    group: int = 1  # Heads that share their keys and values.


@dataclass(frozen=True)
class Network:
    function: Callable[..., Any]
    arguments: Sequence[Argument]

    @property
    def reference(self) -> Reference:
        return Reference(self.function, dict(enumerate(values for _, _, values in self.arguments)))

    def examples(self) -> tuple[Tensor, ...]:
        """To trace with. They are never read, so they take no memory."""
        return tuple(torch.empty(shape, dtype=dtype) for shape, dtype, _ in self.arguments)


def encoder(sizes: Sizes, dtype: torch.dtype) -> Network:
    """As BERT: from tokens to their embeddings."""
    width = sizes.width

    def linear(outputs: int, inputs: int) -> list[Argument]:
        return [((outputs, inputs), dtype, weights(inputs)), ((outputs,), dtype, _BIAS)]

    norm: list[Argument] = [((width,), dtype, _SCALE), ((width,), dtype, _BIAS)]
    layer = [
        *linear(width, width) * 4,
        *norm,
        *linear(sizes.hidden, width),
        *linear(width, sizes.hidden),
        *norm,
    ]
    tokens = (sizes.batch, sizes.positions), torch.int64, (0, sizes.vocabulary)
    tables = [((rows, width), dtype, _UNIT) for rows in (sizes.vocabulary, sizes.positions)]
    return Network(partial(_encode, sizes), [tokens, *tables, *layer * sizes.layers])


def _encode(sizes: Sizes, tokens: Tensor, words: Tensor, positions: Tensor, *parameters: Tensor) -> Tensor:
    x = F.embedding(tokens, words) + positions
    pairs = list(zip(parameters[::2], parameters[1::2], strict=True))
    for *projections, out, first_norm, up, down, second_norm in _by_layer(pairs, sizes):
        heads = F.scaled_dot_product_attention(*(_heads(F.linear(x, *each), sizes) for each in projections))
        x = F.layer_norm(x + F.linear(_joined(heads), *out), x.shape[-1:], *first_norm)
        x = F.layer_norm(x + F.linear(F.gelu(F.linear(x, *up)), *down), x.shape[-1:], *second_norm)
    return x


def decoder(sizes: Sizes, dtype: torch.dtype) -> Network:
    """As Llama: the next token's logits, and the caches, which get a row each in place."""
    width, shared = sizes.width, sizes.width // sizes.group
    norm: Argument = (width,), dtype, _SCALE
    cache: Argument = (sizes.batch, shared // sizes.head, sizes.positions, sizes.head), dtype, _UNIT
    products = [(width, width), (shared, width), (shared, width), (width, width)]
    products += [(sizes.hidden, width), (sizes.hidden, width), (width, sizes.hidden)]
    layer = [cache, cache, norm, norm, *((shape, dtype, weights(shape[1])) for shape in products)]
    head: list[Argument] = [
        ((sizes.batch, 1), torch.int64, (0, sizes.vocabulary)),
        ((1,), torch.int64, (sizes.positions // 2, sizes.positions)),
        ((sizes.vocabulary, width), dtype, _UNIT),
        ((2, sizes.positions, sizes.head), dtype, _UNIT),
        norm,
    ]
    return Network(partial(_decode, sizes), [*head, *layer * sizes.layers])


def _decode(
    sizes: Sizes, tokens: Tensor, position: Tensor, words: Tensor, angles: Tensor, norm: Tensor, *rest: Tensor
) -> tuple[Tensor, ...]:
    normalized = partial(F.rms_norm, normalized_shape=norm.shape, eps=1e-5)
    rotated = partial(rotary_embedding, cos=angles[0, position], sin=angles[1, position])
    visible = torch.arange(sizes.positions, device=position.device) <= position[:, None]
    x, caches = F.embedding(tokens, words), list[Tensor]()
    for keys, values, first_norm, second_norm, *projections, out, gate, up, down in _by_layer(rest, sizes):
        y = normalized(x, weight=first_norm)
        query, key, value = (_heads(F.linear(y, each), sizes) for each in projections)
        caches += [keys.index_copy_(2, position, rotated(key)), values.index_copy_(2, position, value)]
        heads = F.scaled_dot_product_attention(
            rotated(query), keys, values, attn_mask=visible, enable_gqa=True
        )
        x = x + F.linear(_joined(heads), out)
        y = normalized(x, weight=second_norm)
        x = x + F.linear(F.silu(F.linear(y, gate)) * F.linear(y, up), down)
    return F.linear(normalized(x, weight=norm), words), *caches


def _heads(x: Tensor, sizes: Sizes) -> Tensor:
    return x.unflatten(-1, (-1, sizes.head)).transpose(1, 2)


def _joined(heads: Tensor) -> Tensor:
    return heads.transpose(1, 2).flatten(2)


def _by_layer(items: Sequence[Item], sizes: Sizes) -> Iterator[Sequence[Item]]:
    count = len(items) // sizes.layers
    return (items[start : start + count] for start in range(0, len(items), count))


def _scattering(rows: int, updates: int) -> list[Argument]:
    table, new = (((count, 4096), torch.float32, _UNIT) for count in (rows, updates))
    return [table, ((updates,), torch.int64, (0, rows)), new]


_LOGITS: Argument = (32, 128256), torch.float32, _UNIT

# MiniLM-L6's sizes; and Llama 3.2 1B's, cut to the layers that torch.compile has time for.
NETWORKS = {
    "networks/encoder_f16": encoder(Sizes(6, 384, 32, 1536, 30522, batch=32, positions=128), torch.float16),
    "networks/decoder_bf16": decoder(
        Sizes(4, 2048, 64, 8192, 128256, batch=8, positions=2048, group=4), torch.bfloat16
    ),
    # PyTorch does not say which of two equal values' indices top k gives, so only the values are compared.
    "networks/top_k_f32": Network(lambda x: x.topk(50).values, [_LOGITS]),
    "networks/sort_f32": Network(
        lambda x: tuple(x.sort(stable=True)), [((1024, 4096), torch.float32, _UNIT)]
    ),
    "networks/sort_long_f32": Network(lambda x: x.sort().values, [_LOGITS]),
    "networks/scatter_add_f32": Network(
        lambda x, at, rows: x.index_add(0, at, rows), _scattering(4096, 8192)
    ),
    "networks/scatter_few_f32": Network(
        lambda x, at, rows: x.index_add_(0, at, rows), _scattering(32768, 64)
    ),
}
