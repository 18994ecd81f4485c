"""Reductions in canonical form, and their kinds."""

from collections.abc import Callable

from mlir import ir

from gpucodegen.compiler.analysis.combiners import COMBINERS
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.attention import OverScores
from gpucodegen.compiler.frontend.graph.formulas import (
    applied,
    converted,
    from_storage,
    is_literal,
    operands_of,
    storage_type,
    to_storage,
    unwidened,
    value_of,
)
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    BlockScaled,
    Load,
    Loop,
    Reduce,
    Scalar,
    number,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.frontend.graph.weights import is_packed_along, reads_dequantized
from gpucodegen.compiler.ir.types import bits_of, is_boolean, is_half
from gpucodegen.compiler.symbolic.shapes import Point, Shape, estimate

_SLICED_COLUMNS = 1024

_SUMS = ("arith.addf", "arith.addi")
_PRODUCTS = ("arith.mulf", "arith.muli")
_ON_BOOLEANS = {"arith.maxsi": "arith.andi", "arith.minsi": "arith.ori"}


def canonical(reduce: Reduce) -> Scalar:
    if is_half(reduce.type) and (term := combined_value(reduce)) and combiner_name(reduce) == "arith.addf":
        return _summed_in_f32(reduce, term)
    return _in_whole_bytes(reduce)


def combined(
    op: str, shape: Shape, term: Callable[[Point], Scalar], source: str | None, start: Scalar | None = None
) -> Reduce:
    """`op` over the term at each point of `shape`. The start is the op's neutral element unless given."""
    loops = tuple(map(Loop, shape))
    value = term(tuple(loop.position for loop in loops))
    total = Accumulator(object(), value.type)
    return Reduce(loops, (total,), (start or neutral(op, value.type),), (applied(op, total, value),), source)


def neutral(op: str, type_: ir.Type) -> Scalar:
    return number(COMBINERS[op].neutral(bits_of(type_)), type_)


def combined_value(reduce: Reduce) -> Scalar | None:
    """`x`, if the update is `accumulator op x` for an op that may be applied in any order."""
    if isinstance(reduce, OverScores):
        return None
    accumulator, *others = reduce.accumulators
    operands = operands_of(reduce.updates[0], *COMBINERS)
    if others or operands.count(accumulator) != 1:
        return None
    (value,) = (operand for operand in operands if operand is not accumulator)
    return None if accumulator in value.walk() else value


def combiner_name(reduce: Reduce) -> str:
    """Of a reduction that has a combined value."""
    assert isinstance(reduce.updates[0], Apply)
    return reduce.updates[0].name


def factors(reduce: Reduce) -> tuple[Scalar, ...]:
    """The two sides, if this is a sum of products."""
    value = combined_value(reduce)
    return operands_of(value, *_PRODUCTS) if value and operands_of(reduce.updates[0], *_SUMS) else ()


def term_with_factors(reduce: Reduce, changed: Callable[[Scalar], Scalar]) -> Scalar:
    """The reduction's term, with each factor changed under its widenings."""

    def factor(scalar: Scalar) -> Scalar:
        if scalar is unwidened(scalar):
            return changed(scalar)
        assert isinstance(scalar, Apply)
        return Apply(
            scalar.name, (factor(scalar.operands[0]),), scalar.type, scalar.attributes, scalar.source
        )

    term = combined_value(reduce)
    assert isinstance(term, Apply)
    return applied(term.name, *map(factor, term.operands))


def is_contraction(node: Computed) -> bool:
    """Whether it is a sum of products that uses each element of both sides again and again."""
    return all(own_loops(node))


def is_static_matmul(node: Computed) -> bool:
    """Whether it is a contraction over one loop, and all its sizes are known."""
    summed = node.reductions[0].loops if is_contraction(node) else ()
    return len(summed) == 1 and all(loop.extent.constant for loop in (*node.loops, *summed))


def is_thin_contraction(node: Computed) -> bool:
    """Whether it is an f16 or bf16 matrix product with a single row or column."""
    if sum(map(bool, own_loops(node))) != 1 or 1 not in node.shape:
        return False
    sides = factors(node.reductions[0])
    if any(map(reads_dequantized, sides)):
        return is_left_to_sliced_k(node)  # Otherwise a row reduction gives the unpacking every thread.
    return all(map(_reads_half, sides))


def is_left_to_sliced_k(node: Computed) -> bool:
    """Whether the strategy sliced_k takes this product of a few rows, and has columns to fill a GPU with."""
    (reduce,) = node.reductions
    sides, k = factors(reduce), reduce.loops[-1]
    weights = next(filter(reads_dequantized, sides), None)
    if not weights or len(reduce.loops) > 1 or k.extent.content % 8 or not all(map(_reads_half, sides)):
        return False
    columns = estimate(trip_count(weights.free_loops - {k}))
    return columns >= _SLICED_COLUMNS and all(is_packed_along(k, side) for side in sides)


def own_loops(node: Computed) -> tuple[frozenset[Loop], frozenset[Loop]]:
    """For each side of a sum of products, the loops of the result that only it depends on."""
    match node.reductions:
        case [reduce] if sides := factors(reduce):
            left, right = (side.free_loops.difference(reduce.loops) for side in sides)
            return left - right, right - left
    return frozenset(), frozenset()


def _reads_half(side: Scalar) -> bool:
    if isinstance(side, Load) and isinstance(side.node, Computed):
        side = side.node.body
    return is_half(unwidened(side).type)


def is_row_reduction(node: Computed) -> bool:
    """Whether the threads of a workgroup can share the work of each result."""
    if node.label in labels.ALL_PAIRS:
        return False
    splittable = all(
        combined_value(reduce) and not isinstance(reduce, BlockScaled) for reduce in node.reductions
    )
    return bool(node.reductions) and splittable and not is_contraction(node) and not is_thin_contraction(node)


def _summed_in_f32(reduce: Reduce, term: Scalar) -> Scalar:
    """Round once, as the matrix units do. A 16-bit total soon grows too coarse to take in another term."""
    f32 = ir.F32Type.get()
    start, *sides = (_extended(scalar, f32) for scalar in (reduce.starts[0], *(factors(reduce) or [term])))
    accumulator = Accumulator(object(), f32)
    update = applied("arith.addf", accumulator, applied("arith.mulf", *sides) if sides[1:] else sides[0])
    total = Reduce(reduce.loops, (accumulator,), (start,), (update,), reduce.source)
    return converted("arith.truncf", total, reduce.type)


def _extended(scalar: Scalar, type_: ir.Type) -> Scalar:
    return number(value_of(scalar), type_) if is_literal(scalar) else converted("arith.extf", scalar, type_)


def _in_whole_bytes(reduce: Reduce) -> Scalar:
    """Accumulators live in tensors, so they too have storage types."""
    wide = {old: Accumulator(old.identity, storage_type(old.type)) for old in reduce.accumulators}
    narrowed: dict[Scalar, Scalar] = {old: from_storage(new, old.type) for old, new in wide.items()}
    updates = [to_storage(rewrite(u, replace=lambda part: narrowed.get(part, part))) for u in reduce.updates]
    if (value := combined_value(reduce)) and storage_type(reduce.type) != reduce.type:
        # The low bits come out the same, but true is -1 as a signed i1 and 1 as a byte.
        name = combiner_name(reduce)
        name = _ON_BOOLEANS.get(name, name) if is_boolean(reduce.type) else name
        updates = [applied(name, *wide.values(), to_storage(value))]
    starts = tuple(map(to_storage, reduce.starts))
    return from_storage(
        Reduce(reduce.loops, tuple(wide.values()), starts, tuple(updates), reduce.source), reduce.type
    )
