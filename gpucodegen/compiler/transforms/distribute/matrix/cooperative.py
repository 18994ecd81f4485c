"""Contractions on Vulkan's cooperative matrices, which are opaque like WMMA's fragments."""

from functools import cache

from mlir import ir

from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.targets.vulkan import matrices
from gpucodegen.compiler.transforms.distribute.matrix.wmma import corners_of, fragment_place, steps_of
from gpucodegen.compiler.transforms.distribute.operands import is_k_first
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles


def cooperative_contract(
    op: ir.OpView, instruction: MatrixInstruction, layout: Layout, tiles: Tiles
) -> list[Fragment]:
    tiles.dispatch.require_config(tiles.dispatch.config.shared_layout == "padded", "a padded shared_layout")

    @cache
    def matrix(side: int, start: Index, k: int) -> ir.Value:
        buffer, point = fragment_place(op, side, start, k, tiles)
        return matrices.load(side, buffer, IndexWriter().all(point), is_k_first(op, side))

    corners, totals = corners_of(layout, tiles), list(map(pack, tiles.fragments(op.acc, layout)))
    for k in steps_of(op, instruction):
        totals = [
            matrices.multiply_add(matrix(0, row, k), matrix(1, column, k), total)
            for (row, column), total in zip(corners, totals, strict=True)
        ]
    return list(map(unpack, totals))


def store_cooperatively(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    for corner, fragment in zip(
        corners_of(layout, tiles), tiles.fragments(op.valueToStore, layout), strict=True
    ):
        matrices.store(op.base, IndexWriter().all(corner), pack(fragment))
