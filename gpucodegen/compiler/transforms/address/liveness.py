"""Lay out shared memory by liveness: allocations that are never live together overlap.

    write %a; read %a                      %a {gcg.offset = 0}
    gpu.barrier                      ->    %b {gcg.offset = 0}
    write %b; read %b                      shared_bytes is the larger of the two

It is first fit, with the most strictly aligned first, which leaves no gaps. Only a barrier outside all loops
and branches ends a live range. Needs flat, static allocations.
"""

import math
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.types import bytes_of, is_shared
from gpucodegen.compiler.ir.walk import body_of, name_of, ops_in
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, aligned


@dataclass(frozen=True)
class Placed:
    start: int
    end: int
    live_range: set[int]


def place_shared_memory(dispatch: Dispatch) -> None:
    live_ranges, placed = _live_ranges(dispatch.function), list[Placed]()
    for allocation in sorted(ops_in(dispatch.function, "memref.alloc"), key=_alignment, reverse=True):
        type_, live_range = allocation.result.type, live_ranges.get(allocation.result, set())
        size, start = aligned(math.prod(type_.shape) * bytes_of(type_)), 0
        for other in sorted(placed, key=lambda other: other.start):
            if other.live_range & live_range and other.start < start + size and start < other.end:
                start = aligned(other.end, _alignment(allocation))
        attributes.put(allocation, attributes.OFFSET, start)
        placed.append(Placed(start, start + size, live_range))
    launch = attributes.get(dispatch.function, attributes.LAUNCH)
    launch["shared_bytes"] = max((each.end for each in placed), default=0)
    attributes.put(dispatch.function, attributes.LAUNCH, launch)


def _alignment(allocation: ir.OpView) -> int:
    return int(allocation.alignment.value) if allocation.alignment else ACCESS_BYTES


def _live_ranges(function: ir.OpView) -> dict[ir.Value, set[int]]:
    """Time is counted in the barriers that every thread passes once."""
    now, uses, escaped = 0, dict[ir.Value, list[int]](), []
    for outer in body_of(function).operations:
        now += name_of(outer) == "gpu.barrier"
        for op in (outer, *ops_in(outer)) if outer.regions else (outer,):
            for buffer in (operand for operand in op.operands if is_shared(operand.type)):
                uses.setdefault(buffer, []).append(now)
                if name_of(op) == "memref.extract_aligned_pointer_as_index":
                    escaped.append(buffer)
    for buffer in escaped:
        uses[buffer].append(now)
    return {buffer: set(range(times[0], times[-1] + 1)) for buffer, times in uses.items()}
