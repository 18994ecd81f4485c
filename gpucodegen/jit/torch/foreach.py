"""The ops on lists of tensors that optimisers use, as an op for each tensor. Import fuses them again."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

aten = torch.ops.aten

_ALIKE = """
    abs add clamp_max clamp_min div exp lerp log max mul neg pow reciprocal rsqrt sign sqrt sub
"""
_OTHERS: dict[str, Callable[..., Any]] = {
    "addcdiv": lambda x, a, b, value=1: torch.addcdiv(x, a, b, value=value),
    "addcmul": lambda x, a, b, value=1: torch.addcmul(x, a, b, value=value),
    "copy": aten.copy,
    "maximum": torch.clamp_min,
    "minimum": torch.clamp_max,
    "norm": lambda x, ord=2, dtype=None: torch.linalg.vector_norm(x, ord, dtype=dtype),
    "zero": torch.zeros_like,
}


def _for_each(op: Callable[..., Any], *arguments: Any, **keywords: Any) -> list[Any]:
    count = len(next(each for each in arguments if isinstance(each, list | tuple)))
    columns = (each if isinstance(each, list | tuple) else [each] * count for each in arguments)
    return [op(*row, **keywords) for row in zip(*columns, strict=True)]


def foreach_decompositions() -> dict[Any, Callable[..., Any]]:
    table: dict[Any, Callable[..., Any]] = {}
    for name, op in ({name: getattr(torch, name) for name in _ALIKE.split()} | _OTHERS).items():
        packet = getattr(aten, f"_foreach_{name}")
        for overload in packet.overloads():
            takes_one_tensor_of_values = name.startswith("addc") and overload == "Tensor"
            if not (overload.endswith("out") or takes_one_tensor_of_values):
                table[getattr(packet, overload)] = partial(_for_each, op)
    return table
