"""The values that a loop carries from one trip to the next."""

from collections.abc import Iterable, Mapping

from mlir import ir

from gpucodegen.compiler.frontend.graph.host_program import Buffer, Store
from gpucodegen.compiler.frontend.read.block import Block, Meaning, as_node
from gpucodegen.compiler.frontend.read.tensor import window_of
from gpucodegen.compiler.ir.walk import producer
from gpucodegen.compiler.symbolic.shapes import linearize


class Carried:
    """Each has a buffer, unless it never changes. `passed` maps values to the arguments that they equal."""

    def __init__(
        self,
        op: ir.OpView,
        outer: Block,
        firsts: Iterable[ir.Value],
        arguments: Iterable[ir.Value],
        yielded: Iterable[ir.Value],
        passed: Mapping[ir.Value, ir.Value] | None = None,
    ) -> None:
        self._op = op
        self._changing: list[tuple[Buffer, ir.Value]] = []
        self.values: list[Meaning] = []
        for first, argument, value in zip(firsts, arguments, yielded, strict=True):
            meaning = outer.scope.values[first]
            if (passed or {}).get(value, value) == argument:
                self.values.append(outer.materialized(meaning))
            else:
                self._changing.append((target := outer.stored(as_node(meaning, op)), value))
                self.values.append(target)

    def update(self, body: Block) -> None:
        """Store what the body has yielded."""
        for target, value in self._changing:
            node = as_node(body.scope.values[value], self._op)
            for old, new in zip(target.shape, node.shape, strict=True):
                body.scope.checks.equal(self._op, old, new)
            body.segment.stores.append(_in_place(target, value, body) or Store(target, node))


def _in_place(target: Buffer, value: ir.Value, body: Block) -> Store | None:
    """A trip that fills in one stretch of a tensor, as a scan does, need not copy all the rest."""
    insertion = producer(value, "tensor.insert_slice")
    if insertion is None or body.scope.values[insertion.dest] is not target:
        return None
    offsets, sizes, strides, is_unchecked = window_of(insertion, body.scope, target)
    first = next((dim for dim, size in enumerate(sizes) if size != 1), len(sizes))
    is_dense = sizes[first + 1 :] == target.shape[first + 1 :] and all(each == 1 for each in strides[first:])
    if is_unchecked or not is_dense:
        return None
    return Store(target, body.scope.node(insertion.source), linearize(offsets, target.shape))
