"""A thread's share of writing a tile: plainly, by asynchronous copies, or by way of shared memory."""

from collections import defaultdict
from collections.abc import Iterator

from mlir import ir

from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import bytes_of, element_of, is_shared
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.layouts.layout import Digit, Layout, coalesced
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, SLAB_ROWS, panel_columns
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.nvidia import hopper
from gpucodegen.compiler.transforms.distribute.layout.pieces import Piece
from gpucodegen.compiler.transforms.distribute.layout.tiles import Points, Tiles
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate_tiles, pointer_to
from gpucodegen.compiler.transforms.distribute.pipelining.tensor_maps import mapped
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS


def store(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    runs = layout.in_memory_order().runs(tiles.thread)
    pieces: Iterator[Piece] = (tiles.piece(op.valueToStore, run) for run in runs)
    if is_shared(op.base.type):
        pieces = iter(list(pieces))  # All loads start before the barrier that the first store waits at.
    for run, piece in zip(runs, pieces, strict=True):
        _store_run(op, run, piece, layout.is_owner(tiles.thread), tiles)


def _store_run(op: ir.OpView, run: Points, piece: Piece, is_owner: Index, tiles: Tiles) -> None:
    memory, points, conditions = tiles.sites(op, run)
    memory.store(points, [condition * is_owner for condition in conditions], piece)


def copy_async(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    load = producer(op.valueToStore)
    if load is None or name_of(load) not in LOADS:
        store(op, layout, tiles)
        return
    with when(layout.is_owner(tiles.thread)):
        for run in layout.runs(tiles.thread):
            destination, points, _ = tiles.sites(op, run)
            with tiles.nested():
                destination.copy_async(points, *tiles.sites(load, run))


def store_through_slabs(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    """A warp gathers whole rows of its accumulators in shared memory, where no other warp looks."""
    config, element = tiles.dispatch.config, element_of(op.base.type)
    assert config.warps
    unit = INSTRUCTIONS[config.instruction or ""].unit
    is_able = unit == "wgmma" or (unit.startswith("mma_sync") and config.epilogue == "staged")
    tiles.dispatch.require_config(is_able, "a direct epilogue, or one that its instruction can use,")
    is_in_rows = layout.rank == 2 and layout.threads[0] == Digit(4, 1, 2)
    require(is_in_rows, op, "must write the sums in the order that they have, or else have a direct epilogue")
    columns = panel_columns(op.valueToStore.type.shape[1] // config.warps[1], bytes_of(element))
    require(
        columns * bytes_of(element) >= 2 * ACCESS_BYTES,
        op,
        "has rows too short for any but a direct epilogue",
    )
    by_slab = _by_slab(layout, columns, tiles.thread)
    tiles.dispatch.require_config(len(by_slab) % config.slabs == 0, f"slabs that divide {len(by_slab)}")
    warp, lane = divide(tiles.thread, Index.of(hopper.WARP))
    shape = [layout.thread_count // hopper.WARP, config.slabs, SLAB_ROWS, columns]
    slabs = tiles.memory(allocate_tiles(tiles.dispatch, shape, element, "swizzled"))
    box = mapped(tiles.dispatch, op, slabs.base, tiles.read) if config.epilogue == "tma" else None

    for number, ((top, left), runs) in enumerate(by_slab.items()):
        slab = (warp, Index.of(number % config.slabs))
        pieces = [tiles.piece(op.valueToStore, run) for run in runs]
        if box:
            hopper.wait_for_boxes(pending=config.slabs - 1)
        hopper.synchronize_warp()
        for run, piece in zip(runs, pieces, strict=True):
            slabs.store([(*slab, row - top, column - left) for row, column in run], [ONE] * len(run), piece)
        if box:
            hopper.publish_stores()
        hopper.synchronize_warp()
        if box:
            with when(less(lane, 1)):
                source = pointer_to(slabs.base, (*slab, ZERO, ZERO), tiles.read)
                hopper.store_box(box.parameter, box.coordinates(top, left), source)
            continue
        for run in coalesced(shape[2:], hopper.WARP, ACCESS_BYTES // bytes_of(element)).runs(lane):
            piece = slabs.load([(*slab, *point) for point in run], [ONE] * len(run))
            _store_run(op, tuple((top + row, left + column) for row, column in run), piece, ONE, tiles)


def _by_slab(layout: Layout, columns: int, thread: Index) -> dict[Point, list[Points]]:
    """A thread's runs, by the corner of the slab that they fall in."""
    top, left = layout.group_origin(thread, hopper.WARP)
    found: dict[Point, list[Points]] = defaultdict(list)
    for (row, column), run in zip(layout.offsets()[:: layout.run], layout.runs(thread), strict=True):
        found[top + row - row % SLAB_ROWS, left + column - column % columns].append(run)
    return found
