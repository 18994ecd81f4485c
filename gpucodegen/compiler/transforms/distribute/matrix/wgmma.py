"""A vector.contract as wgmma instructions. They are waited for, unless pipeline_products has said not to."""

import itertools
from collections.abc import Sequence

from mlir import ir
from mlir.dialects import arith, llvm, nvvm

from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import element_of, integer
from gpucodegen.compiler.ir.views import swizzle_of
from gpucodegen.compiler.ir.walk import block_of, is_zero, producer
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.division import floordiv
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.targets.nvidia import hopper, wgmma
from gpucodegen.compiler.transforms.distribute.marks import ASYNC
from gpucodegen.compiler.transforms.distribute.memory.allocation import byte_address
from gpucodegen.compiler.transforms.distribute.operands import is_in_shared_memory, is_k_first, left_layout
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Element, Fragment, pack
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles


def warpgroup_contract(
    op: ir.OpView, instruction: MatrixInstruction, layout: Layout, tiles: Tiles
) -> list[Fragment]:
    """One instruction covers the whole width of a warpgroup's block."""
    load_dialects("llvm", "nvvm")
    top, left = layout.group_origin(tiles.thread, instruction.lanes)
    corners = layout.offsets()[:: layout.run]
    rows: dict[int, list[ir.Value]] = {}
    for (row, _), fragment in zip(corners, tiles.fragments(op.acc, layout), strict=True):
        rows.setdefault(row, []).extend(element.scalar() for element in fragment)
    is_awaited = ASYNC not in op.attributes
    is_fresh = instruction.sums_coarsely or is_zero(op.acc)  # A coarse sum starts anew at every step.
    if not is_fresh and (is_awaited or producer(op.acc)):
        rows = {row: list(map(wgmma.pinned, scalars)) for row, scalars in rows.items()}
    totals = {row: wgmma.packed(scalars, is_ignored=is_fresh) for row, scalars in rows.items()}

    height, width, step = instruction.shape
    shape, element = (height, width * len(corners) // len(rows), step), element_of(op.lhs.type)
    require(shape[1] <= 256, op, "must give a warpgroup no more than 256 columns")
    depth = op.lhs.type.shape[0 if is_k_first(op, 0) else 1]
    held = {} if is_in_shared_memory(op.lhs) else _held_operand(op, tiles)
    nvvm.WgmmaFenceAlignedOp()
    for k, row in itertools.product(range(0, depth, step), rows):
        a = held.get((row, k)) or _matrix(op, 0, top + row, Index.of(k), tiles)
        b = _matrix(op, 1, left, Index.of(k), tiles)
        totals[row] = wgmma.multiply_add(shape, a, b, element, totals[row], is_fresh and k == 0)
    nvvm.WgmmaGroupSyncAlignedOp()
    sums = [scalar for total in totals.values() for scalar in wgmma.unpacked(total)]
    if is_awaited or instruction.sums_coarsely:
        hopper.wait_for_products(pending=0)
        sums = list(map(wgmma.pinned, sums))
    if instruction.sums_coarsely and not is_zero(op.acc):
        sums = list(map(arith.addf, itertools.chain(*rows.values()), sums))
    elements = list(map(Element, sums))
    return [tuple(elements[start : start + layout.run]) for start in range(0, len(elements), layout.run)]


def finished(sums: Sequence[Fragment]) -> list[Fragment]:
    """For just after the wait that ends their product, so that nothing reads them before it."""
    return [tuple(Element(wgmma.pinned(element.scalar())) for element in run) for run in sums]


def _held_operand(op: ir.OpView, tiles: Tiles) -> dict[tuple[int, ...], list[ir.Value]]:
    """The left operand's registers for the instruction at each corner, all ready before the fence."""
    layout = left_layout(op, tiles.dispatch.config)
    pairs = [
        tiles.fragment(op.lhs, run[n : n + 2])
        for run in layout.runs(tiles.thread)
        for n in range(0, len(run), 2)
    ]
    words = [llvm.bitcast(integer(32), pack(pair)) for pair in pairs]
    if block_of(op.lhs) == op.operation.block:  # A pin in a loop would copy what the loop only keeps.
        words = list(map(wgmma.pinned, words))
    return {corner: words[4 * n : 4 * n + 4] for n, corner in enumerate(layout.offsets()[:: layout.run])}


def _matrix(op: ir.OpView, side: int, start: Index, k: Index, tiles: Tiles) -> wgmma.Matrix:
    read, k_first = op.operands[side].owner, is_k_first(op, side)
    memory, (point,), _ = tiles.sites(read, ((k, start) if k_first else (start, k),))
    need = "must have operands in swizzled shared memory, whose rows have at least 32 bytes"
    layout = required(swizzle_of(memory.base), op, need)
    require(layout.panel_bytes >= 32, op, need)
    require(
        not k_first or layout.element_bytes == 2,
        op,
        "must have operands that run along k, unless they have 16 bits",
    )
    address = floordiv(byte_address(memory.base, point, tiles.read, is_bare=True), wgmma.ADDRESS_UNIT)
    return wgmma.Matrix(IndexWriter()(address), layout, k_first)
