"""Vectorisation for a CPU: linalg.mmt4d as outer products, and packing and transposes as shuffles.

                                 scf.for %k iter_args(a vector for each row of %c)
    linalg.mmt4d %a, %b, %c  ->    %across = vector.transfer_read %b[%k]
                                   each row += broadcast(%a[%k, row]) * %across

Needs what tile/mmt4d.py or tile/transposed_blocks.py leaves: each mmt4d on one pair of panels, and generics
with no ins that fill one vector, or one block whose sides are powers of two.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from mlir import ir
from mlir.dialects import scf, tensor, vector

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before, constant, index_constant, multiplied_and_added
from gpucodegen.compiler.ir.cleanup import erase_unused
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.loops import rebind
from gpucodegen.compiler.ir.module import run_passes
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import element_of, vector_of
from gpucodegen.compiler.ir.walk import name_of, ops_in, producer
from gpucodegen.compiler.symbolic.index import ONE, ZERO
from gpucodegen.compiler.transforms.vectorize import transfers
from gpucodegen.compiler.transforms.vectorize.body import BodyVectorizer
from gpucodegen.compiler.transforms.vectorize.space import LoopVector, Space

_K, _ROW = 1, 2  # Dimensions of a packed operand.


def panels_to_vectors(dispatch: Dispatch) -> None:
    read, ops = IndexReader(dispatch.function), ops_in(dispatch.function, "linalg.generic", "linalg.mmt4d")
    for op in ops:
        with before(op):
            is_product = op.operation.name == "linalg.mmt4d"
            rebind(op.results, [_multiplied(op, read)] if is_product else _filled(Generic(op), read))
    for op in reversed(ops):  # Last, because `read` remembers values.
        op.operation.erase()
    erase_unused(dispatch.function)
    run_passes(dispatch.function, "cse")


def _multiplied(op: ir.OpView, read: IndexReader) -> ir.Value:
    """Each row of sums stays in registers, and takes a row of the right times an element of the left."""
    left, right, sums = op.operands
    *_, rows, columns = sums.type.shape
    is_panel = sums.type.has_static_shape and sums.type.shape[:2] == [1, 1] and left.type.shape[3] == 1
    require(is_panel, op, "must multiply one pair of panels, with one k in each of their rows")
    type_, zero = vector_of([columns], element_of(sums.type)), index_constant(0)
    places = [[zero, zero, index_constant(row), zero] for row in range(rows)]
    bounds = IndexWriter().all([ZERO, read.shape(left)[_K], ONE])
    loop = scf.ForOp(*bounds, [_read(sums, place, 3, type_) for place in places])
    with ir.InsertionPoint(loop.body):
        k = loop.induction_variable
        across = _read(right, [zero, k, zero, zero], _ROW, type_)
        down = (vector.broadcast(type_, tensor.extract(left, [zero, k, *at[_ROW:]])) for at in places)
        pairs = zip(down, loop.inner_iter_args, strict=True)
        scf.yield_([multiplied_and_added([factor, across], total) for factor, total in pairs])
    for place, total in zip(places, loop.results, strict=True):
        sums = _written(total, sums, place, 3)
    return sums


@dataclass(frozen=True)
class _OneRow(Space):
    """One row of a block, whose rows follow each other along the loop `across`."""

    across: int
    row: int

    def position(self, loop: int) -> LoopVector:
        return LoopVector(index_constant(self.row), ()) if loop == self.across else super().position(loop)


def _filled(op: Generic, read: IndexReader) -> list[ir.Value]:
    along = attributes.get(op.op, attributes.ALONG) if attributes.ALONG in op.op.attributes else -1
    whole = Space.of(op, read, range(op.rank))
    _require_block(op, whole, along)
    tile, extents = whole.tile, whole.extents

    def values(space: Space) -> list[ir.Value]:
        body = BodyVectorizer(space, read, {})
        body.run(list(op.body.operations)[:-1])
        return [space.along(body[value], space.order) for value in op.yielded]

    across = next((dim for dim, size in enumerate(tile) if size > 1 and dim != along), None)
    if across is None:
        space = Space(tile, extents, (along,))
        pairs = zip(values(space), op.outputs, strict=True)
        return [transfers.write(LoopVector(value, space.order), out, space) for value, out in pairs]

    rows = [values(_OneRow(tile, extents, (along,), across, row))[0] for row in range(tile[across])]
    block = op.outputs[0].value
    for number, column in enumerate(_transposed(rows)):
        point = [index_constant(number * (dim == along)) for dim in range(op.rank)]
        block = _written(column, block, point, across)
    return [block]


def _require_block(op: Generic, space: Space, along: int) -> None:
    loops = tuple(range(op.rank))
    is_filled = not op.inputs and not op.reads_outputs and all(each.loops == loops for each in op.outputs)
    require(is_filled, op.op, "must have no ins, and only write its outs, by the identity map")
    require(along in space.order, op.op, f"must have a {attributes.ALONG} that names a loop of its tile")
    if len(space.order) > 1:
        has_spare = _is_scratch(op.outputs[0].value)  # A panel's last block of k may be written whole.
        is_full = all(space.extents[n] == space.tile[n] for n in space.order if n != along or not has_spare)
        halves = all(size.bit_count() == 1 for size in space.tile)
        is_block = len(space.order) == 2 and len(op.outputs) == 1 and is_full and halves
        require(is_block, op.op, "must fill one whole block of two dimensions, which are powers of two")


def _is_scratch(tile: ir.Value) -> bool:
    if slicing := producer(tile, "tensor.extract_slice"):
        return _is_scratch(slicing.source)
    if not producer(tile) and name_of(loop := tile.owner.owner) == "scf.for":
        return _is_scratch(loop.initArgs[tile.arg_number - 1])
    return producer(tile, "bufferization.alloc_tensor") is not None


def _transposed(rows: Sequence[ir.Value]) -> list[ir.Value]:
    """Each round zips the first half of the rows with the second, which takes a shuffle for each register."""
    count, (length,) = len(rows), rows[0].type.shape
    zipped = [lane + side * length for lane in range(length) for side in (0, 1)]
    for _ in range(count.bit_length() - 1):
        pairs = zip(rows[: count // 2], rows[count // 2 :], strict=True)
        rows = [vector.shuffle(*pair, half) for pair in pairs for half in (zipped[:length], zipped[length:])]
    while length < count:
        pairs = zip(rows[::2], rows[1::2], strict=True)
        rows, length = [vector.shuffle(*pair, list(range(2 * length))) for pair in pairs], 2 * length
    starts = range(0, length, count)
    return [vector.shuffle(row, row, list(range(start, start + count))) for row in rows for start in starts]


def _read(source: ir.Value, point: Sequence[ir.Value], dim: int, type_: ir.Type) -> ir.Value:
    return vector.transfer_read(
        type_, source, point, _along(dim, len(point)), constant(element_of(type_), 0), [True]
    )


def _written(value: ir.Value, whole: ir.Value, point: Sequence[ir.Value], dim: int) -> ir.Value:
    return vector.TransferWriteOp(whole.type, value, whole, point, _along(dim, len(point)), [True]).result


def _along(dim: int, rank: int) -> ir.AffineMap:
    return ir.AffineMap.get(rank, 0, [ir.AffineDimExpr.get(dim)])
