"""A warp's slice of a contraction, with operands that go from global memory straight to its registers.

A sum may take k in any order, if both operands take the same. So each lane is given a long run of adjacent
k, which it loads 16 bytes at a time, and feeds to one instruction after another:

    the instruction's k     0 1   2 3   4 5   6 7   8 9   ...
    the lane that holds it   0     1     2     3     0
    the k that it is given  0 1  32 33 64 65 96 97  2 3
"""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.compiler.layouts.instructions import SIDE, K, MatrixInstruction
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.division import floordiv
from gpucodegen.compiler.targets.matrix import MULTIPLY_ADD
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import Fragment, pack, unpack
from gpucodegen.compiler.transforms.distribute.per_thread.tiles import Tiles


def sliced_contract(
    op: ir.OpView, instruction: MatrixInstruction, layout: Layout, tiles: Tiles
) -> list[Fragment]:
    assert instruction.fragments
    corners = [offset[1:] for offset in layout.offsets()[:: layout.run]]
    totals = [pack(fragment) for fragment in tiles.fragments(op.acc, layout)]
    sides = (1, 0) if instruction.is_swapped((1, 1)) else (0, 1)
    first, second = (
        {
            start: _issues(op.operands[side], start, own, instruction, tiles)
            for start in sorted({c[side] for c in corners})
        }
        for side, own in zip(sides, instruction.fragments, strict=True)
    )
    for issue in range(op.lhs.type.shape[-1] // instruction.shape[-1]):
        totals = [
            MULTIPLY_ADD[instruction.unit](
                instruction, first[corner[sides[0]]][issue], second[corner[sides[1]]][issue], total
            )
            for corner, total in zip(corners, totals, strict=True)
        ]
    return list(map(unpack, totals))


def _issues(
    tile: ir.Value, start: int, layout: Layout, instruction: MatrixInstruction, tiles: Tiles
) -> Sequence[ir.Value]:
    """This lane's operand for each instruction of the slice, on the rows from `start`."""
    offsets, origin = layout.offsets(), layout.origin(tiles.thread)
    depths = sorted({offset[K] for offset in offsets})
    count = tile.type.shape[-1] // instruction.shape[-1]
    stride = next((digit.stride for digit in layout.threads if digit.dim == K), 1)
    first, warp = floordiv(origin[K], stride) * count * len(depths), floordiv(tiles.thread, instruction.lanes)
    rows = {
        row: tiles.fragment(
            tile, tuple((origin[SIDE] + start + row, warp, first + k) for k in range(count * len(depths)))
        )
        for row in sorted({offset[SIDE] for offset in offsets})
    }
    return [
        pack([rows[row][issue * len(depths) + depths.index(k)] for row, k in offsets])
        for issue in range(count)
    ]
