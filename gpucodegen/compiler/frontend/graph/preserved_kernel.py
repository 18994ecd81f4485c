"""A kernel that holds the user's own ops, untouched."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from mlir import ir

from gpucodegen.compiler.frontend.graph.kernel import Kernel
from gpucodegen.compiler.frontend.graph.scalars import Node
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.index import Index

_RESHAPES = ("tensor.collapse_shape", "tensor.expand_shape", "tensor.cast")


@dataclass(eq=False)
class PreservedKernel(Kernel):
    """Its `bodies` only stand for the `results`, in order."""

    holder: ir.OpView = field(kw_only=True)  # A function with a schedule, or an op with a routine.
    ops: Sequence[ir.OpView] = field(kw_only=True)
    given: dict[ir.Value, Node] = field(kw_only=True)
    sizes: dict[ir.Value, Index] = field(kw_only=True)  # Scalars that the host knows.
    results: Sequence[ir.Value] = field(kw_only=True)


def under_reshapes(value: ir.Value) -> ir.Value:
    """Buffers are dense, so a result can be written in the shape that it had before."""
    while (op := producer(value, *_RESHAPES)) and op.operands[0].type.has_static_shape:
        value = op.operands[0]
    return value


def plain_start(value: ir.Value) -> ir.OpView | None:
    """The op that makes this an empty tensor, or fills it with a constant."""
    fill = producer(value, "linalg.fill")
    return fill if fill and is_number(fill.operands[0]) else producer(value, "tensor.empty")


def is_number(value: ir.Value) -> bool:
    return not isinstance(value.type, ir.ShapedType) and producer(value, "arith.constant") is not None
