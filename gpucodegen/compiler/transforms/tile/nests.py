"""Building loop nests over tensors, for a tiling that upstream's transform ops cannot express."""

from collections.abc import Callable, Sequence

from mlir import ir
from mlir.dialects import scf, tensor

from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.reshape import sliced
from gpucodegen.compiler.ir.types import static_shape
from gpucodegen.compiler.symbolic.conditions import minimum
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point

Tensors = Sequence[ir.Value]


def for_nest(
    counts: Sequence[Index], tensors: Tensors, body: Callable[[Point, Tensors], Tensors], at: Point = ()
) -> Tensors:
    """Nested loops from zero that carry the tensors through `body`."""
    if len(at) == len(counts):
        return body(at, tensors)
    count = counts[len(at)]
    if count == 1:
        return for_nest(counts, tensors, body, (*at, ZERO))
    loop = scf.ForOp(*IndexWriter().all([ZERO, count, ONE]), list(tensors))
    with ir.InsertionPoint(loop.body):
        counter = unknown(loop.induction_variable, (0, max(count.bounds[1] - 1, 0)))
        scf.yield_(list(for_nest(counts, list(loop.inner_iter_args), body, (*at, counter))))
    return list(loop.results)


def workgroup_forall(
    extents: Sequence[Index],
    tile: Sequence[int],
    loops: Sequence[int],
    tensors: Tensors,
    body: Callable[[Point, Point, Tensors], Tensors],
) -> Tensors:
    """A workgroup for each tile. `loops` has the one along each dimension of the tensors.

    `body` gets the tile's origin, its sizes, and its slice of each tensor.
    """
    counts, write = list(map(ceildiv, extents, tile)), IndexWriter()
    bounds = [write(count) if count.constant is None else count.constant for count in counts]
    mapping = linear_mapping("block", len(tile))
    loop = scf.ForallOp([0] * len(tile), bounds, [1] * len(tile), list(tensors), mapping=mapping)
    with ir.InsertionPoint(loop.body):
        origin = tuple(
            ZERO if count == 1 else unknown(number, (0, count.bounds[1] - 1)) * size
            for number, count, size in zip(loop.induction_variables, counts, tile, strict=True)
        )
        sizes = tuple(map(part_of, extents, origin, tile))
        place = [origin[n] for n in loops], [sizes[n] for n in loops]
        wholes = list(loop.inner_iter_args)
        results = body(origin, sizes, [sliced(whole, *place) for whole in wholes])
        operands = _slice_operands(*place)
        with ir.InsertionPoint(loop.terminator().block):
            for result, whole in zip(results, wholes, strict=True):
                tensor.ParallelInsertSliceOp(result, whole, *operands)
    return list(loop.results)


def updated(
    tensors: Tensors, offsets: Sequence[Index], sizes: Sequence[Index], update: Callable[[Tensors], Tensors]
) -> Tensors:
    """With the same slice of each replaced."""
    parts = update([sliced(whole, offsets, sizes) for whole in tensors])
    operands = _slice_operands(offsets, sizes)
    return [tensor.insert_slice(part, whole, *operands) for part, whole in zip(parts, tensors, strict=True)]


def part_of(extent: Index, start: Index, most: int, whole: Index | None = None) -> Index:
    """What is left from `start`, up to `most`. If that divides `whole`, every part is full."""
    is_even = (extent if whole is None else whole).content % most == 0
    return Index.of(most) if is_even else minimum(extent - start, Index.of(most))


def _slice_operands(offsets: Sequence[Index], sizes: Sequence[Index]) -> tuple[object, ...]:
    write = IndexWriter()
    static = static_shape(offsets), static_shape(sizes), [1] * len(sizes)
    return write.dynamic(offsets), write.dynamic(sizes), [], *static


def linear_mapping(unit: str, rank: int) -> ir.Attribute:
    """For an scf.forall over "block" or "thread", whose last loop varies fastest."""
    return ir.ArrayAttr.get(
        [ir.Attribute.parse(f"#gpu.{unit}<linear_dim_{n}>") for n in reversed(range(rank))]
    )
