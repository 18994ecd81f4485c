"""The race detector's shadow memory for global buffers: which of them get cells, and how fine those are."""

from collections.abc import Sequence
from dataclasses import replace
from math import gcd

from gpucodegen.emulator.addresses import Region
from gpucodegen.emulator.batch import CELL_BYTES, Array
from gpucodegen.emulator.memory import EmulatedBuffer, sparse_bytes
from gpucodegen.emulator.tensor_maps import BoundMap
from gpucodegen.emulator.translation.translate import HostKernel


def shadow_regions(
    kernel: HostKernel, buffers: Sequence[EmulatedBuffer], maps: Sequence[tuple[EmulatedBuffer, BoundMap]]
) -> dict[EmulatedBuffer, tuple[Region, Array]]:
    """Give cells to each buffer that the kernel may write. No store covers only part of a cell.

    Returns their regions, and their cells, which must be kept until the launch is over.
    """
    spans = {
        buffer: kernel.global_store_bytes
        for buffer, parameter in zip(buffers, kernel.parameters, strict=False)
        if not parameter.is_read_only
    }
    if any(operation.stores_through_maps for operation in kernel.operations):
        for buffer, bound in maps:
            spans[buffer] = gcd(spans.get(buffer, 16), bound.shape[-1] * bound.element_bytes)
    watched = {}
    for buffer, span in spans.items():
        cells = sparse_bytes(
            -(-buffer.size // span) * CELL_BYTES, f"the race detector's view of {buffer.name}"
        )
        watched[buffer] = replace(buffer.region, cells=cells.ctypes.data, cell_span=span), cells
    return watched
