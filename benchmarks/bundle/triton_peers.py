"""Triton beside the LLM shapes. Each of a few tilings is a peer of its own, and the best counts."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil
from typing import Any, NamedTuple

import torch
from torch import Tensor

from benchmarks.bundle import triton_kernels
from benchmarks.llm_shapes import Linear, Prefill


class Tiling(NamedTuple):
    constants: dict[str, int]
    grid: tuple[int, ...]
    warps: int
    stages: int

    @property
    def name(self) -> str:
        return "triton " + "x".join(str(size) for key, size in self.constants.items() if key.startswith("B"))


def kernel_for(shape: Linear | Prefill) -> Any:
    return triton_kernels.linear if isinstance(shape, Linear) else triton_kernels.prefill


def tilings_for(shape: Linear | Prefill) -> list[Tiling]:
    if isinstance(shape, Linear):
        m, n, k = shape
        rows = 16 if m <= 16 else 32 if m <= 32 else 64
        skinny = [(rows, 32, 256, 4, 4), (rows, 64, 128, 4, 5), (rows, 128, 128, 4, 4)]
        large = [(128, 256, 64, 8, 4), (128, 128, 64, 4, 4), (64, 64, 128, 4, 4)]
        return [
            Tiling(
                {"M": m, "N": n, "K": k, "BM": bm, "BN": bn, "BK": bk}, (ceil(m / bm) * ceil(n / bn),), *rest
            )
            for bm, bn, bk, *rest in (skinny if m <= 64 else large)
        ]
    batch, heads, kv_heads, size, keys = shape
    short = [(128, 128, 8, 3), (128, 64, 8, 3), (64, 64, 4, 3)]
    return [
        Tiling(
            {"GROUP": heads // kv_heads, "S": keys, "D": size, "BM": bm, "BN": bn},
            (ceil(keys / bm), batch * heads),
            *rest,
        )
        for bm, bn, *rest in (short if size <= 128 else [(128, 64, 8, 2), (64, 32, 4, 3)])
    ]


def triton_peers(shape: Linear | Prefill, inputs: Sequence[Tensor]) -> dict[str, Callable[..., Tensor]]:
    """Compiles them, which needs no quiet GPU."""
    out = inputs[0].new_empty(shape[:2]) if isinstance(shape, Linear) else torch.empty_like(inputs[0])
    kernel, peers = kernel_for(shape), {}
    for tiling in tilings_for(shape):
        options = tiling.constants | {"num_warps": tiling.warps, "num_stages": tiling.stages}
        kernel.warmup(*inputs, out, grid=tiling.grid, **options)
        peers[tiling.name] = partial(_launched, partial(kernel[tiling.grid], **options), out)
    return peers


def _launched(launch: Callable[..., object], out: Tensor, *inputs: Tensor) -> Tensor:
    launch(*inputs, out)
    return out
