"""If-conversion: a branch between two tensors becomes a choice for each element.

    y = a if c else b      ->      y[i] = a[i] if c else b[i]

This is how TOSA broadcasts a dynamic dimension. Where data decide, the two need the same shape.
"""

from mlir import ir

from gpucodegen.compiler.frontend.graph.nodes import Computed, nodes_read_by
from gpucodegen.compiler.frontend.graph.scalars import Guarded, Load, Node, Scalar, Symbolic, as_index
from gpucodegen.compiler.frontend.read.scope import Scope
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.symbolic.conditions import choose, equal
from gpucodegen.compiler.symbolic.index import ZERO, Index
from gpucodegen.compiler.symbolic.shapes import Point, Shape


def chosen(op: ir.OpView, scope: Scope, then: Node | Scalar, otherwise: Node | Scalar) -> Node | Scalar:
    """A result of an scf.if, given what each side yields."""
    condition = scope.scalar(op.condition)
    if isinstance(then, Scalar) and isinstance(otherwise, Scalar):
        return Guarded(condition, then, otherwise).simplified()
    assert isinstance(then, Node) and isinstance(otherwise, Node)
    holds = as_index(condition)

    def element(point: Point) -> Scalar:
        first, second = then.load(point), otherwise.load(point)
        pairs = zip(point, otherwise.shape, strict=True)
        where_it_holds = [ZERO if equal(size, 1) == holds else index for index, size in pairs]
        if then.shape == otherwise.shape and then.load(where_it_holds) is otherwise.load(where_it_holds):
            return second  # It broadcasts one element to one element.
        match condition, first, second:
            case Symbolic(), Load(node, here), Load(other, there) if node is other:
                return node.load([choose(holds, *pair) for pair in zip(here, there, strict=True)])
        return Guarded(condition, first, second).simplified()

    shape = chosen_shape(op, scope, holds, then.shape, otherwise.shape)
    return Computed.of(shape, element, source_name(op.location))


def chosen_shape(op: ir.OpView, scope: Scope, holds: Index, then: Shape, otherwise: Shape) -> Shape:
    """No size may follow a choice that data makes, so there the two must turn out equal."""
    is_from_data = not scope.may_be_sizes.issuperset(nodes_read_by(scope.scalar(op.condition)))

    def size(first: Index, second: Index) -> Index:
        if is_from_data and (first - second).constant is None:
            scope.checks.equal(op, first, second)
            return first
        return choose(holds, first, second)

    return scope.shape(op, list(map(size, then, otherwise)))
