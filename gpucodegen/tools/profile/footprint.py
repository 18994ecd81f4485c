"""The footprint of a gather or a scatter: how many elements of its tensor it can touch."""

from collections.abc import Callable, Sequence
from math import prod

from mlir import ir

from gpucodegen.compiler.analysis.access_patterns import positions_in
from gpucodegen.compiler.analysis.bodies import loop_of, loops_behind
from gpucodegen.compiler.ir.generic import Generic
from gpucodegen.compiler.ir.index.reader import IndexReader
from gpucodegen.compiler.ir.walk import enclosing, name_of, producer
from gpucodegen.compiler.symbolic.index import Index, Variable


def footprint(
    shape: Sequence[int], access: ir.OpView, read: IndexReader, sized: Callable[[Index], Index]
) -> int:
    """A slice of a tensor is such a gather, and a product reads each of its elements many times."""
    if not _takes_one_element(access):
        return prod(shape)
    nest = Generic(enclosing(access, "linalg.generic")[0])
    extents = [sized(extent).bounds[1] for extent in nest.extents(read)]
    positions = positions_in(tuple(map(Index.of, extents)))

    def points(*indices: Index) -> int:
        loops = {loop for index in indices for each in index.variables for loop in _loops_of(each, nest)}
        return prod(extents[loop] for loop in loops)

    def span(index: Index) -> int:
        placed = index.substitute(lambda each: None if (loop := loop_of(each)) is None else positions[loop])
        low, high = placed.bounds
        return (high - low) // (placed.varying.content or 1) + 1

    indices = [sized(read(each)) for each in access.indices]
    box = prod(min(size, span(index), points(index)) for size, index in zip(shape, indices, strict=True))
    return min(box, points(*indices))


def _takes_one_element(op: ir.OpView) -> bool:
    """At each point of a linalg op."""
    is_once = enclosing(op, "linalg.generic") and not (enclosing(op, "scf.for") or enclosing(op, "scf.while"))
    return name_of(op) in ("tensor.extract", "memref.store") and bool(is_once)


def _loops_of(variable: Variable, nest: Generic) -> set[int]:
    """Those along which it may change."""
    if (loop := loop_of(variable)) is not None:
        return {loop}
    op = producer(variable.origin)
    is_in_a_branch = op is not None and enclosing(op, "scf.if")
    return set(range(nest.rank)) if is_in_a_branch else loops_behind(nest, variable.origin)
