"""Packing and register tiling for a CPU: a contraction as linalg.mmt4d on packed panels.

                           scf.forall over tiles of the result
                             sums = 0
    sums = a @ b     ->      for each step of k:
    y = root(sums)             pack this part of a, and of b, with whatever is fused into them
                               for each pair of panels: linalg.mmt4d, on a block that fits in registers
                             y = root(unpacked sums)

The reduced loops count as one k. Needs one contraction, and a thread_tile of powers of two that divides the
workgroup_tile.
"""

from collections.abc import Sequence

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.bodies import combination
from gpucodegen.compiler.analysis.contraction import contraction_of
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import constant, create
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.reshape import sliced
from gpucodegen.compiler.ir.types import bits_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.conditions import minimum
from gpucodegen.compiler.symbolic.division import ceildiv, divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, product
from gpucodegen.compiler.symbolic.shapes import Point, delinearize
from gpucodegen.compiler.transforms.tile.nests import Tensors, for_nest, part_of, updated
from gpucodegen.compiler.transforms.tile.pointwise import element_at, evaluated, filled, replace_by_workgroups
from gpucodegen.compiler.transforms.tile.promote import shared_tensor


def to_packed_products(dispatch: Dispatch) -> None:
    replace_by_workgroups(dispatch, _Products(dispatch).workgroup)


class _Products:
    """Points are in the contraction's loops, of which the rows come first."""

    def __init__(self, dispatch: Dispatch) -> None:
        contraction, config = contraction_of(dispatch), dispatch.config
        _require_blocks(dispatch, (contraction.m, contraction.n))
        assert config.thread_tile is not None
        self._contraction, self._op, self._root = contraction, contraction.op, dispatch.root
        self._rows, self._tile, self._block = dispatch.rows, config.workgroup_tile, config.thread_tile
        ((self._step,),) = config.serial_tiles
        self._spanned = contraction.m, contraction.n
        self._depths = [contraction.extents[loop] for loop in self._op.reduced]
        found = combination(self._op)
        assert found is not None
        self._add, term = found
        self._factors = [_widened(side.value, term) for side in contraction.sides]

    def workgroup(self, origin: Point, sizes: Point, results: Tensors) -> Tensors:
        (m, n), depth = self._spanned, product(self._depths)
        panels = [ceildiv(sizes[loop], self._block[loop]) for loop in self._spanned]
        block = [self._block[m], self._block[n]]
        element = self._contraction.total_type
        zero = constant(element, self._add.neutral(bits_of(element)))
        sums = shared_tensor([self._tile[m] // block[0], self._tile[n] // block[1], *block], element)

        def clear(at: Point, sums: Tensors) -> Tensors:
            row = (ONE, ONE, ONE, Index.of(block[1]))
            return filled(sums, (*at, ZERO), row, [1, 1, 1, block[1]], 3, lambda _: [zero])

        def step(at: Point, sums: Tensors) -> Tensors:
            start = at[0] * self._step
            length = part_of(depth, start, self._step)
            left, right = (self._packed(side, origin, sizes, start, length) for side in (0, 1))

            def multiply(at: Point, sums: Tensors) -> Tensors:
                column, row = at
                operands = [
                    sliced(packed, (panel, ZERO, ZERO, ZERO), (ONE, length, Index.of(width), ONE))
                    for packed, panel, width in zip((left, right), (row, column), block, strict=True)
                ]
                place = (row, column, ZERO, ZERO), (ONE, ONE, *map(Index.of, block))
                return updated(sums, *place, lambda part: [linalg.mmt4d(*operands, outs=part)])

            return for_nest(panels[::-1], sums, multiply)

        cleared = for_nest([*panels, Index.of(block[0])], [sums], clear)
        (total,) = for_nest([ceildiv(depth, self._step)], cleared, step)
        return self._unpacked(total, origin, sizes, results)

    def _packed(self, side: int, origin: Point, sizes: Point, start: Index, length: Index) -> ir.Value:
        """As [panel, k, row, 1], and read along whichever of the last two runs with memory."""
        loop, contraction = self._spanned[side], self._contraction
        width, is_along_k = self._block[loop], contraction.sides[side].loops[-1] == contraction.k
        chunk = max(self._block[contraction.n] // 2, 2) if is_along_k else 1
        counts = [ceildiv(sizes[loop], width), ceildiv(length, chunk)]
        order = slice(None, None, 1 if is_along_k else -1)

        def pack(at: Point, packed: Tensors) -> Tensors:
            panel, k = at[order][0], at[order][1] * chunk

            def element(point: Point) -> Sequence[ir.Value]:
                row = origin[loop] + panel * width + point[2]
                if is_along_k and contraction.extents[loop].content % width:
                    row = minimum(row, contraction.extents[loop] - 1)  # Nothing reads the spare rows' sums.
                whole = (*origin[:loop], row, *origin[loop + 1 :])
                whole += delinearize(start + k + point[1], self._depths)
                return evaluated(self._op, whole, {}, [self._factors[side]])

            steps = part_of(length, k, chunk, product(self._depths))
            rows = part_of(sizes[loop], panel * width, width, contraction.extents[loop])
            inside = (ONE, steps, Index.of(width) if is_along_k else rows, ONE)
            place, tile = (panel, k, ZERO, ZERO), [1, chunk, width, 1]
            return filled(packed, place, inside, tile, 1 if is_along_k else 2, element)

        packed = shared_tensor([self._tile[loop] // width, self._step, width, 1], contraction.total_type)
        return for_nest(counts[order], [packed], pack)[0]

    def _unpacked(self, sums: ir.Value, origin: Point, sizes: Point, results: Tensors) -> Tensors:
        (m, n), root = self._spanned, self._root
        places = [self._rows.index(loop) for loop in root.outputs[0].loops]
        width = self._block[n]

        def unpack(at: Point, results: Tensors) -> Tensors:
            row, panel = at
            offsets = {m: row, n: panel * width}

            def elements(point: Point) -> Sequence[ir.Value]:
                lane = point[places.index(n)]
                here = [
                    start + offsets.get(loop, 0) + lane * (loop == n) for loop, start in enumerate(origin)
                ]
                outer, inner = divide(row, Index.of(self._block[m]))
                total = tensor.extract(sums, IndexWriter().all([outer, panel, inner, lane]))
                start = element_at(self._op.outputs[0], here, {})
                known = {self._op.op.results[0]: create(self._add.op, [start, total], total.type)}
                return evaluated(root, [here[self._rows.index(loop)] for loop in range(root.rank)], known)

            lanes = part_of(sizes[n], panel * width, width, self._contraction.extents[n])
            inside = [lanes if loop == n else ONE for loop in places]
            place = [offsets.get(loop, ZERO) for loop in places]
            tile = [width if loop == n else 1 for loop in places]
            return filled(results, place, inside, tile, places.index(n), elements)

        return for_nest([sizes[m], ceildiv(sizes[n], width)], results, unpack)


def _require_blocks(dispatch: Dispatch, spanned: tuple[int, int]) -> None:
    config = dispatch.config
    tile, block, steps = config.workgroup_tile, config.thread_tile or (), config.serial_tiles
    fits = len(tile) == len(block) == len(dispatch.rows) and all(
        size % part == 0 and (part > 1 and part.bit_count() == 1 if loop in spanned else size == 1)
        for loop, (size, part) in enumerate(zip(tile, block, strict=True))
    )
    dispatch.require_config(
        fits, "a thread_tile of powers of two along m and n that divides the workgroup_tile"
    )
    is_whole = list(map(len, steps)) == [1] and steps[0][0] % block[spanned[1]] == 0
    dispatch.require_config(is_whole, "serial_tiles of one size, a multiple of the thread_tile's columns,")


def _widened(narrow: ir.Value, term: ir.Value) -> ir.Value:
    """The factor of the product `term` that is `narrow`, or is widened from it."""
    for factor in term.owner.operands:
        value = factor
        while value != narrow and (widening := producer(value, "arith.extf", "arith.extsi")):
            value = widening.operands[0]
        if value == narrow:
            return factor
    raise AssertionError("a side of a contraction is one of its factors")
