"""Sorting and selection by ranks: each element goes to the place that is the number of those before it.

    rank[i] = sum(k: (key[k], k) < (key[i], i))
    sorted[rank[i]] = x[i]

A key and its position are packed in one integer, so no two are equal and the sort is stable. That is right in
any pipeline, and the sort pipeline finds the ranks by a bitonic sort, without comparing all the pairs.

The first k of a long row lie in the k groups of neighbours whose own first elements come first. So selection
reads the row once for each group's least key, ranks the groups, and then ranks the elements of k of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from mlir.dialects.arith import CmpIPredicate

from gpucodegen.compiler.frontend.decompose.loop_nests import with_index
from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import applied, compared, converted, guarded, truth
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.reductions import combined, neutral
from gpucodegen.compiler.frontend.graph.scalars import Loop, Node, Scalar, Symbolic, as_index, number, zero
from gpucodegen.compiler.frontend.graph.updates import Undefined, Update, Writes
from gpucodegen.compiler.ir.types import bits_of, integer
from gpucodegen.compiler.symbolic.conditions import within
from gpucodegen.compiler.symbolic.division import ceildiv, divide
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point


class _Rivals(NamedTuple):
    """Elements of a row that are ranked among each other."""

    number: Index
    position: Callable[[Index], Index]  # In the row, of each. Some may lie beyond its end.
    tie: Callable[[Index], Index]  # Orders those with equal keys.
    ties: int  # What that is under.


@dataclass(frozen=True)
class WorkgroupSort:
    axis: int
    source: str | None

    def in_runs(self, keys: Node, tensors: Sequence[Node], run: int) -> list[Node]:
        length = keys.shape[self.axis]
        if length.bounds[1] <= run:
            return self.first(length, keys, tensors)
        block = Loop(ceildiv(length, run))
        rivals = _Rivals(Index.of(run), lambda n: block.position * run + n, lambda n: n, run)
        return self._placed(keys, tensors, self._rows(keys), rivals, length, block)

    def first(self, count: Index, keys: Node, tensors: Sequence[Node], group: int = 1) -> list[Node]:
        length, rows = keys.shape[self.axis], self._rows(keys)
        if group == 1:
            rivals = _Rivals(length, lambda n: n, lambda n: n, length.bounds[1])
            return self._placed(keys, tensors, rows, rivals, count)

        def least(point: Point) -> Scalar:
            def key(member: Point) -> Scalar:
                return self._key(keys, with_index(point, self.axis, point[self.axis] * group + member[0]))

            return combined("arith.minsi", (Index.of(group),), key, self.source)

        shape = with_index(keys.shape, self.axis, ceildiv(length, group))
        numbers = Computed.of(shape, lambda point: Symbolic(point[self.axis], integer(32)), self.source)
        (chosen,) = self.first(count, Computed.of(shape, least, self.source, "reduce"), [numbers])

        def position(candidate: Index) -> Index:
            which, member = divide(candidate, Index.of(group))
            return as_index(chosen.load(self._at(rows, which))) * group + member

        return self._placed(
            keys, tensors, rows, _Rivals(count * group, position, position, length.offset + group), count
        )

    def _placed(
        self,
        keys: Node,
        tensors: Sequence[Node],
        rows: Sequence[Loop],
        rivals: _Rivals,
        length: Index,
        *block: Loop,
    ) -> list[Node]:
        """Each tensor, with rows of that length, in which the rivals of each block stand in order."""
        own = Loop(rivals.number)
        loops = [*rows[: self.axis], *block, own, *rows[self.axis :]]
        rank = self._rank(self._words(keys, rows, rivals, loops, own), own)
        place = (block[0].position * rivals.number if block else ZERO) + as_index(rank)
        origin, results = self._at(rows, rivals.position(own.position)), list[Node]()
        for each in tensors:
            value = guarded(
                within(origin[self.axis], each.shape[self.axis]), each.load(origin), zero(each.type)
            )
            writes = Writes(loops, value, self._at(rows, place), truth(within(place, length)), labels.SORT)
            nothing = Undefined(with_index(each.shape, self.axis, length), each.type)
            results.append(Update(nothing, writes, self.source, None))
        return results

    def _words(
        self, keys: Node, rows: Sequence[Loop], rivals: _Rivals, loops: Sequence[Loop], own: Loop
    ) -> Callable[[Index], Scalar]:
        """A key that leaves no room for its tie is first replaced by the number of lesser keys."""
        spare, bits = max(rivals.ties - 1, 1).bit_length(), bits_of(keys.type)

        def given(rival: Index) -> Scalar:
            return self._key(keys, self._at(rows, rivals.position(rival)))

        def counted(rival: Index) -> Scalar:
            return lesser.load([rival if loop is own else loop.position for loop in loops])

        key = given
        if bits + spare > 64:
            lesser = Computed(loops, self._rank(given, own), self.source, labels.SORT)
            lesser.must_be_stored, key, bits = True, counted, rivals.number.bounds[1].bit_length() + 1
        word = integer(32 if bits + spare <= 32 else 64)

        def packed(rival: Index) -> Scalar:
            wide = narrow if (narrow := key(rival)).type == word else converted("arith.extsi", narrow, word)
            high = applied("arith.shli", wide, number(spare, word))
            return applied("arith.ori", high, Symbolic(rivals.tie(rival), word))

        return packed

    def _rank(self, word: Callable[[Index], Scalar], own: Loop) -> Scalar:
        def is_before(other: Point) -> Scalar:
            is_less = compared(CmpIPredicate.slt, word(other[0]), word(own.position))
            return converted("arith.extui", is_less, integer(32))

        return combined("arith.addi", (own.extent,), is_before, self.source)

    def _key(self, keys: Node, point: Point) -> Scalar:
        """The greatest there is, beyond the row's end."""
        inside = within(point[self.axis], keys.shape[self.axis])
        return guarded(inside, keys.load(point), neutral("arith.minsi", keys.type))

    def _rows(self, keys: Node) -> list[Loop]:
        return [Loop(size) for dim, size in enumerate(keys.shape) if dim != self.axis]

    def _at(self, rows: Sequence[Loop], index: Index) -> Point:
        point = [loop.position for loop in rows]
        return (*point[: self.axis], index, *point[self.axis :])
