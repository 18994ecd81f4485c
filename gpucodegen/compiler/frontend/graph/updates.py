"""Updates: a tensor with some of its elements replaced, as by tensor.insert_slice or a scatter.

    y[i] = p <= i < p + 4 ? x[i - p] : cache[i]      ->      y = cache; for j < 4: y[p + j] = x[j]

The formula on the left fuses with its readers, but visits every element. The writes on the right visit only
the new ones, and fuse with their producers. They need a buffer that holds the old tensor, and
fusion/placement.py finds one: the old tensor's own, or else a copy.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from mlir import ir

from gpucodegen.compiler.frontend.graph.nodes import Computed, underlying
from gpucodegen.compiler.frontend.graph.scalars import (
    Contents,
    Load,
    Loop,
    Node,
    Scalar,
    Symbolic,
    Verbatim,
    as_index,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.ir.types import is_float
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import Point, estimate, linearize

# An update that needs a copy first is worth its two steps only if:
_LEAST_SIZE = 1 << 12  # the tensor has so many elements,
_MOST_LAUNCHES = 4  # and the chain of updates to it is no longer than this.
_LONGEST_EPILOGUE = 4
_DEEPEST = 6  # Tensors to look back through for an index.


@dataclass(frozen=True, eq=False, repr=False)
class Written(Scalar):
    """`value`, which goes to a flat position in `target` where the condition holds.

    Until kernels are fused the target is the old tensor, which must be in memory first. Then it is the new.
    """

    value: Scalar
    position: Index
    condition: Scalar
    target: Contents

    @property
    def type(self) -> ir.Type:
        return self.value.type


@dataclass(frozen=True, eq=False, repr=False)
class Updated(Scalar):
    """An element after some writes. Shows fusion that its readers come after all of those."""

    writes: Contents
    point: Point

    @property
    def type(self) -> ir.Type:
        return self.writes.type


@dataclass(frozen=True)
class Writes:
    """At each point of `loops`, `value` goes to `place` if the condition holds. No two go to one place."""

    loops: Sequence[Loop]
    value: Scalar
    place: Point
    condition: Scalar
    label: str = ""


class Undefined(Node):
    """The old tensor of an update that writes every element. It needs no buffer."""


class Update(Computed):
    def __init__(self, old: Node, writes: Writes, source: str | None, as_formula: Computed | None) -> None:
        """With no formula, it can only be computed by its writes."""
        self.old, self.writes, self.base = old, writes, underlying(old)
        position = with_integers_inlined(Symbolic(linearize(writes.place, old.shape), ir.IndexType.get()))
        condition = with_integers_inlined(writes.condition)
        written = Written(writes.value, as_index(position), condition, Contents(self.base))
        writer = Computed(writes.loops, written, source, writes.label)
        writer.must_be_stored = True
        loops = as_formula.loops if as_formula else [Loop(size) for size in old.shape]
        self._by_writes = Updated(Contents(writer), tuple(loop.position for loop in loops))
        super().__init__(loops, as_formula.body if as_formula else self._by_writes, source)
        self.must_be_stored = as_formula is None

    def use_writes(self) -> None:
        self._define(self._by_writes)
        self.must_be_stored = True


def updates_behind(value: Node) -> tuple[list[Update], Node]:
    """The chain of updates that ends in a tensor, last first, and the tensor that it starts from."""
    chain: list[Update] = []
    root = underlying(value)
    while isinstance(root, Update):
        chain.append(root)
        root = root.base
    return chain, root


def choose_writes(value: Node, overwritten: Container[Node]) -> None:
    """Use writes for the updates that lead to a stored tensor, if they can be in place or else pay."""
    chain, root = updates_behind(value)
    written = sum(estimate(trip_count(update.writes.loops)) for update in chain)
    is_sparse = len(chain) <= _MOST_LAUNCHES and estimate(value.size) >= max(2 * written, _LEAST_SIZE)
    if root in overwritten or (is_sparse and (_is_in_memory(root) or (chain and chain[-1].must_be_stored))):
        for update in chain:
            update.use_writes()


def _is_in_memory(node: Node, depth: int = _LONGEST_EPILOGUE) -> bool:
    """Whatever its readers do. An update of a fill or of elementwise work is better made in the same pass."""
    if not isinstance(node, Computed) or node.must_be_stored or node.reductions:
        return True
    earlier = (each for each in node.operands if isinstance(each, Computed) and each.size == node.size)
    return depth > 0 and any(_is_in_memory(each, depth - 1) for each in earlier)


def with_integers_inlined(element: Scalar, depth: int = _DEEPEST) -> Scalar:
    """The few steps that make an index are not worth a launch, and show the loops that it depends on."""

    def formula(part: Scalar) -> Scalar:
        if not (isinstance(part, Load) and isinstance(node := part.node, Computed)):
            return part
        has_loops = any(isinstance(each, Verbatim) for each in node.body.walk())
        if has_loops or node.reductions or node.must_be_stored or is_float(node.type):
            return part
        return with_integers_inlined(node.at(part.point), depth - 1)

    return rewrite(element, replace=formula) if depth else element


def through_window(writes: Writes, whole: Node) -> Writes:
    """Writes that put back a window of `whole` after an update of it are just that update's.

    This is how frameworks spell `cache[layer][:, p] = x`.
    """
    match writes.value:
        case Load(Update(old=Computed(body=Load(node=shown)) as view) as inner, point) if shown is whole:
            origin, place = view.at(point), view.at(inner.writes.place)
        case _:
            return writes
    assert isinstance(origin, Load) and isinstance(place, Load)
    is_put_back = origin.flat == linearize(writes.place, whole.shape) and inner.size == trip_count(
        writes.loops
    )
    return replace(inner.writes, place=place.point) if is_put_back else writes
