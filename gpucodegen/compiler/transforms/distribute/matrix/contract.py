"""A vector.contract as instructions that take their operands from registers."""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import nvgpu, vector

from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.module import load_dialects
from gpucodegen.compiler.ir.types import bytes_of, element_of, vector_of
from gpucodegen.compiler.ir.walk import name_of, producer, users
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.division import divide, floordiv, mod
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.targets.matrix import MULTIPLY_ADD, nudged_for_tf32
from gpucodegen.compiler.transforms.distribute.operands import has_ldmatrix, interleaving, is_k_first
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles

_REGISTER_BYTES = 4


def contract(op: ir.OpView, instruction: MatrixInstruction, layout: Layout, tiles: Tiles) -> list[Fragment]:
    """The result's runs, each of which is the accumulator of one instruction.

    Products that share their left operand are all done where the first is, so that it is read once.
    """
    assert instruction.fragments
    if op.result in tiles.held:
        return list(tiles.held[op.result].fragments)
    partners = [each for each in users(op.lhs) if name_of(each) == "vector.contract" and each != op]
    products = [op, *partners]
    multiply_add, step = MULTIPLY_ADD[instruction.unit], instruction.shape[-1]
    corners = layout.offsets()[:: layout.run]
    totals = [[pack(fragment) for fragment in tiles.fragments(each.acc, layout)] for each in products]

    # The result's rows come from the left operand. Which is the instruction's A depends on the instruction.
    sides = (1, 0) if instruction.is_swapped(interleaving(op, tiles.dispatch.config)) else (0, 1)
    warp = layout.group_origin(tiles.thread, instruction.lanes)
    operands = {
        (each.operands[side], side): _Operand(each, side, warp[side], operand_layout, instruction, tiles)
        for each in products
        for side, operand_layout in zip(sides, instruction.fragments, strict=True)
    }
    depth = operands[op.lhs, 0].depth

    def fragments(k: int) -> list[list[list[ir.Value]]]:
        """For each product, those of A and those of B."""
        loaded = {
            (tile, side): each.fragments([corner[side] for corner in corners], k)
            for (tile, side), each in operands.items()
        }
        return [[loaded[each.operands[side], side] for side in sides] for each in products]

    following = fragments(0)
    for k in range(step, depth + step, step):
        # Two sets of registers: the next operands are on their way while these multiply.
        current, following = following, fragments(k) if k < depth else []
        totals = [
            [multiply_add(instruction, a, b, c) for a, b, c in zip(*pair, sums, strict=True)]
            for pair, sums in zip(current, totals, strict=True)
        ]
    own, *others = ([unpack(total) for total in sums] for sums in totals)
    for partner, runs in zip(partners, others, strict=True):
        tiles.hold(partner.result, layout, runs)
    return own


class _Operand:
    """One side of a contraction, for one warp."""

    def __init__(
        self,
        op: ir.OpView,
        side: int,
        start: Index,
        operand_layout: Layout,
        instruction: MatrixInstruction,
        tiles: Tiles,
    ) -> None:
        self._tile = op.operands[side]
        self._is_k_first = is_k_first(op, side)
        self._has_ldmatrix = has_ldmatrix(op, side, instruction)
        self._spread = interleaving(op, tiles.dispatch.config)[side]
        self._is_tf32 = instruction.is_tf32
        self._start = start
        self._layout = operand_layout
        self._tiles = tiles
        self.depth: int = self._tile.type.shape[0 if self._is_k_first else 1]

    def fragments(self, corners: Sequence[int], k: int) -> list[ir.Value]:
        """For the instruction at each corner, this lane's operand."""
        wanted = {
            corner: [(corner + side * self._spread, k + depth) for side, depth in self._layout.offsets()]
            for corner in sorted(corners)
        }
        offsets = [offset for listed in wanted.values() for offset in listed]
        if self._has_ldmatrix:
            fragment = self._load_matrices(offsets)
        else:
            offsets.sort(key=lambda offset: offset[::-1] if self._is_k_first else offset)
            side, depth = self._layout.origin(self._tiles.thread)
            points = (self._point(side * self._spread + s, depth + d) for s, d in offsets)
            fragment = self._tiles.fragment(self._tile, tuple(points))
        elements = dict(zip(offsets, fragment, strict=True))
        packed = {corner: pack([elements[offset] for offset in listed]) for corner, listed in wanted.items()}
        if self._is_tf32:
            packed = {corner: nudged_for_tf32(value) for corner, value in packed.items()}
        return [packed[corner] for corner in corners]

    def _point(self, side: Index, depth: Index) -> Point:
        return (depth, self._start + side) if self._is_k_first else (self._start + side, depth)

    def _load_matrices(self, offsets: Sequence[tuple[int, int]]) -> Fragment:
        """Each register is a matrix of eight rows. ldmatrix loads up to four, eight lanes addressing each."""
        load_dialects("nvgpu")
        read, packed = (
            producer(self._tile, "vector.transfer_read"),
            _REGISTER_BYTES // bytes_of(self._tile.type),
        )
        corners = offsets[::packed]
        fragment: Fragment = ()
        for first in range(0, len(corners), 4):
            group = corners[first : first + 4]
            matrix, row = divide(mod(self._tiles.thread, 8 * len(group)), Index.of(8))
            side, depth = map(Index.of, group[0])
            for bit in range(len(group).bit_length() - 1):
                is_set, other = mod(floordiv(matrix, 1 << bit), 2), group[1 << bit]
                side += is_set * (other[0] - group[0][0])
                depth += is_set * (other[1] - group[0][1])
            point = self._point(side, depth + row) if self._is_k_first else self._point(side + row, depth)
            memory, (located,), _ = self._tiles.sites(read, (point,))
            type_ = vector_of([len(group), packed], element_of(self._tile.type))
            loaded = nvgpu.ldmatrix(
                type_, memory.base, IndexWriter().all(located), self._is_k_first, len(group)
            )
            for number in range(len(group)):
                fragment += unpack(vector.extract(loaded, [], [number]))
        return fragment
