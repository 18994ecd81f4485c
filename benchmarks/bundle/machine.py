"""Describes the GPU, and measures the two figures that other times are read against."""

from typing import Any

import torch

from benchmarks.bundle.timing import time_with_torch
from gpucodegen import UserError

COPY_BYTES = 2**30


def describe_gpu(timed: bool) -> dict[str, Any]:
    if not torch.cuda.is_available():
        raise UserError("PyTorch sees no GPU: use one, or check small kernels with --on emulator")
    torch.zeros(1, device="cuda")
    properties = torch.cuda.get_device_properties(0)
    facts = {"device": properties.name, "memory_bytes": properties.total_memory}
    if timed:
        source = torch.rand(COPY_BYTES // 4, device="cuda")
        destination = torch.empty_like(source)
        works = {"copy": lambda: destination.copy_(source), "nothing": lambda: None}
        times = time_with_torch(works, announce=lambda _: None)
        facts["copy_bytes_per_second"] = 2 * COPY_BYTES / times["copy"]["microseconds"] * 1e6
        facts["empty_microseconds"] = times["nothing"]["microseconds"]
    return facts
