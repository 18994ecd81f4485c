"""Replacing ops by those that their lowerings make."""

from collections.abc import Callable, Iterable, Mapping

from mlir import ir

from gpucodegen.frameworks.builders.indices import indices
from gpucodegen.frameworks.builders.ops import Values, as_declared, signless, supplant
from gpucodegen.frameworks.builders.tensors import empty

Lowering = Callable[[ir.Operation], Values | None]  # None leaves the op where it is.

_NUMBERS = ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType


def lower_each(ops: Iterable[ir.Operation], lowerings: Mapping[str, Lowering]) -> None:
    for dialect in ("arith", "cf", "complex", "linalg", "math", "scf", "tensor"):
        ir.Context.current.get_dialect_descriptor(dialect)
    for op in ops:
        directions = {name: op.attributes[name] for name in op.attributes if name.startswith("gcg.")}
        earlier = set(op.block.operations) if directions else set()
        with ir.InsertionPoint(op), op.location:
            values = lowerings[op.name](op)
        if values is not None:
            if directions:
                _hand_on(directions, [new for new in op.block.operations if new not in earlier])
            supplant(op, values)


def _hand_on(directions: dict[str, ir.Attribute], ops: list[ir.OpView]) -> None:
    """To the op that does the work, which is the one with the most operands."""
    working = [op for op in ops if op.name.startswith("linalg.") and op.name != "linalg.fill"] or ops[-1:]
    for op in sorted(working, key=lambda op: len(op.operands))[-1:]:
        for name, attribute in directions.items():
            op.attributes[name] = attribute


def on_numbers(lowering: Lowering) -> Lowering:
    """For a lowering that gives signless tensors, of sizes that may be less static than the op's."""

    def lowered(op: ir.Operation) -> Values | None:
        types = list(op.results.types)
        tensors = (value for value in (*op.operands, *op.results) if isinstance(value.type, ir.ShapedType))
        if not all(map(_holds_numbers, tensors)):
            return None
        if all(type_.has_static_shape and 0 in type_.shape for type_ in types):
            values: Values | None = [empty(indices(t.shape), signless(t.element_type)) for t in types]
        else:
            values = lowering(op)
        return values and list(map(as_declared, values, types))

    return lowered


def _holds_numbers(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and isinstance(value.type.element_type, _NUMBERS)
