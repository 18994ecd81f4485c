"""Writing formulas over loops as linalg.generic ops."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mlir import ir
from mlir.dialects import tensor

from gpucodegen.compiler.frontend.graph.formulas import is_literal
from gpucodegen.compiler.frontend.graph.nodes import dense_order
from gpucodegen.compiler.frontend.graph.scalars import Accumulator, Guarded, Load, Loop, Reduce, Scalar
from gpucodegen.compiler.frontend.outline.scalar_body import ScalarWriter
from gpucodegen.compiler.frontend.outline.signature import Signature
from gpucodegen.compiler.frontend.outline.strided import as_slice
from gpucodegen.compiler.ir.build import index_constant
from gpucodegen.compiler.ir.generic import Operand, build_generic, filled
from gpucodegen.compiler.ir.index.reader import unknown
from gpucodegen.compiler.ir.reshape import sliced
from gpucodegen.compiler.ir.types import element_of, integer
from gpucodegen.compiler.symbolic.shapes import Shape


class Stored(NamedTuple):
    value: ir.Value
    loops: Sequence[Loop]


def extents_of(loops: Sequence[Loop]) -> Shape:
    return tuple(loop.extent for loop in loops)


class GenericWriter:
    def __init__(self, signature: Signature, write_reduction: Callable[[Reduce], Stored]) -> None:
        self._signature = signature
        self._write_reduction = write_reduction
        self.stored: dict[Scalar, Stored] = {}  # What earlier ops have computed.

    def remembered(self, value: ir.Value, loops: Sequence[Loop]) -> Scalar:
        """A scalar by which later formulas can read it."""
        element = Accumulator(object(), element_of(value.type))
        self.stored[element] = Stored(value, loops)
        return element

    def elementwise(self, loops: Sequence[Loop], body: Scalar) -> ir.Value:
        empty = self._signature.empty(extents_of(loops), body.type)
        if is_literal(body):
            return filled(empty, ScalarWriter(self._signature, (), {})(body))
        return self.generic(loops, [body], [empty])[0]

    def generic(
        self,
        loops: Sequence[Loop],
        bodies: Sequence[Scalar],
        destinations: Sequence[ir.Value],
        accumulators: Sequence[Scalar] = (),
        kept: Sequence[Loop] | None = None,
        uncut: Sequence[Loop] = (),
        is_thin: bool = False,
    ) -> list[ir.Value]:
        """A reduction's results have the `kept` loops. With `uncut` loops, it reads slices as operands.

        Any bodies beyond the destinations are there for their writes. A thin product's first loop has one
        position, and its vector becomes a matrix of that one row, which TMA can load.
        """

        def along(value: ir.Value, dimensions: Sequence[Loop]) -> Operand:
            return Operand(value, tuple(map(loops.index, dimensions)))

        parts = _always_evaluated(bodies)
        thin = kept if is_thin and kept else ()
        inputs = {part: along(*found) for part in parts if (found := self._operand(part, loops, uncut, thin))}
        outputs = [along(value, loops if kept is None else kept) for value in destinations]

        # linalg takes the extent of each loop from an operand, so a window needs one for its shape.
        sized = {loop for operand in (*inputs.values(), *outputs) for loop in operand.loops}
        window = [loop for number, loop in enumerate(loops) if number not in sized]
        shape_only = [along(self._signature.empty(extents_of(window), integer(8)), window)] if window else []

        def body(elements: Sequence[ir.Value]) -> list[ir.Value]:
            operands = dict(zip(inputs, elements, strict=False))
            operands.update(zip(accumulators, elements[-len(outputs) :], strict=False))
            return list(map(ScalarWriter(self._signature, loops, operands), bodies))[: len(outputs)]

        return list(build_generic(len(loops), [*inputs.values(), *shape_only], outputs, body).results)

    def _operand(
        self, part: Scalar, loops: Sequence[Loop], uncut: Sequence[Loop], thin: Sequence[Loop]
    ) -> Stored | None:
        if isinstance(part, Reduce) and part not in self.stored:
            self.stored[part] = self._write_reduction(part)
        if not isinstance(part, Load):
            return self.stored.get(part)
        if (order := dense_order(part.flat, loops)) is not None:
            if thin and order and order[-1] not in thin and not set(thin[1:]) <= set(order):
                order.insert(-1, thin[0])
            return Stored(self._signature.input(part.node, extents_of(order)), order)
        if uncut and (found := as_slice(part, loops, uncut)):
            whole = self._signature.input(part.node, found.shape)
            sizes = [
                size if size.constant else unknown(tensor.dim(whole, index_constant(dim)))
                for dim, size in enumerate(extents_of(found.loops))
            ]
            return Stored(sliced(whole, found.offsets, sizes), found.loops)
        return None


def _always_evaluated(bodies: Sequence[Scalar]) -> list[Scalar]:
    """The parts of the bodies that are outside every branch, and what other ops compute for any element."""
    found: dict[Scalar, None] = {}
    pending = list(bodies)
    while pending:
        for part in pending.pop(0).walk(enter=lambda part: not isinstance(part, Guarded | Reduce)):
            if isinstance(part, Guarded) and part not in found:
                pending.append(part.condition)
            found[part] = None
    outermost = (
        part for body in bodies for part in body.walk(enter=lambda part: not isinstance(part, Reduce))
    )
    return list(found | {part: None for part in outermost if isinstance(part, Reduce | Accumulator)})
