"""Seeing a gathered tile as a box of the matrix of an image's windows, so that TMA can load it.

Needs a vector.gather that takes just the elements that the dispatch's gcg.im2col describes. In a batch of
products, rows beyond the matrix come from the next image, and so must only reach sums that are not stored.
"""

from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.im2col import Im2col, digits, im2col_of
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.index.ops import integer_value, interpret
from gpucodegen.compiler.ir.index.reader import IndexReader, unknown
from gpucodegen.compiler.ir.preconditions import require, required
from gpucodegen.compiler.ir.types import bytes_of, is_vector
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.ir.walk import is_zero, name_of, producer
from gpucodegen.compiler.symbolic.conditions import choose, every, less
from gpucodegen.compiler.symbolic.division import divide
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index, Variable, product
from gpucodegen.compiler.symbolic.shapes import Point, Shape, linearize
from gpucodegen.compiler.transforms.distribute.vector_ops import MASKS, MOVES, mask_ends, source_points


@dataclass(frozen=True)
class Windows:
    matrix: Im2col
    images: Index
    first_image: Index  # Of the matrix.
    corner: Point  # Of the tile, in the matrix.
    overhangs: bool  # Whether a tile may have columns that the matrix has not.

    def box(self, row: Index, column: Index) -> tuple[Point, Point]:
        """Of the panel that begins at this place in the tile. One beyond the matrix is in no image."""
        column += self.corner[1]
        (image, *others), offsets = self.matrix.box(self.corner[0] + row, column, self.images)
        is_inside = less(column, product(self.matrix.column_shape)) if self.overhangs else ONE
        return (choose(is_inside, self.first_image + image, self.images), *others), offsets


def windows_in(dispatch: Dispatch, gather: ir.OpView, panel: int, read: IndexReader) -> Windows:
    matrix = required(im2col_of(read.function), gather, "cannot be done by TMA; have other loads than tma")
    need = f"must take just the windows that {attributes.IM2COL} describes, for TMA"
    is_flat = view_of(gather.base, read).strides == (ONE,) and list(map(read, gather.offsets)) == [ZERO]
    require(is_flat and gather.result.type.rank == 2 and is_zero(gather.pass_thru), gather, need)
    images, rest = divide(read.shape(gather.base)[0], Index.of(matrix.pitch))
    require(
        rest == 0 and matrix.fits_a_tensor_map(bytes_of(gather.base.type)) and matrix.channels % panel == 0,
        gather,
        need,
    )

    tile = _Tile(gather.result.type.shape, (matrix.row_shape(images), matrix.column_shape), read)
    address, is_inside = (tile.element(each, tile.lanes) for each in (gather.indices, gather.mask))
    (own, is_wanted), corner = matrix.element(*tile.digits), tile.corner()
    first, rest = divide(address - own, Index.of(matrix.pitch))
    is_uniform = (
        all(each.origin and not is_vector(each.origin.type) for each in first.variables)
        if matrix.is_batched
        else first == 0
    )
    require(rest == 0 and is_uniform and every([is_inside]) == is_wanted and corner, gather, need)
    is_summed = matrix.loops[0] >= len(dispatch.config.workgroup_tile)
    require(not (is_summed and matrix.runs_into_the_next(tile.shape[0])), gather, need)
    return Windows(matrix, images, first, corner, product(matrix.column_shape).content % tile.shape[1] != 0)


class _Tile:
    """Reads any element of a tile's vectors, in the digits of its row and its column in the matrix."""

    def __init__(self, shape: list[int], radices: tuple[Shape, Shape], read: IndexReader) -> None:
        self.shape, self._radices, self._read = shape, radices, read
        self.lanes = tuple(Variable("lane", (0, size - 1)).index for size in shape)
        self.digits = digits(radices[0]), digits(radices[1])
        self._starts: list[set[Index]] = [set(), set()]
        self._ends: list[tuple[int, Index]] = []
        self._known: dict[tuple[ir.Value, Point], Index] = {}

    def corner(self) -> Point:
        """Nothing, unless it has just one, and masks leave out only what is beyond the matrix."""
        if any(len(starts) != 1 for starts in self._starts):
            return ()
        corner = tuple(start for (start,) in self._starts)
        for dim, end in self._ends:
            edge = every([less(corner[dim] + self.lanes[dim], product(self._radices[dim]))])
            if every([less(self.lanes[dim], end)]) not in (ONE, edge):
                return ()
        return corner

    def element(self, value: ir.Value, point: Point) -> Index:
        if (value, point) not in self._known:
            self._known[value, point] = self._element(value, point) or unknown(value)
        return self._known[value, point]

    def _element(self, value: ir.Value, point: Point) -> Index | None:
        op = producer(value)
        if op is None or not is_vector(value.type):
            return self._read(value)
        if (start := self._counted_from(value)) is not None:
            if point[0] not in self.lanes:
                return None
            dim = self.lanes.index(point[0])
            self._starts[dim].add(start)
            return linearize(self.digits[dim], self._radices[dim])
        if name_of(op) in MASKS and set(point) <= set(self.lanes):
            self._ends += zip(map(self.lanes.index, point), mask_ends(op, self._read), strict=True)
            return ONE
        if name_of(op) == "arith.constant":
            return integer_value(op.value.get_splat_value()) if op.value.is_splat else None
        if name_of(op) in MOVES:
            return self.element(op.operands[0], source_points(op, [point])[0])
        return interpret(op, [self.element(each, point) for each in op.operands])

    def _counted_from(self, value: ir.Value) -> Index | None:
        """The first of its elements, if it is a vector.step with perhaps a scalar added."""
        if producer(value, "vector.step"):
            return ZERO
        sides = list(addition.operands) if (addition := producer(value, "arith.addi")) else []
        for first, second in zip(sides, reversed(sides), strict=True):
            splat = producer(second, "vector.broadcast")
            if producer(first, "vector.step") and splat and not is_vector(splat.source.type):
                return self._read(splat.source)
        return None
