"""Parallel argmax: argmax and its kin as reductions that may be taken in any order.

    for k: best, at = step(x[k], k, best, at)      ->      k = low bits of max(k: rank(x[k]) << 32 | last - k)
                                                           best, at = step(x[k], k, starts)

Needs a match by argmax_matching.py. Elements are ranked by an integer, and the source's own body is applied
to the best alone, which is what keeps start values, NaN and the signs of zeros exact.
"""

from collections.abc import Sequence

from mlir.dialects.arith import CmpFPredicate, CmpIPredicate

from gpucodegen.compiler.frontend.graph.formulas import applied, compared, converted, guarded, storage_type
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined, combined_value, neutral
from gpucodegen.compiler.frontend.graph.scalars import (
    Loop,
    Reduce,
    Scalar,
    Symbolic,
    as_index,
    number,
    rewrite,
    zero,
)
from gpucodegen.compiler.frontend.rewrite.argmax_matching import Argmax, NaN, match_argmax
from gpucodegen.compiler.ir.types import bits_of, integer, is_float, is_index
from gpucodegen.compiler.symbolic.conditions import within
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import Point, delinearize, linearize

_SHORT = 32  # Rows with fewer elements get a thread each anyway.
_GREATEST = "arith.maxsi"


def as_parallel_argmax(reduce: Reduce, rows: Sequence[Loop]) -> Scalar | None:
    """The reduction's result for a row, if one element decides it."""
    shape = [loop.extent for loop in reduce.loops]
    length = product(shape)
    if combined_value(reduce) or (length.bounds[1] < _SHORT and any(row.extent != 1 for row in rows)):
        return None
    if (argmax := match_argmax(reduce)) is None:
        return None
    best = _Search(argmax, reduce, rows).best_position()
    return guarded(within(best, length), reduce.first_step(delinearize(best, shape)), reduce.starts[0])


class _Search:
    """Its formulas are written in the reduction's own loops."""

    def __init__(self, argmax: Argmax, reduce: Reduce, rows: Sequence[Loop]) -> None:
        self._argmax, self._reduce, self._rows = argmax, reduce, rows
        self._shape = tuple(loop.extent for loop in reduce.loops)
        self._last = product(self._shape) - 1
        self._position = linearize([loop.position for loop in reduce.loops], self._shape)

    def best_position(self) -> Index:
        """It lies outside only if there are no elements."""
        rank, word = _rank(self._argmax), integer(32 if self._last.bounds[1] < 2**31 else 64)
        if self._argmax.nan is NaN.ENDS:
            remaining = Symbolic(self._last - self._position, word)
            end = self._greatest(_where(_is_nan(self._argmax.element), remaining))
            rank = _where(compared(CmpIPredicate.sgt, remaining, end), rank)
        precedence = self._precedence(self._position)

        # One pass will do if the position fits in a word below the rank.
        for bits in (32, 64):
            spare = bits - bits_of(rank.type)
            if spare > 0 and self._last.bounds[1] < 2**spare:
                both = integer(bits)
                high = applied("arith.shli", converted("arith.extsi", rank, both), number(spare, both))
                best = self._greatest(applied("arith.ori", high, Symbolic(precedence, both)))
                return self._precedence(as_index(applied("arith.andi", best, number(2**spare - 1, both))))
        is_best = compared(CmpIPredicate.eq, rank, self._greatest(rank))
        return self._precedence(as_index(self._greatest(_where(is_best, Symbolic(precedence, word)))))

    def _precedence(self, position: Index) -> Index:
        """From a position to its precedence among equals, and back."""
        return position if self._argmax.prefers_later else self._last - position

    def _greatest(self, term: Scalar) -> Scalar:
        """As a tensor of its own, which fusion may keep in registers and splitting may store."""

        def at(point: Point) -> Scalar:
            return rewrite(term, dict(zip(self._reduce.loops, point, strict=True)))

        source = self._reduce.source
        node = Computed(self._rows, combined(_GREATEST, self._shape, at, source), source, "reduce")
        return node.load([row.position for row in self._rows])


def _rank(argmax: Argmax) -> Scalar:
    """A signed integer that is greater for a better element, and the same for equal ones."""
    element = argmax.element
    if not is_float(element.type):
        widen = "arith.extui" if argmax.is_unsigned else "arith.extsi"
        if (stored := storage_type(element.type)) != element.type:
            element = converted("arith.index_cast" if is_index(element.type) else widen, element, stored)
        sign = -(2 ** (bits_of(stored) - 1)) if argmax.is_unsigned else 0
        return applied("arith.xori", element, number(sign if argmax.prefers_greater else ~sign, stored))
    word = integer(bits_of(element.type))
    bits, top = converted("arith.bitcast", element, word), neutral("arith.minsi", word)
    size = applied("arith.andi", bits, top)
    sides = (applied("arith.subi", zero(word), size), size)
    is_negative = compared(CmpIPredicate.slt, bits, zero(word))
    rank = applied("arith.select", is_negative, *(sides if argmax.prefers_greater else reversed(sides)))
    of_nan = top if argmax.nan is NaN.WINS else neutral(_GREATEST, word)
    return rank if argmax.nan is NaN.ENDS else applied("arith.select", _is_nan(element), of_nan, rank)


def _is_nan(element: Scalar) -> Scalar:
    return compared(CmpFPredicate.UNO, element, element)


def _where(condition: Scalar, value: Scalar) -> Scalar:
    return applied("arith.select", condition, value, neutral(_GREATEST, value.type))
