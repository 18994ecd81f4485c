"""The tensors whose elements are known: constants, and those that a formula computes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property

import numpy as np
from mlir import ir
from numpy.typing import NDArray

from gpucodegen.compiler.frontend.graph import labels
from gpucodegen.compiler.frontend.graph.formulas import is_literal, storage_type
from gpucodegen.compiler.frontend.graph.iota import iota_of
from gpucodegen.compiler.frontend.graph.scalars import (
    Contents,
    Load,
    Loop,
    Node,
    Reduce,
    Scalar,
    Symbolic,
    rewrite,
    trip_count,
)
from gpucodegen.compiler.ir.types import bytes_of, is_float
from gpucodegen.compiler.symbolic.index import ONE, Bounds, Index, product
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Point, Shape

_SHORT = range(1, 17)  # The elements in a list of sizes, up to the padding of rank 8.
# Atoms in the indices of one load. A reshape of a transpose may double them, so a chain must be cut.
_HEAVIEST = 200


class Constant(Node):
    def __init__(self, shape: Shape, type_: ir.Type, data: bytes) -> None:
        super().__init__(shape, type_)
        self.data = data
        self._iota = iota_of(data) if not is_float(type_) and bytes_of(storage_type(type_)) == 8 else None

    def _load(self, point: Point) -> Scalar:
        element = Load(self, point)
        if self._iota:
            return Symbolic(self._iota.at(element.flat), self.type)
        if is_float(self.type) or element.flat.constant not in range(self.size.offset):
            return element
        # It may be a size, as in the shape of a tensor.reshape.
        return Symbolic(Index.of(int(self._integers()[element.flat.offset])), self.type)

    def transposed(self, order: Sequence[int]) -> Constant:
        elements = np.frombuffer(self.data, f"V{bytes_of(storage_type(self.type))}")
        data = elements.reshape([size.offset for size in self.shape]).transpose(order).tobytes()
        return Constant(tuple(self.shape[dim] for dim in order), self.type, data)

    @cached_property
    def bounds(self) -> Bounds:
        return int(self._integers().min()), int(self._integers().max())

    def _integers(self) -> NDArray[np.int64]:
        return np.frombuffer(self.data, f"<i{bytes_of(storage_type(self.type))}")


class Computed(Node):
    """A tensor whose element at `loops` is `body`."""

    def __init__(self, loops: Sequence[Loop], body: Scalar, source: str | None, label: str = "") -> None:
        super().__init__(tuple(loop.extent for loop in loops), body.type)
        self.loops = tuple(loops)
        self._define(body)
        self.source = source
        self.label = label
        self.must_be_stored = False
        self.roundings: Mapping[str, str] = {}  # That the source does not have, as launch.json names them.

    @staticmethod
    def of(shape: Shape, formula: Callable[[Point], Scalar], source: str | None, label: str = "") -> Computed:
        loops = [Loop(size) for size in shape]
        return Computed(loops, formula(tuple(loop.position for loop in loops)), source, label)

    def at(self, point: Point) -> Scalar:
        return rewrite(self.body, dict(zip(self.loops, point, strict=True)))

    def is_too_intricate_at(self, point: Point) -> bool:
        """Whether its formula would have indices there that cost more than a trip through memory."""
        given = sum(index.weight for index in point)
        return given * _weight_of(self.body) > _HEAVIEST and _weight_of(self.at(point)) > _HEAVIEST

    def replace(self, old: Scalar, new: Scalar) -> None:
        """Take another formula for the same part of each element."""
        self._define(rewrite(self.body, replace=lambda part: new if part is old else part))

    def _define(self, body: Scalar) -> None:
        self.body = body
        self.operands = nodes_read_by(body)
        self.reductions = reductions_in(body)
        self._numbers = self._listed_numbers()

    def _listed_numbers(self) -> dict[Point, Scalar] | None:
        """Each element of a short list that is made from sizes alone, as StableHLO passes shapes about."""
        if self.size.constant not in _SHORT or is_float(self.type) or self.reductions:
            return None
        if not all(isinstance(each, Computed) and each._numbers for each in self.operands):
            return None
        points = (tuple(map(Index.of, each)) for each in np.ndindex(*(size.offset for size in self.shape)))
        numbers = {point: rewrite(self.at(point), replace=_looked_up) for point in points}
        return numbers if all(isinstance(each, Symbolic) for each in numbers.values()) else None

    def _load(self, point: Point) -> Scalar:
        """Views, fills, positions and lists of sizes cost nothing, so their users never see them."""
        if self._numbers and point in self._numbers:
            return self._numbers[point]
        is_view = isinstance(self.body, Load | Symbolic) and not self.body.children
        is_known = not self.operands and not self.reductions and all(i.constant is not None for i in point)
        if is_view and not is_known and self.is_too_intricate_at(point):
            self.must_be_stored, self.label = True, labels.VIEW
        elif is_view or is_known or is_literal(self.body):
            return self.at(point)
        return Load(self, point)


@remembered
def _weight_of(body: Scalar) -> int:
    return max(sum(index.weight for index in part.indices) for part in body.walk())


def _looked_up(part: Scalar) -> Scalar:
    return part.node.load(part.point) if isinstance(part, Load) else part


def bytes_in(shape: Shape, type_: ir.Type) -> Index:
    return product(shape) * bytes_of(storage_type(type_))


@remembered
def nodes_read_by(body: Scalar) -> list[Node]:
    return list(dict.fromkeys(part.node for part in body.walk() if isinstance(part, Load | Contents)))


def reductions_in(body: Scalar) -> list[Reduce]:
    return [part for part in body.walk() if isinstance(part, Reduce)]


def needed_for(results: Iterable[Node]) -> list[Computed]:
    """The computed nodes that the results depend on, operands first."""
    found: set[Computed] = set()
    pending = list(results)
    while pending:
        node = pending.pop()
        if isinstance(node, Computed) and node not in found and node.size != 0:
            found.add(node)
            pending += node.operands
    return sorted(found, key=lambda node: node.serial)


Users = Mapping[Node, Sequence[Computed]]


def users_among(nodes: Iterable[Computed]) -> Users:
    users: dict[Node, list[Computed]] = defaultdict(list)
    for node in nodes:
        for operand in node.operands:
            users[operand].append(node)
    return users


def dense_order(flat: Index, loops: Iterable[Loop]) -> list[Loop] | None:
    """The loops, outermost first, if `flat` is the row-major position in a tensor of just those."""
    remaining = [loop for loop in loops if loop in flat.variables]
    order: list[Loop] = []
    stride = ONE
    while remaining:
        inner = next((loop for loop in remaining if loop not in (flat - stride * loop.index).variables), None)
        if inner is None:
            return None
        flat, stride = flat - stride * inner.index, stride * inner.extent
        remaining.remove(inner)
        order.insert(0, inner)
    return order if flat == 0 else None


def underlying(node: Node) -> Node:
    """The tensor with the same bytes, if `node` only reshapes one."""
    if not (isinstance(node, Computed) and isinstance(node.body, Load)):
        return node
    is_in_order = covering_loops(node.body, node.loops) == [loop for loop in node.loops if loop.extent != 1]
    return node.body.node if is_in_order else node


def covering_loops(load: Load, loops: Iterable[Loop]) -> list[Loop] | None:
    """The loops that take `load` to each element of its tensor once, if some of these do."""
    order = dense_order(load.flat, loops)
    return order if order is not None and trip_count(order) == load.node.size else None
