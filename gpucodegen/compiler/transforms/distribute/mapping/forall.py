"""Mapping to the grid: each scf.forall is replaced by the id of the workgroup or the thread that runs it.

    forall (i, j) in (8, 4) {block}:      ->      gcg.launch = {grid = [32, 1, 1]}
      body(i, j)                                  body(block_id / 4, block_id % 4)

Needs a loop that is outermost, holds every write, and has a number of iterations that is known at launch.
"""

import math
from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from mlir import ir
from mlir.dialects import gpu

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.mappings import trip_counts
from gpucodegen.compiler.analysis.resources import DEVICE_UNITS
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import at_start, before
from gpucodegen.compiler.ir.effects import written_by
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.walk import body_of, clone, ops_in
from gpucodegen.compiler.symbolic.conditions import less, maximum, minimum
from gpucodegen.compiler.symbolic.division import floordiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import delinearize
from gpucodegen.compiler.transforms.distribute.ids import cluster_rank, hardware_id, thread_number
from gpucodegen.compiler.transforms.distribute.mapping.cyclic_distribution import inline_body
from gpucodegen.compiler.transforms.distribute.mapping.persistent import dealt
from gpucodegen.compiler.transforms.distribute.mapping.workgroup_order import TileOrder
from gpucodegen.formats.target import Target


def map_to_workgroups(dispatch: Dispatch, target: Target) -> None:
    """Give each workgroup a tile, by its number along x. The address stage folds a grid that is too long."""
    config, read = dispatch.config, IndexReader(dispatch.function)
    loop = _mapped_to("block", dispatch)
    counts = tuple(trip_counts(loop, read)) if loop else ()
    if loop:
        require_known_at_launch(loop, counts, read)
    tiles, size = product(counts), math.prod(config.cluster)
    is_persistent = config.persistent and tiles.bounds[1] > target.compute_units
    units = DEVICE_UNITS if target.vendor == "nvidia" else Index.of(target.compute_units)
    workgroups = minimum(tiles, maximum(floordiv(units, size), ONE) * size) if is_persistent else tiles
    launch: dict[str, Any] = {"grid": [workgroups.as_size(), 1, 1], "block": [config.threads, 1, 1]}
    attributes.put(dispatch.function, attributes.LAUNCH, launch | ({"cluster": size} if size > 1 else {}))
    if not loop:
        return
    order = TileOrder(loop, counts, dispatch, target, read)
    with at_start(dispatch.function):
        most = min(workgroups.bounds[1], target.max_grid[0] * target.max_grid[1])
        own = ZERO if workgroups == 1 else floordiv(read(hardware_id(gpu.block_id, "x", most)), size)
        rank = cluster_rank(dispatch, read)
        if is_persistent and units == DEVICE_UNITS:
            workgroups = read(hardware_id(gpu.grid_dim, "x", most))
    clusters, snakes = maximum(floordiv(workgroups, size), ONE), config.reordering == "longest_first"
    with (
        before(loop),
        dealt(floordiv(tiles, size), own, clusters, snakes, read)
        if is_persistent
        else nullcontext(own) as number,
    ):
        inline_body(loop, order.tile(number, rank), read)
    loop.operation.erase()


def map_to_threads(dispatch: Dispatch, _: Target) -> None:
    """Give each thread its part of the workgroup's tile. Those beyond the tile's edge sit out."""
    read = IndexReader(dispatch.function)
    loop, counts, tile = _thread_loop(dispatch, read)
    point = delinearize(thread_number(dispatch, read), tile)
    with before(loop), when(product(map(less, point, counts))):
        inline_body(loop, point, read)
    loop.operation.erase()


def map_to_whole_warps(dispatch: Dispatch, target: Target) -> None:
    """The same, but where tiles are full, spare lanes repeat the last one's work, so that all can shuffle."""
    read = IndexReader(dispatch.function)
    loop, counts, tile = _thread_loop(dispatch, read)
    writes = [op for op in ops_in(loop) if written_by(op)]
    is_plain = not (dispatch.overwrites or any(op.results or op.regions for op in writes))
    if list(counts) != tile or not is_plain:
        map_to_threads(dispatch, target)
        return
    thread = thread_number(dispatch, read)
    for op in writes:
        with before(op), when(less(thread, product(tile))):
            clone(op, {})
        op.operation.erase()
    with before(loop):
        inline_body(loop, delinearize(minimum(thread, product(tile) - 1), tile), read)
    loop.operation.erase()


def _thread_loop(dispatch: Dispatch, read: IndexReader) -> tuple[ir.OpView, Sequence[Index], list[Index]]:
    """With its numbers of iterations, and the most that those can be."""
    config = dispatch.config
    loop = required(
        _mapped_to("thread", dispatch), dispatch.function, "must have an scf.forall mapped to threads"
    )
    counts = trip_counts(loop, read)
    parts = config.thread_tile or [1] * len(config.workgroup_tile)
    tile = [size // part for size, part in zip(config.workgroup_tile, parts, strict=False)]
    fits = len(tile) == len(counts) and all(
        0 < n.bounds[1] <= size for n, size in zip(counts, tile, strict=True)
    )
    need = f"must have from 1 to {tile} iterations, which is the workgroup_tile over the thread_tile"
    require(fits, loop, need)
    dispatch.require_config(math.prod(tile) <= config.threads, f"at least {math.prod(tile)} threads")
    return loop, counts, list(map(Index.of, tile))


def map_to_one_thread(dispatch: Dispatch, target: Target) -> None:
    """Run every parallel loop serially, on a grid of one thread."""
    dispatch.require_config(dispatch.config.threads == 1, "one thread")
    run_passes(dispatch.function, "scf-forall-to-for")
    map_to_workgroups(dispatch, target)


def require_all_work(loop: ir.OpView, dispatch: Dispatch) -> None:
    """Whatever is outside a parallel loop is done again by each that runs a part of it, in no order."""
    function = dispatch.function
    require(loop.operation.parent == function.operation, loop, "must not be inside a serial loop or a branch")
    for outer in (op for op in body_of(function).operations if op != loop):
        for op in (outer, *ops_in(outer)) if outer.regions else (outer,):
            require(not written_by(op), op, "must be inside the scf.forall that shares out the work")


def require_known_at_launch(loop: ir.OpView, counts: Sequence[Index], read: IndexReader) -> None:
    is_known = {variable.index for count in counts for variable in count.variables} <= set(read.sizes)
    require(is_known, loop, "must have a number of iterations that follows from the sizes of the arguments")
    require(all(count.bounds[1] > 0 for count in counts), loop, "must have at least one iteration")


def _mapped_to(unit: str, dispatch: Dispatch) -> ir.OpView | None:
    loops = [loop for loop in ops_in(dispatch.function, "scf.forall") if f"#gpu.{unit}<" in str(loop.mapping)]
    for loop in loops:
        require_all_work(loop, dispatch)
    return loops[-1] if loops else None
