"""Argmax matching: recognising a reduction that keeps the best element, or its position, however spelt.

    best, at = (x[k], k) if x[k] > best else (best, at)      ->      Argmax(x[k], prefers_greater, ...)

The body must only compare and select. Trying it on one pair in each ordering then tells all that it does.
"""

import math
from dataclasses import dataclass
from enum import Enum, auto

from gpucodegen.compiler.frontend.graph.comparison_cases import EXTREMES, Sample, evaluated, predicate_of
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Apply, Load, Reduce, Scalar, Symbolic
from gpucodegen.compiler.ir.types import is_float
from gpucodegen.compiler.symbolic.shapes import linearize


class NaN(Enum):
    WINS = auto()
    LOSES = auto()
    ENDS = auto()  # The best is the best of those before it, as in torch-mlir's argmax.


@dataclass(frozen=True)
class Argmax:
    """Argmax, argmin or the extreme itself. Only the best element matters."""

    element: Scalar
    prefers_greater: bool
    prefers_later: bool  # Among equals.
    is_unsigned: bool
    nan: NaN


@dataclass(frozen=True)
class _Pair:
    """An accumulator, and what may replace it."""

    held: Accumulator
    new: Scalar
    update: Scalar


# Whether an update takes the new value, for each order of the two indices; None if it takes neither.
Row = tuple[bool | None, ...]

_ORDERINGS = ((0.0, 1.0), (1.0, 1.0), (1.0, 0.0))  # Of the new and the held: less, equal, greater.
_NANS = ((math.nan, 1.0), (1.0, math.nan), (math.nan, math.nan))
_ALWAYS, _NEVER = (True,) * 3, (False,) * 3


def match_argmax(reduce: Reduce) -> Argmax | None:
    pairs = [_pair(*each) for each in zip(reduce.accumulators, reduce.updates, strict=True)]
    match pairs:
        case [_Pair() as value]:
            return _matched(reduce, value, None)
        case [_Pair() as first, _Pair() as second] if first.new is not second.new:
            return _matched(reduce, second, first) or _matched(reduce, first, second)
    return None


def _pair(held: Accumulator, update: Scalar) -> _Pair | None:
    rivals = {
        operand
        for part in update.walk()
        if isinstance(part, Apply) and held in part.operands
        for operand in part.operands[-2:]
        if not any(isinstance(inner, Accumulator) for inner in operand.walk())
    }
    return _Pair(held, rivals.pop(), update) if len(rivals) == 1 else None


def _matched(reduce: Reduce, value: _Pair, index: _Pair | None) -> Argmax | None:
    pairs = [value, index] if index else [value]
    kinds = (*_ORDERINGS, *(_NANS if is_float(value.held.type) else ()))
    taken = [[_taken(pair, pairs, kind) for kind in kinds] for pair in pairs]
    is_index = value.held is not reduce.accumulators[0]
    wanted = taken[is_index]
    if any(None in row for table in taken for row in table):
        return None
    less, tie, greater, *nans = wanted
    if {less, greater} != {_ALWAYS, _NEVER} or any((t[0], t[2]) != (less, greater) for t in taken):
        return None
    if tie not in (_ALWAYS, _NEVER) and not (index and taken[-1] == wanted and _rises(index.new, reduce)):
        return None
    parts = (part for pair in pairs for part in pair.update.walk())
    ops = [part for part in parts if isinstance(part, Apply) and {value.held, value.new} <= {*part.operands}]
    if not is_index and is_float(value.held.type) and any(op.name.startswith(EXTREMES) for op in ops):
        return None  # These tell the zeros apart.
    signs = {_is_unsigned(op) for op in ops} - {None}
    prefers_later = bool(tie[2])
    nan = _nan_rule(taken[0][3:], nans, prefers_later, is_index) if nans else NaN.LOSES
    if nan is None or len(signs) > 1:
        return None
    return Argmax(value.new, greater == _ALWAYS, prefers_later, True in signs, nan)


def _nan_rule(value: list[Row], wanted: list[Row], prefers_later: bool, is_index: bool) -> NaN | None:
    """The rows are for a new NaN, a held NaN and both, in the value's update and in the wanted result's."""
    if any(row not in (_ALWAYS, _NEVER) for row in (*value[:2], *wanted)):
        return None
    enters, leaves, _ = map(all, value)
    is_taken, is_replaced, follows_another = map(all, wanted)
    if leaves != is_replaced or (enters and leaves):
        return None
    if enters and is_taken:
        return NaN.WINS if follows_another == prefers_later or not is_index else None
    if is_taken or (follows_another and is_index) or (enters and prefers_later):
        return None
    return NaN.ENDS if enters else NaN.LOSES


def _taken(pair: _Pair, pairs: list[_Pair], kind: tuple[float, float]) -> Row:
    def outcome(order: tuple[float, float]) -> bool | None:
        known: dict[Scalar, Sample] = {}
        for each, (new, held) in zip(pairs, (kind, order), strict=False):
            known |= {each.new: Sample(each, new), each.held: Sample(each, held)}
        result = evaluated(pair.update, known)
        return result is pair.new if result in (pair.new, pair.held) else None

    return tuple(map(outcome, _ORDERINGS))


def _is_unsigned(op: Apply) -> bool | None:
    """None where it makes no difference."""
    if op.name == "arith.cmpi":
        return {"u": True, "s": False}.get(predicate_of(op)[0])
    return {"ui": True, "si": False}.get(op.name[-2:])


def _rises(index: Scalar, reduce: Reduce) -> bool:
    """Whether it counts the elements in the order that they come in."""
    while isinstance(index, Load) and isinstance(index.node, Computed):
        index = index.node.at(index.point)
    count = linearize([loop.position for loop in reduce.loops], [loop.extent for loop in reduce.loops])
    return isinstance(index, Symbolic) and index.index == count
