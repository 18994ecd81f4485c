"""The vector ops that only move elements, each described in one form."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from mlir import ir

from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.walk import name_of
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize

MOVES = ("vector.broadcast", "vector.transpose", "vector.shape_cast")
MASKS = ("vector.create_mask", "vector.constant_mask")
LOADS = ("vector.transfer_read", "vector.gather", "vector.maskedload", "vector.load")


@dataclass(frozen=True)
class Access:
    """An element is at `start`, moved along `dims` by its own position or by its `gathered` index."""

    base: ir.Value
    start: Sequence[ir.Value]
    dims: Sequence[int]
    mask: ir.Value | None
    gathered: ir.Value | None = None


def access_of(op: ir.OpView) -> Access:
    last = [op.base.type.rank - 1]
    match name_of(op):
        case "vector.transfer_read" | "vector.transfer_write":
            return Access(
                op.base, op.indices, [dim.position for dim in op.permutation_map.value.results], op.mask
            )
        case "vector.gather" | "vector.scatter":
            return Access(op.base, op.offsets, last, op.mask, op.indices)
    return Access(op.base, op.indices, last, op.mask if name_of(op) == "vector.maskedload" else None)


def require_plain_transfer(op: ir.OpView) -> None:
    """Each dimension of the vector runs along one of the memref's, and only a mask leaves elements out."""
    map_ = op.permutation_map.value
    require(map_.results and map_.is_projected_permutation, op, "must not broadcast in its permutation_map")
    dims = [each.position for each in map_.results]
    require(not op.mask or dims == sorted(dims), op, "cannot both transpose and have a mask")
    require(
        all(each.value for each in op.in_bounds), op, "must be in_bounds throughout, with a mask for any edge"
    )


def mask_ends(mask: ir.OpView, read: IndexReader) -> Point:
    """How many elements one of the MASKS lets through, along each dimension."""
    return tuple(map(read, mask.operands) if mask.operands else map(Index.of, mask.mask_dim_sizes))


def source_points(op: ir.OpView, points: Sequence[Point]) -> tuple[Point, ...]:
    """Where in its operand one of the MOVES finds these elements of its result."""
    source, result = op.operands[0].type, op.result.type
    shape = source.shape if isinstance(source, ir.VectorType) else []
    match name_of(op):
        case "vector.broadcast":
            trailing = list(enumerate(shape, result.rank - len(shape)))
            return tuple(
                tuple(point[dim] if size > 1 else ZERO for dim, size in trailing) for point in points
            )
        case "vector.transpose":
            dims = list(map(list(op.permutation).index, range(result.rank)))
            return tuple(tuple(point[dim] for dim in dims) for point in points)
    same = sum(takewhile(bool, map(operator.eq, shape[:-1], result.shape[:-1])))  # Leading dimensions.
    old, new = (list(map(Index.of, each[same:])) for each in (shape, result.shape))
    return tuple((*point[:same], *delinearize(linearize(point[same:], new), old)) for point in points)


def kept_dims(reduction: ir.OpView) -> list[int]:
    return [dim for dim in range(reduction.source.type.rank) if dim not in reduction.reduction_dims]
