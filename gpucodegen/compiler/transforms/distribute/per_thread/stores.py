"""A thread's share of writing a tile: from its registers, or by asynchronous copies."""

from collections.abc import Iterator

from mlir import ir

from gpucodegen.compiler.ir.index.writer import when
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import is_shared
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.distribute.marks import LAYOUT
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Points, Tiles
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS


def store(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    runs = layout.in_memory_order().runs(tiles.thread)
    fragments: Iterator[Fragment] = (tiles.fragment(op.valueToStore, run) for run in runs)
    if is_shared(op.base.type):
        fragments = iter(list(fragments))  # All loads start before the barrier that the first store waits at.
    for run, fragment in zip(runs, fragments, strict=True):
        store_run(op, run, fragment, layout.is_owner(tiles.thread), tiles)


def store_run(op: ir.OpView, run: Points, fragment: Fragment, is_owner: Index, tiles: Tiles) -> None:
    memory, points, conditions = tiles.sites(op, run)
    memory.store(points, [condition * is_owner for condition in conditions], fragment)


def copy_async(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    """A tile that is computed, and not just loaded, goes through registers after all."""
    if (load := producer(op.valueToStore, *LOADS)) is None:
        store(op, layout, tiles)
        return
    is_in_rows = [offset[-1] for offset in layout.offsets()[: layout.run]] == list(range(layout.run))
    require(is_in_rows, op, f"must have a {LAYOUT} whose runs are adjacent elements of a row, for cp.async")
    with when(layout.is_owner(tiles.thread)):
        for run in layout.runs(tiles.thread):
            destination, points, _ = tiles.sites(op, run)
            with tiles.nested():
                destination.copy_async(points, *tiles.sites(load, run))
