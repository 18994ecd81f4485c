"""Compiles twelve layers of a language model for an H100, into the folder `transformer`."""

import torch
from torch import Tensor, nn

import gpucodegen

WIDTH, HEADS = 1024, 16


class Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm1, self.norm2 = nn.RMSNorm(WIDTH), nn.RMSNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(self.norm1(x)).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        attended = nn.functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        hidden = nn.functional.gelu(self.up(self.norm2(x)))
        return x + self.down(hidden)


model = nn.Sequential(*(Layer() for _ in range(12))).bfloat16().eval()
tokens = torch.zeros(8, 2048, WIDTH, dtype=torch.bfloat16)
gpucodegen.compile(torch.export.export(model, (tokens,)), target="sm_90", out="transformer")
