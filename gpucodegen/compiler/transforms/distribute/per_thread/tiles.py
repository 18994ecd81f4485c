"""Evaluating workgroup-sized vectors at the points that one thread needs.

Only a few values sit in registers as a whole, in a layout: accumulators, and what a loop carries.
Any other is computed on demand, a run of elements at a time, at whatever points its reader asks
for. That is how a layout reaches back through elementwise ops, broadcasts and transposes to the
loads. Indices and masks stay symbolic on the way, so that accesses.py can tell what is adjacent.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

from mlir import ir

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.ir.build import create, reshaped
from gpucodegen.compiler.ir.index.ops import integer_value, interpret_each
from gpucodegen.compiler.ir.index.reader import IndexReader, is_symbolic, unknown
from gpucodegen.compiler.ir.index.writer import IndexWriter
from gpucodegen.compiler.ir.preconditions import require
from gpucodegen.compiler.ir.types import element_of, is_boolean, is_index
from gpucodegen.compiler.ir.views import view_of
from gpucodegen.compiler.ir.walk import name_of, producer
from gpucodegen.compiler.layouts.layout import Layout
from gpucodegen.compiler.symbolic.conditions import less
from gpucodegen.compiler.symbolic.index import ONE, Index, product
from gpucodegen.compiler.symbolic.shapes import Point
from gpucodegen.compiler.transforms.distribute.ids import thread_number
from gpucodegen.compiler.transforms.distribute.memory.allocation import allocate
from gpucodegen.compiler.transforms.distribute.per_thread.accesses import Memory
from gpucodegen.compiler.transforms.distribute.per_thread.fragments import (
    Element,
    Fragment,
    is_uniform,
    pack,
    unpack,
)
from gpucodegen.compiler.transforms.distribute.per_thread.realign import load_realigned
from gpucodegen.compiler.transforms.distribute.per_thread.unpacking import (
    converted_in_pairs,
    converts_in_pairs,
)
from gpucodegen.compiler.transforms.distribute.vector_ops import LOADS, MOVES, access_of, source_points
from gpucodegen.formats.target import Target

Points = tuple[Point, ...]


@dataclass(frozen=True)
class Held:
    """A tile in registers: a fragment for each run of its layout."""

    layout: Layout
    fragments: Sequence[Fragment]
    elements: dict[Point, Element]


class Tiles:
    def __init__(self, dispatch: Dispatch, target: Target) -> None:
        self.dispatch = dispatch
        self.target = target
        self.read = IndexReader(dispatch.function)
        self.thread = thread_number(dispatch, self.read)
        self.held: dict[ir.Value, Held] = {}
        self._known: dict[Any, Any] = {}
        self._view_of = cache(partial(view_of, read=self.read))

    @contextmanager
    def nested(self) -> Iterator[None]:
        """What is computed inside a loop is not there after it."""
        outer, self._known = self._known, self._known.copy()
        yield
        self._known = outer

    def hold(self, value: ir.Value, layout: Layout, fragments: Sequence[Fragment]) -> None:
        runs = zip(layout.runs(self.thread), fragments, strict=True)
        self.held[value] = Held(
            layout, fragments, {p: e for run, fragment in runs for p, e in zip(run, fragment, strict=True)}
        )

    def provide(self, value: ir.Value, points: Points, fragment: Fragment) -> None:
        """Take these elements as given, from one who has a better way to load them."""
        self._known[value, points] = fragment

    def fragments(self, value: ir.Value, layout: Layout) -> list[Fragment]:
        return [self.fragment(value, run) for run in layout.runs(self.thread)]

    def memory(self, base: ir.Value) -> Memory:
        return Memory(base, self._view_of(base), self._known)

    def scratch(self, shape: Sequence[int], element: ir.Type) -> Memory:
        return self.memory(allocate(self.dispatch, shape, element))

    def fragment(self, value: ir.Value, points: Points) -> Fragment:
        if not isinstance(value.type, ir.VectorType):
            return (Element(value),) * len(points)
        if (fragment := self._known.get((value, points))) is None:
            fragment = self._known[value, points] = self._evaluate(value, points)
        return fragment

    def indices(self, value: ir.Value, points: Points) -> list[Index]:
        """The elements of a vector of indices or conditions."""
        symbolic = self._symbolic(value, points)
        return symbolic or [self._unknown(element) for element in self.fragment(value, points)]

    def sites(self, op: ir.OpView, points: Points) -> tuple[Memory, list[Point], list[Index]]:
        """Where a load or a store of a vector accesses these of its elements, and whether it does."""
        access = access_of(op)
        steps = [(step,) for step in self.indices(access.gathered, points)] if access.gathered else points
        start = [self.read(index) for index in access.start]
        located = [_moved(start, access.dims, step) for step in steps]
        conditions = self.indices(access.mask, points) if access.mask else [ONE] * len(points)
        return self.memory(access.base), located, conditions

    def _evaluate(self, value: ir.Value, points: Points) -> Fragment:
        if value in self.held:
            return self._from_registers(value, points)
        op = producer(value)
        assert op is not None
        with op.location:
            if name_of(op) in MOVES:
                return self.fragment(op.operands[0], source_points(op, points))
            if name_of(op) in LOADS:
                memory, located, conditions = self.sites(op, points)
                if self.dispatch.config.realigns and name_of(op) == "vector.gather":
                    return load_realigned(memory, located, conditions, self.target)
                return memory.load(located, conditions)
            if name_of(op) == "arith.constant":
                scalar = create(
                    "arith.constant", [], element_of(value.type), value=op.value.get_splat_value()
                )
                return (Element(scalar),) * len(points)
            is_operand = self.dispatch.config.instruction and converts_in_pairs(op, self.target)
            if is_operand and (pairs := converted_in_pairs(op, points, self)):
                return pairs
            is_logic = op.operands and all(is_boolean(operand.type) for operand in op.operands)
            if not is_logic and (indices := self._symbolic(value, points)):
                write = IndexWriter().condition if is_boolean(value.type) else IndexWriter()
                scalars = {index: Element(write(index)) for index in dict.fromkeys(indices)}
                return tuple(scalars[index] for index in indices)
            return self._elementwise(op, ir.OpResult(value).result_number, points)

    def _elementwise(self, op: ir.OpView, result: int, points: Points) -> Fragment:
        operands = [self.fragment(operand, points) for operand in op.operands]
        if all(map(is_uniform, operands)):
            return (
                Element(reshaped(op, [fragment[0].scalar() for fragment in operands], [])[result]),
            ) * len(points)
        return unpack(reshaped(op, list(map(pack, operands)), [len(points)])[result])

    def _from_registers(self, value: ir.Value, points: Points) -> Fragment:
        held = self.held[value]
        if all(point in held.elements for point in points):
            return tuple(held.elements[point] for point in points)
        # Two layouts meet, and other threads have the elements.
        need = (
            "gives elements that other threads would need, and a contraction leaves no room to exchange them"
        )
        require(self.dispatch.config.has_room_to_exchange, producer(value) or value.owner.owner, need)
        if ("shared", value) not in self._known:
            scratch = self._known["shared", value] = self.scratch(value.type.shape, value.type.element_type)
            for run, fragment in zip(held.layout.runs(self.thread), held.fragments, strict=True):
                scratch.store(run, [held.layout.is_owner(self.thread)] * len(run), fragment)
        return self.memory(self._known["shared", value].base).load(points, [ONE] * len(points))

    def _symbolic(self, value: ir.Value, points: Points) -> list[Index] | None:
        if not isinstance(type_ := value.type, ir.VectorType):
            return [self.read(value)] * len(points)
        if value in self.held or not (is_index(type_) or is_boolean(type_)):
            return None
        if (key := ("indices", value, points)) not in self._known:
            op = producer(value)
            self._known[key] = self._interpret(op, points) if op else None
        return self._known[key]  # type: ignore[no-any-return]

    def _interpret(self, op: ir.OpView, points: Points) -> list[Index] | None:
        match name_of(op):
            case "arith.constant":
                return [integer_value(op.value.get_splat_value())] * len(points)
            case "vector.step":
                return [point[0] for point in points]
            case "vector.create_mask":
                sizes = list(map(self.read, op.operands))
                return [product(map(less, point, sizes)) for point in points]
            case "vector.constant_mask":
                return [product(map(less, point, op.mask_dim_sizes)) for point in points]
            case name if name in MOVES:
                return self.indices(op.operands[0], source_points(op, points))
        if not is_symbolic(op):
            return None
        return interpret_each(
            op, zip(*(self.indices(operand, points) for operand in op.operands), strict=True)
        )

    def _unknown(self, element: Element) -> Index:
        if element not in self._known:
            self._known[element] = unknown(element.scalar())
        return self._known[element]  # type: ignore[no-any-return]


def _moved(start: Sequence[Index], dims: Sequence[int], step: Point) -> Point:
    point = list(start)
    for dim, distance in zip(dims, step, strict=True):
        point[dim] += distance
    return tuple(point)
