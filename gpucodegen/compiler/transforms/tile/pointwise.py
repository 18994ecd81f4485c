"""Rewriting a dispatch as ops that fetch each element that they need, so that it may be tiled in any way."""

from collections.abc import Callable, Mapping, Sequence

from mlir import ir
from mlir.dialects import linalg, tensor

from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.build import before
from gpucodegen.compiler.ir.cleanup import erase_unused, fold
from gpucodegen.compiler.ir.generic import Generic, Operand, build_generic, copy_body
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.walk import producer, replace
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.tile.nests import Tensors, updated, workgroup_forall

Place = Sequence[Index]
Elements = Callable[[Point], Sequence[ir.Value]]


def replace_by_workgroups(dispatch: Dispatch, workgroup: Callable[[Point, Point, Tensors], Tensors]) -> None:
    """Put a loop over the tiles of the rows in place of all of the dispatch's ops."""
    *others, root = dispatch.ops
    extents, tile = dispatch.row_extents, dispatch.config.workgroup_tile
    places = [dispatch.rows.index(loop) for loop in root.outputs[0].loops]
    with before(root.op):
        outputs = [output.value for output in root.outputs]
        replace(root.op, *workgroup_forall(extents, tile, places, outputs, workgroup))
    for other in reversed(others):
        other.op.operation.erase()
    erase_unused(dispatch.function)
    fold(dispatch.function)


def filled(
    tensors: Tensors, place: Place, sizes: Place, tile: Sequence[int], along: int, elements: Elements
) -> Tensors:
    """With a slice computed by one op, whose vectors are to run along that dimension."""

    def body(_: Sequence[ir.Value]) -> Sequence[ir.Value]:
        return elements(
            tuple(
                unknown(linalg.IndexOp(dim).result, (0, size - 1)) if size > 1 else ZERO
                for dim, size in enumerate(tile)
            )
        )

    def compute(parts: Tensors) -> Tensors:
        op = build_generic(len(tile), [], [Operand(part, tuple(range(len(tile)))) for part in parts], body)
        attributes.put(op, attributes.TILE, list(tile))
        attributes.put(op, attributes.ALONG, along)
        return list(op.results)

    return updated(tensors, place, sizes, compute)


def evaluated(
    op: Generic, point: Place, known: Mapping[ir.Value, ir.Value], values: Sequence[ir.Value] | None = None
) -> list[ir.Value]:
    """Some values of an op's body at a point of its loops, or else all of it."""
    used = range(len(op.inputs)) if values is None else inputs_behind(op, values)
    inputs = {number: element_at(op.inputs[number], point, known) for number in used}
    return copy_body(op, inputs, dict(enumerate(IndexWriter().all(point))), values)


def element_at(operand: Operand, point: Place, known: Mapping[ir.Value, ir.Value]) -> ir.Value:
    at = [point[loop] for loop in operand.loops]
    if operand.value in known or not isinstance(operand.value.type, ir.ShapedType):
        return known.get(operand.value, operand.value)
    if (op := producer(operand.value, "linalg.generic", "linalg.fill")) is None:
        return tensor.extract(operand.value, IndexWriter().all(at))
    maker = Generic(op)
    loops = dict(zip(maker.outputs[0].loops, at, strict=True))
    results = evaluated(maker, [loops[loop] for loop in range(maker.rank)], known)
    return results[ir.OpResult(operand.value).result_number]
