"""Ranks launches by their counters. The cost is in turns of one compute unit, and is no time."""

import re
from math import ceil, hypot, prod
from pathlib import Path
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.formats.target import Target
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.occupancy import unit_of
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.results import Counts, Occupancy
from gpucodegen.tools.tune.options import Count

# What one turn pays for, roughly as on recent chips.
_BYTES_FROM_MEMORY, _BYTES_FROM_CACHE, _MULTIPLY_ADDS = 16, 64, 2048
_SHAPE = re.compile(r"m(\d+)n(\d+)k(\d+)|(\d+)x(\d+)x(\d+)")


def run_job(folder: Path, target: Target, count: Count) -> dict[str, Any]:
    options = ProfileOptions(sizes=count.sizes)
    (profile,) = profile_folder(folder, target, options, only=count.dispatch).dispatches
    if profile.counts is None or profile.occupancy is None:
        raise UserError(str(profile.not_counted))
    return {"cost": cost_of(profile.counts, profile.occupancy, target)}


def cost_of(counts: Counts, occupancy: Occupancy, target: Target) -> float:
    memory, shared = counts.global_memory, (counts.shared_in_main_loop, counts.shared_elsewhere)
    multiply_adds = sum(count * _size_of(name) for name, count in counts.matrix_instructions.items())
    # These work at the same time, so the busiest counts most.
    turns = hypot(
        memory.bytes_needed / _BYTES_FROM_MEMORY,
        memory.bytes_moved / _BYTES_FROM_CACHE
        + memory.requests
        + sum(each.phases + each.conflicts for each in shared),
        (counts.instructions or 0) / unit_of(target).partitions,
        multiply_adds / _MULTIPLY_ADDS,
    )
    rounds = ceil(counts.workgroups / target.compute_units)
    # A partition needs a warp to run, and without matrix instructions another to cover its waits.
    wanted = unit_of(target).partitions * (1 if counts.matrix_instructions else 2)
    resident = occupancy.warps * min(rounds / max(occupancy.workgroups, 1), 1)
    return max(turns, 1) / counts.workgroups * rounds * max(wanted / max(resident, 1), 1)


def _size_of(instruction: str) -> int:
    shape = _SHAPE.search(instruction)
    return prod(int(size) for size in shape.groups() if size) if shape else _MULTIPLY_ADDS
