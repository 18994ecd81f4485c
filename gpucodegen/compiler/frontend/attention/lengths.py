"""Masks by a length from memory, as masks by position, so that a sequence's work ends where it does.

    cmpi slt(key, lengths[b])      ->      the condition key < lengths[b], in the algebra of indices

Needs a signed comparison whose other side is the same for all the queries and the keys of a head.
"""

from collections.abc import Set

from gpucodegen.compiler.frontend.graph.comparison_cases import predicate_of
from gpucodegen.compiler.frontend.graph.formulas import applied, truth
from gpucodegen.compiler.frontend.graph.scalars import (
    Accumulator,
    Apply,
    Loop,
    Scalar,
    Symbolic,
    as_index,
    number,
    rewrite,
)
from gpucodegen.compiler.ir.types import bits_of, is_boolean
from gpucodegen.compiler.symbolic.conditions import at_least, less, negated
from gpucodegen.compiler.symbolic.index import Index

_FARTHEST = 2**60  # Beyond every position, and near enough that a difference cannot overflow.


def with_lengths_as_positions(score: Scalar, keys: Loop, varying: Set[Loop]) -> Scalar:
    """`varying` are the loops that a tile may span."""

    def side(scalar: Scalar) -> Index | None:
        if isinstance(scalar, Symbolic) and max(map(abs, scalar.index.bounds)) < _FARTHEST:
            return scalar.index
        if scalar.free_loops & varying or any(isinstance(p, Accumulator) for p in scalar.walk()):
            return None
        if bits_of(scalar.type) > 32:
            scalar = applied("arith.maxsi", scalar, number(-_FARTHEST, scalar.type))
            scalar = applied("arith.minsi", scalar, number(_FARTHEST, scalar.type))
        return as_index(scalar)

    def condition(part: Scalar) -> Scalar:
        match part:
            case Apply("arith.cmpi", (a, b)) if keys in part.free_loops and not is_boolean(a.type):
                left, right, predicate = side(a), side(b), predicate_of(part)
                if left is None or right is None or not predicate.startswith("s"):
                    return part
                left, right = (right, left) if predicate in ("sgt", "sle") else (left, right)
                return truth((less if predicate.endswith("t") else at_least)(left, right))
            case Apply("arith.andi", (Symbolic(a), Symbolic(b))) if is_boolean(part.type):
                return truth(a * b)
            case Apply("arith.xori", (Symbolic(a), Symbolic(b))) if is_boolean(part.type) and b == 1:
                return truth(negated(a))
        return part

    return rewrite(score, replace=condition)
