"""The plain recipe, on request: parallel loops, collapsed to one, tiled, unrolled, and mapped to the GPU."""

import math

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.transforms.distribute.mapping.collapse import collapse_and_tile
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_threads, map_to_workgroups
from gpucodegen.compiler.transforms.distribute.mapping.scalar import to_loops
from gpucodegen.compiler.transforms.tile.tiling import to_serial_rows
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.options import Options
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_TILE_SIZE = 256
_UNROLL_FACTOR = 4
_MOST_UNROLLED = 64


class ParallelLoops(Pipeline):
    name = "parallel_loops"

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if tuning.pipeline != self.name:
            return Rejection("it was not asked for")
        if len(tuning.thread_tile or [1]) != 1:
            return Rejection("its thread_tile needs 1 size")
        threads, unrolled = _sizes(tuning, min(_TILE_SIZE, target.max_threads))
        if unrolled > _MOST_UNROLLED:
            return Rejection(f"it unrolls at most {_MOST_UNROLLED} times")
        return LoweringConfig(
            pipeline=self.name,
            reason="it was asked for",
            threads=threads,
            workgroup_tile=(threads * unrolled,),
            thread_tile=(unrolled,),
        )

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        return 1, []

    tile = (to_serial_rows,)
    distribute = (to_loops, collapse_and_tile, map_to_workgroups, map_to_threads)


def _sizes(tuning: Tuning, default_threads: int) -> tuple[int, int]:
    """The threads of a workgroup and the iterations of each. `workgroup_tile` is their product."""
    unrolled = tuning.thread_tile[0] if tuning.thread_tile else None
    if not tuning.workgroup_tile:
        return tuning.threads or default_threads, unrolled or _UNROLL_FACTOR
    (whole,) = tuning.workgroup_tile
    threads = tuning.threads or max(whole // (unrolled or math.gcd(whole, _UNROLL_FACTOR)), 1)
    return threads, unrolled or max(whole // threads, 1)


def asked_by(options: Options, dispatch: Dispatch) -> Tuning:
    """The tuning that the options give to any dispatch that has none of its own."""
    size, factor = options.parallel_loops_tile_size, options.parallel_loops_unroll_factor
    if not (size or factor) or dispatch.is_attention:
        return Tuning()
    return Tuning(pipeline="parallel_loops", threads=size, thread_tile=(factor,) if factor else None)
