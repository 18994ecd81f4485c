"""Contractions on opaque fragments. Only the interface's own loads and stores know where an element is."""

from functools import cache

from mlir import ir
from mlir.dialects import arith, gpu, vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import constant, index_constant
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.nvidia import wmma
from gpucodegen.compiler.transforms.distribute.layout.pieces import Element, Piece
from gpucodegen.compiler.transforms.distribute.layout.tiles import Tiles
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate_tiles, pointer_to
from gpucodegen.compiler.transforms.distribute.operands import is_k_first, require_plain_sum
from gpucodegen.compiler.transforms.distribute.pipelining.main_loop import contractions_in, summing_loops
from gpucodegen.formats.target import Target


def sum_into_shared_memory(dispatch: Dispatch, _: Target) -> None:
    """Sum from zero, which is the same in any layout, and add the start once the sums have a known one."""
    (contraction,) = contractions_in(dispatch)
    require_plain_sum(contraction)
    summing = next(iter(summing_loops(contraction)), contraction)
    start, type_ = summing.operands[-1], contraction.result.type
    with ir.InsertionPoint(summing), summing.location:
        summing.operands[len(summing.operands) - 1] = constant(type_, 0)
    with ir.InsertionPoint.after(summing), summing.location:
        buffer, corner = allocate_tiles(dispatch, type_.shape, type_.element_type), [index_constant(0)] * 2
        both, padding = ir.AffineMap.get_identity(2), constant(type_.element_type, 0)
        write = vector.TransferWriteOp(None, summing.result, buffer, corner, both, [True, True])
        attributes.mark(write, attributes.FRAGMENTS)
        gpu.BarrierOp()
        total = arith.addf(start, vector.transfer_read(type_, buffer, corner, both, padding, [True, True]))
    summing.result.replace_all_uses_except(total, write.operation)


def corners_of(layout: Layout, tiles: Tiles) -> list[Point]:
    """Of each fragment of the results that the thread's warp holds."""
    top, left = layout.group_origin(tiles.thread, tiles.target.warp_size)
    return [(top + row, left + column) for row, column in layout.offsets()[:: layout.run]]


def steps_of(op: ir.OpView, instruction: MatrixInstruction) -> range:
    return range(0, op.lhs.type.shape[0 if is_k_first(op, 0) else 1], instruction.shape[-1])


def fragment_place(op: ir.OpView, side: int, start: Index, k: int, tiles: Tiles) -> tuple[ir.Value, Point]:
    """The buffer of an operand, and where in it the fragment from that row or column and that k begins."""
    point = (start, Index.of(k))[:: -1 if is_k_first(op, side) else 1]
    memory, (located,), _ = tiles.sites(producer(op.operands[side]), (point,))
    return memory.base, located


def fragment_contract(
    op: ir.OpView, instruction: MatrixInstruction, layout: Layout, tiles: Tiles
) -> list[Piece]:
    tiles.dispatch.require_config(tiles.dispatch.config.shared_layout == "padded", "a padded shared_layout")
    corners, element = corners_of(layout, tiles), element_of(op.lhs.type)
    k_first = [is_k_first(op, side) for side in (0, 1)]

    @cache
    def fragment(side: int, start: Index, k: int) -> list[ir.Value]:
        buffer, point = fragment_place(op, side, start, k, tiles)
        pointer = pointer_to(buffer, point, tiles.read)
        return wmma.load(side, pointer, buffer.type.shape[-1], element, k_first[side])

    totals = [[each.scalar() for each in piece] for piece in tiles.pieces(op.acc, layout)]
    for k in steps_of(op, instruction):
        totals = [
            wmma.multiply_add(fragment(0, row, k), fragment(1, column, k), total, element, k_first)
            for (row, column), total in zip(corners, totals, strict=True)
        ]
    return [tuple(map(Element, total)) for total in totals]


def store_fragments(op: ir.OpView, layout: Layout, tiles: Tiles) -> None:
    for corner, piece in zip(corners_of(layout, tiles), tiles.pieces(op.valueToStore, layout), strict=True):
        pointer = pointer_to(op.base, corner, tiles.read)
        wmma.store(pointer, op.base.type.shape[-1], [element.scalar() for element in piece])
