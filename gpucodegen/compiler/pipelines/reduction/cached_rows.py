"""Rows too long for registers are kept in shared memory, so that they are still read once."""

import math

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.reduction.row_sharing import reread_bytes
from gpucodegen.compiler.pipelines.reduction.warp_reduction import WarpReduction
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.memory.row_cache import cache_rows
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


class CachedRows(WarpReduction):
    strategy = "cached"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        config = super().configure(dispatch, target, tuning)
        if isinstance(config, Rejection):
            return config
        serial = [dispatch.extents(op, loops) for op, loops in dispatch.serial_loops()]
        longest = max(extents[0].bounds[1] for extents in serial)
        is_looped = len(set(config.serial_tiles)) == 1 and 1 < config.serial_tiles[0][0] < longest
        sizes = reread_bytes(dispatch)
        if not sizes or not is_looped or math.prod(config.workgroup_tile) > 1:
            return Rejection("it reads no long row twice")
        needed = config.shared_bytes + sum(aligned(longest * size) for size in sizes)
        reason = "reductions over rows that fit in shared memory"
        return config.model_copy(update={"shared_bytes": needed, "reason": reason})

    distribute = (map_to_workgroups, cache_rows, assign_layouts, distribute_vectors, insert_barriers)
