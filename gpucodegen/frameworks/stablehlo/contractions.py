"""Sums of products. Each is one of linalg's named ops where there is one, as its dispatch takes that name."""

from collections.abc import Sequence

from mlir import ir

from gpucodegen.frameworks.builders.casts import converted, converted_tensor
from gpucodegen.frameworks.builders.indices import Indices, size_of
from gpucodegen.frameworks.builders.ops import Values, constant, integer, is_unsigned, signless, without_sign
from gpucodegen.frameworks.builders.tensors import Access, filled, generic, named_op
from gpucodegen.frameworks.stablehlo.elementwise import applied
from gpucodegen.frameworks.stablehlo.movements import listed

# By the rank of the result, whose loops come first, and the loops that the two operands run along.
_NAMED_PRODUCTS = {
    (0, (0,), (0,)): "dot",
    (1, (0, 1), (1,)): "matvec",
    (1, (1,), (1, 0)): "vecmat",
    (2, (0, 2), (2, 1)): "matmul",
    (3, (0, 1, 3), (0, 3, 2)): "batch_matmul",
}


class SumOfProducts:
    """Of an op's first two operands, in a type that holds both of them and its result."""

    def __init__(self, op: ir.Operation, sizes: Indices) -> None:
        self._types = [operand.type.element_type for operand in op.operands[:2]]
        self._result = op.result.type.element_type
        # Any other algorithm only permits less precision than a product in its own types has.
        is_f64 = "algorithm" in op.attributes and "accumulation_type = f64" in str(op.attributes["algorithm"])
        asked = [ir.F64Type.get()] if is_f64 else []
        self._type = _accumulator_type([self._result, *self._types, *asked])
        self._zeros = filled(sizes, constant(0, signless(self._type)))

    def generic(self, inputs: Sequence[Access], reductions: int) -> ir.Value:
        def summed(left: ir.Value, right: ir.Value, total: ir.Value) -> Values:
            sides = map(converted, (left, right), self._types, [self._type] * 2)
            return [applied("add", self._type, total, applied("multiply", self._type, *sides))]

        return self._rounded(generic(inputs, [self._zeros], summed, reductions)[0])

    def named(self, name: str, inputs: Values, **lists: Sequence[int]) -> ir.Value:
        """A named op can widen only floats and signed integers."""
        sides = [
            converted_tensor(value, old, self._type)
            if is_unsigned(old) or isinstance(self._type, ir.ComplexType) or old.width == self._type.width
            else value
            for value, old in zip(inputs, self._types, strict=True)
        ]
        return self._rounded(named_op(name, sides, self._zeros, **lists))

    def _rounded(self, sums: ir.Value) -> ir.Value:
        return converted_tensor(sums, self._type, self._result)


def _accumulator_type(types: Sequence[ir.Type]) -> ir.Type:
    """The result's type is the first. Integers may wrap round early, as their low bits come out the same."""
    reals = [each.element_type if isinstance(each, ir.ComplexType) else each for each in types]
    floats = [each for each in reals if isinstance(each, ir.FloatType)]
    if not floats:
        return integer(64) if types[0] == integer(1) and len(set(types)) > 1 else types[0]
    widest = max(floats, key=lambda each: int(each.width))
    if widest.width < 16 or any(each.width == widest.width and each != widest for each in floats):
        widest = ir.F32Type.get()
    return widest if reals == list(types) else ir.ComplexType.get(widest)


def dot_general(op: ir.Operation) -> Values:
    operands, rank = list(map(without_sign, op.operands)), op.result.type.rank
    sizes = [size_of(operands[0], dim) for dim in listed(op, "lhs_batching_dimensions")]
    layouts = []
    for side, operand in zip(("lhs", "rhs"), operands, strict=True):
        along = {dim: n for n, dim in enumerate(listed(op, f"{side}_batching_dimensions"))}
        along |= {dim: rank + n for n, dim in enumerate(listed(op, f"{side}_contracting_dimensions"))}
        for dim in sorted(set(range(operand.type.rank)) - along.keys()):
            along[dim] = len(sizes)
            sizes.append(size_of(operand, dim))
        layouts.append(tuple(along[dim] for dim in range(operand.type.rank)))
    sums = SumOfProducts(op, sizes)
    if name := _NAMED_PRODUCTS.get((rank, layouts[0], layouts[1])):
        return [sums.named(name, operands)]
    inputs = zip(operands, (list(map(ir.AffineDimExpr.get, layout)) for layout in layouts), strict=True)
    return [sums.generic(list(inputs), len(listed(op, "lhs_contracting_dimensions")))]
