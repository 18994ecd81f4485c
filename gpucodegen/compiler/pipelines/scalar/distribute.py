"""Scalar code, with a thread for each row."""

import math

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import even_share
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_threads, map_to_workgroups
from gpucodegen.compiler.transforms.distribute.mapping.scalar import to_loops
from gpucodegen.compiler.transforms.tile.recompute import recompute_scores
from gpucodegen.compiler.transforms.tile.tiling import to_threads, to_workgroups
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_THREADS = 256


class Distribute(Pipeline):
    name = "distribute"
    takes_attention = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        extents = dispatch.row_extents
        if all(extent == 1 for extent in extents):
            return Rejection("it has no parallel loop")
        tile: list[int] = []
        for remaining, extent in reversed(list(enumerate(extents))):
            room = min(_THREADS, target.max_threads) // math.prod(tile)
            tile.insert(0, even_share(extent, room, is_outermost=remaining == 0))
        tile = list(tuning.workgroup_tile or tile)
        warps = -(-math.prod(tile) // target.warp_size)
        return LoweringConfig(
            pipeline=self.name,
            reason="a thread for each independent result",
            threads=warps * target.warp_size,
            workgroup_tile=tuple(tile),
        )

    tile = (recompute_scores, to_workgroups, to_threads)
    distribute = (to_loops, map_to_workgroups, map_to_threads)
