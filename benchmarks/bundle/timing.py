"""The runtime's timer, on PyTorch's stream and with its events, so that it times PyTorch's work too."""

from collections.abc import Callable, Mapping
from functools import partial

import torch

from gpucodegen.runtime.timing.results import Timing
from gpucodegen.runtime.timing.sampling import Work, time_in_turns

_STALL_CYCLES = 2**17


def time_with_torch(works: Mapping[str, Work], announce: Callable[[str], None]) -> dict[str, Timing]:
    cache_bytes = torch.cuda.get_device_properties(0).L2_cache_size
    filler = torch.ones(cache_bytes, dtype=torch.float32, device="cuda")  # four times the cache

    def stall(length: int) -> None:
        filler.sum()  # Reading leaves no dirty lines for the timed work to write back.
        torch.cuda._sleep(length * _STALL_CYCLES)

    return time_in_turns(works, partial(torch.cuda.Event, enable_timing=True), stall, announce)
