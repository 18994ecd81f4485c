"""Scans and sorts, each block of which is one workgroup's tile."""

import math

from gpucodegen.compiler.analysis.all_pairs import AllPairs, find_count, find_scan
from gpucodegen.compiler.analysis.bodies import loops_behind
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, aligned
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import (
    covering,
    is_power_of_two,
    power_of_two_above,
    stored_width,
    tiles_in,
    unfit_for_layouts,
)
from gpucodegen.compiler.transforms.distribute.counting import sort_keys
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.scan_blocks import to_blocks
from gpucodegen.compiler.transforms.tile.tiling import to_serial_steps, to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_TILE = 4096
_MOST_SCANNED = 16384
_SCANNED_EACH, _SORTED_EACH, _FEWEST_EACH = 16, 8, 8  # Elements for a thread.
_FEW_KEYS = 16  # Comparing all the pairs of so few is as quick.


class Scan(Pipeline):
    name = "scan"
    is_refinement = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if (scan := find_scan(dispatch)) is None:
            return Rejection("it is not a scan")
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        length = scan.length.bounds[1]
        is_tiled = dispatch.row_extents[scan.along].bounds[1] > length
        if length > _MOST_SCANNED or (is_tiled and not is_power_of_two(length)):
            return Rejection(f"its blocks are over {_MOST_SCANNED} long, or several and no power of two")
        block = power_of_two_above(length)
        # Where memory runs across the rows, the warps may have to exchange every element.
        is_across = any(extent != 1 for extent in dispatch.row_extents[scan.along + 1 :])
        size = sum(bytes_of(op.yielded[0].type) for op in dispatch.reductions)
        most = min(_TILE, _room(target, 4 * size)) if is_across else _TILE
        tile = _with_rows(dispatch, scan, block, set(range(len(dispatch.rows))), most // block, target)
        rows, width = math.prod(tile) // block, tuning.vector_width or stored_width(dispatch)
        threads = tuning.threads or _threads(math.prod(tile) // _SCANNED_EACH, target)
        if rejection := unfit_for_layouts(threads, [width], target):
            return rejection
        steps = tuple(
            tuple(
                covering(n, block if loop == loops[-1] else 1)
                for loop, n in zip(loops, dispatch.extents(op, loops), strict=True)
            )
            for op, loops in dispatch.serial_loops()
        )
        # Otherwise each exchanges a value for each of its runs. A total may have to be laid out anew.
        exchanged = rows + math.prod(tile) // (1 if is_across else min(block, target.warp_size))
        exchanged += rows * (threads // target.warp_size) * (len(dispatch.reductions) > 1)
        return LoweringConfig(
            pipeline=self.name,
            reason=f"a scan, in blocks of {length}",
            threads=threads,
            workgroup_tile=tile,
            serial_tiles=steps,
            vector_width=width,
            shared_bytes=aligned(exchanged * size) + 2 * ACCESS_BYTES * len(dispatch.reductions),
        )

    tile = (to_blocks, to_serial_steps)
    vectorize = (to_vectors,)
    distribute = (map_to_workgroups, assign_layouts, distribute_vectors, insert_barriers)


class Sort(Pipeline):
    name = "sort"
    is_refinement = True

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if (count := find_count(dispatch)) is None:
            return Rejection("it does not count the keys that are less than each of many others")
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        if count.length.bounds[1] <= _FEW_KEYS:
            return Rejection("its keys are so few that all the pairs are compared")
        keys = count.terms
        room = _room(target, bytes_of(keys.type))
        step = max(covering(count.length, min(_TILE, room)), target.warp_size)
        queries = covering(dispatch.row_extents[count.along], _TILE)
        most = min(_TILE, room) // max(step, queries)
        tile = _with_rows(dispatch, count, queries, loops_behind(count.op, keys), most, target)
        held = math.prod(tile) // queries * step
        threads = tuning.threads or _threads(max(held // _SORTED_EACH, held // step), target)
        width = tuning.vector_width or stored_width(dispatch)
        if rejection := unfit_for_layouts(threads, [width], target):
            return rejection
        if not held // step <= threads <= held:
            return Rejection(f"it needs from {held // step} to {held} threads")
        return LoweringConfig(
            pipeline=self.name,
            reason=f"a count of the lesser keys, by sorts of {step}",
            threads=threads,
            workgroup_tile=tile,
            serial_tiles=((step,),),
            vector_width=width,
            shared_bytes=aligned(held * bytes_of(keys.type)),
        )

    tile = (to_workgroups, to_serial_steps)
    vectorize = (to_vectors,)
    distribute = (map_to_workgroups, sort_keys, assign_layouts, distribute_vectors, insert_barriers)


def _with_rows(
    dispatch: Dispatch, work: AllPairs, length: int, loops: set[int], most: int, target: Target
) -> tuple[int, ...]:
    """A tile of that length, and up to `most` rows of these loops. Those before it must fill the chip."""
    extents = dispatch.row_extents
    tile = [length if loop == work.along else 1 for loop in range(len(extents))]
    for loop in sorted(loops.intersection(range(len(extents))) - {work.along}, reverse=True):
        while math.prod(tile) < most * length and tile[loop] < extents[loop].bounds[1]:
            is_small = math.prod(tile) < _FEWEST_EACH * target.warp_size
            if loop < work.along and not is_small and tiles_in(extents, tile) < 4 * target.compute_units:
                break
            tile[loop] *= 2
    return tuple(tile)


def _room(target: Target, element_bytes: int) -> int:
    """A power of two of elements that fits in shared memory."""
    return 1 << max(target.max_shared_bytes // element_bytes, 1).bit_length() - 1


def _threads(wanted: int, target: Target) -> int:
    return min(max(wanted, target.warp_size), target.max_threads)
