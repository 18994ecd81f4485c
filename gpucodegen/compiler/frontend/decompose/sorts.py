"""The sorts of StableHLO and torch-mlir, as upstream ops."""

from mlir import ir
from mlir.dialects import arith, tensor

from gpucodegen.compiler.frontend.decompose.keyed_sorts import sorted_later
from gpucodegen.compiler.frontend.decompose.loop_nests import (
    Values,
    applied_body,
    element,
    generated,
    index_ir,
    require_equal,
    shape_of,
    with_index,
)
from gpucodegen.compiler.frontend.decompose.merge_sort import Comparator, sorted_along
from gpucodegen.compiler.frontend.decompose.sort_keys import Key, key_of
from gpucodegen.compiler.ir.build import compare, constant
from gpucodegen.compiler.ir.types import is_float, tensor_of
from gpucodegen.compiler.ir.walk import body_of
from gpucodegen.formats.options import Options


def stablehlo_sort(op: ir.OpView, options: Options) -> Values:
    axis = op.attributes["dimension"].value if "dimension" in op.attributes else -1
    key = key_of(body_of(op)) if options.workgroup_sorts else None
    return _sorted(op, axis % op.operands[0].type.rank, key, lambda *sides: _compared(op, *sides))


def torch_sort(op: ir.OpView, options: Options) -> Values:
    def comparator(left: Values, right: Values) -> ir.Value:
        first, second = _ordered(left[0], right[0])
        return _compared(op, [first, *left[1:]], [second, *right[1:]])

    *ops, _ = body_of(op).operations  # With more, what it makes of NaN is not known.
    is_plain = len(ops) == 1 or not is_float(body_of(op).arguments[0].type)
    key = key_of(body_of(op)) if options.workgroup_sorts and is_plain else None
    return _sorted(op, op.attributes["dimension"].value, key, comparator)


def _sorted(op: ir.OpView, axis: int, key: Key | None, comparator: Comparator) -> Values:
    tensors, shape = list(op.operands), shape_of(op.operands[0])
    for other in tensors[1:]:
        require_equal(shape, shape_of(other), "the tensors of a sort")
    if key is None:
        return sorted_along(axis, tensors, comparator)
    keys = generated(shape, [key.type], lambda point: [key.of([element(each, point) for each in tensors])])
    return sorted_later(axis, keys[0], tensors)


def torch_topk(op: ir.OpView, _: Options) -> Values:
    """The best of the values, and of those that the results start with. A tie goes to the lower index."""
    axis, (values, *given, best, best_indices) = op.attributes["dimension"].value, op.operands
    shape, kept, word = shape_of(values), shape_of(best), best_indices.type.element_type
    (indices,) = given or generated(
        shape, [word], lambda point: [arith.index_cast(word, index_ir(point[axis]))]
    )
    joined = with_index(shape, axis, shape[axis] + kept[axis])
    candidates = [
        tensor.concat(tensor_of(joined, pair[0].type.element_type), axis, pair)
        for pair in ([best, values], [best_indices, indices])
    ]

    def comparator(left: Values, right: Values) -> ir.Value:
        keys = _ordered(left[0], right[0])
        forwards, backwards = applied_body(op, keys)[0], applied_body(op, keys[::-1])[0]
        return arith.select(arith.xori(forwards, backwards), forwards, compare("slt", left[1], right[1]))

    ordered = sorted_along(axis, candidates, comparator)
    return generated(kept, [best.type, word], lambda point: [element(each, point) for each in ordered])


def _compared(op: ir.OpView, left: Values, right: Values) -> ir.Value:
    return applied_body(op, [value for pair in zip(left, right, strict=True) for value in pair])[0]


def _ordered(left: ir.Value, right: ir.Value) -> Values:
    """Stand-ins that compare as if NaN were the greatest number, which it is to PyTorch."""
    if not is_float(left.type):
        return left, right
    is_nan = [arith.cmpf(arith.CmpFPredicate.UNO, side, side) for side in (left, right)]
    ranks = (arith.select(each, constant(left.type, 1), constant(left.type, 0)) for each in is_nan)
    return [arith.select(arith.ori(*is_nan), *pair) for pair in zip(ranks, (left, right), strict=True)]
