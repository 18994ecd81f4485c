"""A test at run time that lets attention skip the keys under a finite mask, such as -1e9.

Such a key has a weight of exactly zero while no score comes near the mask in size, and it adds nothing while
its value is finite. A small dispatch looks for an element of Q, K or V that could spoil that. Where it finds
none, the mask counts as minus infinity. Any other head takes all its keys, with the mask as written.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import reduce

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.frontend.attention.constants import known_value
from gpucodegen.compiler.frontend.attention.masks import Score
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import applied, cast, compared, guarded
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Apply, Loop, Scalar, number, rewrite, zero
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point, estimate

LEAST_KEYS = 512  # With fewer, reading the operands once more costs about what skipping saves.
_LIMITS = [2.0**power for power in range(48, 7, -1)]  # Real queries and keys would exceed a lower one.
_WORKGROUPS = 256
_MOST_PARTS = 16  # Of a head. Each of attention's workgroups reads the answers of all of them.
_LARGEST_F16 = 65504


def element_limit(score: Score, keys: Loop, head: Loop) -> float | None:
    """How large an element of the queries or the keys may be, if the test is worth its time."""
    if estimate(keys.extent) < LEAST_KEYS:
        return None
    terms, room = head.extent.bounds[1], -score.filler / 4 / score.sharpness
    return next((limit for limit in _LIMITS if _magnitude(score.value, terms * limit**2) < room), None)


def is_out_of_bounds(attention: Computed, operands: Sequence[Scalar], limit: float, total: ir.Type) -> Scalar:
    """For each head of `attention`: whether its Q or K reaches `limit`, or its V is not finite."""
    query, key, _ = operands
    heads = [loop for loop in attention.loops if loop in query.free_loops & key.free_loops]
    limits = dict(zip((cast(each, total) for each in operands[::-1]), (math.inf, limit, limit), strict=True))
    return exceeding(dict(reversed(limits.items())), heads, attention)(tuple(loop.position for loop in heads))


def exceeding(
    limits: Mapping[Scalar, float], heads: Sequence[Loop], user: Computed
) -> Callable[[Point], Scalar]:
    """For a head: whether any of these elements reaches its limit, or is NaN."""
    parts = min(-(-_WORKGROUPS // estimate(product(loop.extent for loop in heads))), _MOST_PARTS)

    def exceeds(point: Point) -> Scalar:
        part, *head = point
        at = dict(zip(heads, head, strict=True))
        greatest = (_greatest(_at_least_f32(each), at, part, parts, user) for each in limits)
        tests = (
            compared(arith.CmpFPredicate.UGE, size, number(most, size.type))
            for size, most in zip(greatest, limits.values(), strict=True)
        )
        return reduce(either, tests)

    answers = Computed.of((Index.of(parts), *(loop.extent for loop in heads)), exceeds, user.source)
    answers.label, answers.must_be_stored, answers.serial = labels.ATTENTION_BOUNDS, True, user.serial - 0.5
    return lambda head: reduce(either, (answers.load([Index.of(part), *head]) for part in range(parts)))


def _at_least_f32(element: Scalar) -> Scalar:
    return cast(element, ir.F32Type.get()) if element.type.width < 32 else element


def either(first: Scalar, second: Scalar) -> Scalar:
    return applied("arith.ori", first, second)


def _greatest(
    element: Scalar, head: Mapping[Loop, Index], part: Index, parts: int, attention: Computed
) -> Scalar:
    """The largest magnitude in one part of a head, which is cut along its longest loop. NaN counts."""
    own = sorted(element.free_loops - head.keys(), key=lambda loop: (-estimate(loop.extent), loop.order))
    share = ceildiv(own[0].extent, parts)

    def term(point: Point) -> Scalar:
        position = part * share + point[0]
        inside = rewrite(element, {**head, **dict(zip(own, (position, *point[1:]), strict=True))})
        return applied("math.absf", guarded(less(position, own[0].extent), inside, zero(element.type)))

    return combined("arith.maximumf", (share, *(loop.extent for loop in own[1:])), term, attention.source)


def _magnitude(score: Scalar, of_product: float) -> float:
    """An upper bound, to within rounding. Infinite if none is known."""
    if isinstance(score, Accumulator):
        return of_product
    if not math.isnan(value := known_value(score)):
        return abs(value)
    match score:
        case Apply("arith.extf" | "arith.truncf" | "arith.addf" | "arith.subf", operands):
            bound = sum(_magnitude(each, of_product) for each in operands)
        case Apply("arith.mulf", operands):
            bound = math.prod(_magnitude(each, of_product) for each in operands)
        case Apply("arith.divf", (dividend, divisor)) if abs(known_value(divisor)) > 0:
            bound = _magnitude(dividend, of_product) / abs(known_value(divisor))
        case Apply("math.tanh", (operand,)) if _magnitude(operand, of_product) < math.inf:
            bound = 1
        case _:
            return math.inf
    return bound if bound < (_LARGEST_F16 / 2 if isinstance(score.type, ir.F16Type) else 1e37) else math.inf
