"""What the values of the source stand for while it is being read."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from mlir import ir

from gpucodegen.compiler.frontend.graph.formulas import both, guarded, truth
from gpucodegen.compiler.frontend.graph.nodes import nodes_read_by
from gpucodegen.compiler.frontend.graph.scalars import (
    Access,
    Assertion,
    Node,
    Scalar,
    Symbolic,
    as_index,
    is_known_to_host,
    zero,
)
from gpucodegen.compiler.frontend.graph.sizes import SizeChecks
from gpucodegen.compiler.frontend.read.scaled_sizes import in_integers
from gpucodegen.compiler.frontend.read.unsigned_sizes import with_signs_checked
from gpucodegen.compiler.ir.module import error_at, source_name
from gpucodegen.compiler.ir.types import element_of
from gpucodegen.compiler.ir.walk import name_of
from gpucodegen.compiler.symbolic.conditions import negated
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Point, Shape
from gpucodegen.errors import CompileError
from gpucodegen.formats.options import Options

_FLOATS = ("f8E4M3FN", "f8E5M2", "f8E4M3FNUZ", "f8E5M2FNUZ", "f16", "bf16", "f32", "f64")
# We write these out ourselves, with reads that may lie outside where they make no difference.
_DECOMPOSED = ("stablehlo.scatter", "stablehlo.sort", "tm_tensor.scatter", "tm_tensor.sort", "tm_tensor.topk")


class SizeFromData(CompileError):
    def __init__(self, op: ir.OpView, size: Index) -> None:
        advice = "derive it from the arguments' shapes, or pass it as a scalar argument"
        super().__init__(
            f"the size of this {name_of(op)} depends on data; {advice}", source_name(op.location)
        )
        self.tensors = nodes_read_by(Symbolic(size, ir.IndexType.get()))


@dataclass(frozen=True)
class Scope:
    checks: SizeChecks
    op_names: Mapping[str | None, str]  # What each op was in the source, before any lowering.
    options: Options
    values: ChainMap[ir.Value, Node | Scalar] = field(default_factory=ChainMap)
    point: Point = ()  # What linalg.index gives.
    assertions: list[tuple[Scalar, Assertion]] = field(default_factory=list)
    has_i32_sizes: bool = False
    may_be_sizes: frozenset[Node] = frozenset()  # The arguments that are plain integers.
    shared: dict[object, Any] = field(default_factory=dict)  # What the updates of a segment have in common.
    is_taken: Scalar = field(default_factory=lambda: truth(ONE))  # Whether the ops being read run at all.

    def nested(self, bindings: Iterable[tuple[ir.Value, Scalar]], point: Point) -> Scope:
        return replace(self, values=self.values.new_child(dict(bindings)), point=point, assertions=[])

    def scalar(self, value: ir.Value) -> Scalar:
        scalar = self.values[value]
        assert isinstance(scalar, Scalar)
        return scalar

    def node(self, value: ir.Value) -> Node:
        node = self.values[value]
        assert isinstance(node, Node)
        return node

    def under(self, condition: Scalar) -> Scope:
        return replace(self, is_taken=both(self.is_taken, condition))

    def gathered(self, op: ir.OpView, node: Node, point: Sequence[Index]) -> Scalar:
        """The element at a point that may lie outside."""
        return self.access(op, node.holds(point), node.load(point), zero(node.type), point, node.shape)

    def access(
        self,
        op: ir.OpView,
        condition: Index,
        then: Scalar,
        otherwise: Scalar,
        places: Sequence[Index],
        sizes: Shape,
        unless: Index = ZERO,
    ) -> Scalar:
        """A choice, for which `op` needs each place to be under its size."""
        name = self.op_names.get(source := source_name(op.location), name_of(op))
        if name in _DECOMPOSED:
            return guarded(condition, then, otherwise)
        is_needed = both(self.is_taken, truth(negated(unless)))
        assertion = Assertion(f"{name} has an index outside its tensor", source)
        return Access(
            truth(condition), then, otherwise, is_needed, tuple(places), sizes, assertion
        ).simplified()

    def mixed(self, static: Iterable[int], dynamic: Sequence[ir.Value]) -> Point:
        """A list that MLIR splits into numbers, with gaps, and the values for the gaps."""
        values = (as_index(self.scalar(value)) for value in dynamic)
        gap = ir.ShapedType.get_dynamic_size()
        return tuple(next(values) if number == gap else Index.of(number) for number in static)

    def shape(self, op: ir.OpView, sizes: Sequence[Index]) -> Shape:
        """Sizes that `op` gives its result, once it is certain that a launch plan can have them."""
        sizes = [with_signs_checked(op, in_integers(op, size, self.checks), self.checks) for size in sizes]
        for size in sizes:
            if not is_known_to_host(size):
                raise SizeFromData(op, size)
            self.checks.at_most(op, "a size that is not negative", ZERO, size)
        return tuple(sizes)


def check_type(op: ir.OpView, type_: ir.Type) -> None:
    if fault := _fault_of(type_):
        raise error_at(op, fault)


@remembered
def _fault_of(type_: ir.Type) -> str | None:
    if isinstance(type_, ir.ShapedType) and not isinstance(type_, ir.RankedTensorType):
        return f"{type_} is not supported; use ranked tensors and scalars"
    if isinstance(type_, ir.RankedTensorType) and type_.encoding is not None:
        return f"{type_} has an encoding, which is not supported; use dense tensors"
    if isinstance(type_, ir.ShapedType) and math.prod(size for size in type_.shape if size >= 0) >= 2**60:
        return f"{type_} has too many elements for 64-bit addresses; correct its sizes"
    element = element_of(type_)
    is_integer = isinstance(element, ir.IntegerType) and 0 < element.width <= 64
    if not (is_integer or isinstance(element, ir.IndexType) or str(element) in _FLOATS):
        return (
            f"the type {element} is not supported; use {', '.join(_FLOATS)}, f4E2M1FN, f8E8M0FNU or i1 to i64"
        )
    return None


def signless(type_: ir.Type) -> ir.Type:
    """The element type as arith sees it."""
    element = element_of(type_)
    return ir.IntegerType.get_signless(element.width) if isinstance(element, ir.IntegerType) else element
