"""Looking through the tensors that attention reads, to the formulas behind them."""

from collections.abc import Callable
from typing import NamedTuple

from gpucodegen.compiler.frontend.graph.formulas import applied, cast
from gpucodegen.compiler.frontend.graph.nodes import Computed
from gpucodegen.compiler.frontend.graph.scalars import (
    Apply,
    Checked,
    Guarded,
    Load,
    Scalar,
    Verbatim,
    rewrite,
    zero,
)


class Scaling(NamedTuple):
    op: str  # A product or a quotient.
    by: Scalar
    source: str | None


class Peeled(NamedTuple):
    """A factor as narrow as it is in memory, and the ops that then scale all its elements alike."""

    element: Scalar
    scalings: tuple[Scaling, ...] = ()

    def then(self, op: Apply, scale: Scalar) -> "Peeled":
        return Peeled(self.element, (*self.scalings, Scaling(op.name, scale, op.source)))

    def scaled(self, product: Scalar) -> Scalar:
        for op, scale, source in self.scalings:
            product = applied(op, product, cast(expanded(scale, is_plain), product.type), source=source)
        return product


def peeled(factor: Scalar, with_scales: bool) -> Peeled:
    """PyTorch widens the queries and the keys, and scales both. That can wait until they are multiplied."""
    match formula := _formula_of(factor):
        case Apply("arith.extf", (narrow,)):
            return peeled(narrow, with_scales)
        case Guarded(_, then, otherwise) if otherwise is zero(factor.type):
            element, scalings = peeled(then, with_scales)
            return Peeled(formula.with_sides(element, zero(element.type)), scalings)
        case Apply("arith.mulf" | "arith.divf", (inner, scale)) as op if with_scales and _is_uniform(scale):
            return peeled(inner, with_scales).then(op, scale)
        case Apply("arith.mulf", (scale, inner)) as op if with_scales and _is_uniform(scale):
            return peeled(inner, with_scales).then(op, scale)
    return Peeled(factor)


def expanded(scalar: Scalar, is_wanted: Callable[[Load], bool]) -> Scalar:
    """With formulas in place of those loads."""

    def formula(part: Scalar) -> Scalar:
        if isinstance(part, Load) and isinstance(part.node, Computed) and is_wanted(part):
            return rewrite(part.node.at(part.point), replace=formula)
        return part

    return rewrite(scalar, replace=formula)


def is_plain(load: Load) -> bool:
    """Whether it is of a tensor that may be computed wherever it is read."""
    node = load.node
    return isinstance(node, Computed) and not (
        node.reductions or node.must_be_stored or has_effects(node.body)
    )


def has_effects(scalar: Scalar) -> bool:
    return any(isinstance(part, Checked | Verbatim) for part in scalar.walk())


def _is_uniform(scale: Scalar) -> bool:
    return not _formula_of(scale).free_loops


def _formula_of(scalar: Scalar) -> Scalar:
    if isinstance(scalar, Load) and isinstance(scalar.node, Computed) and is_plain(scalar):
        return scalar.node.at(scalar.point)
    return scalar
