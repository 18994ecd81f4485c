"""The sums of products whose factors a build rounds, though the source does not."""

from mlir import ir

from gpucodegen.verify.float_formats import FLOATS, UNIFORM, float_format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.relaxations import Relaxations
from gpucodegen.verify.reference.generics import GENERIC, Generic

# Winograd's products are larger than the convolution's: their squares by 3 times for values around zero,
# and by over 9 for values of one sign. Each has two rounded factors.
_WINOGRAD_ROUNDINGS = 2 * 16


def factor_scatter(generic: Generic, relaxations: Relaxations) -> float:
    """The variance that this adds, as a share of the sum of the terms' squares."""
    factors = generic.operands[: generic.input_count]

    def variance(rounded_to: str) -> float:
        """The record is of the whole function, so a sum of wider factors gains nothing by it."""
        types = (ops.element_of(each.type) for factor in factors for each in elementwise_sources(factor))
        own = [relaxations.format_of(each).roundoff for each in types if str(each) in FLOATS]
        return UNIFORM * min(max(own, default=0.0), float_format(rounded_to).roundoff) ** 2

    if relaxations.weights_type and any(map(_is_softmax, factors)):
        return variance(relaxations.weights_type)
    if relaxations.winograd_type and _has_a_dense_3x3_window(generic):
        return _WINOGRAD_ROUNDINGS * variance(relaxations.winograd_type)
    return 0.0


def elementwise_sources(tensor: ir.Value) -> list[ir.Value]:
    """The tensor, and those that it follows from with no reduction between."""
    sources = [tensor]
    for value in sources:
        read = (each for op in _elementwise_ops(value) for each in op.operands)
        sources += [each for each in dict.fromkeys(read) if ops.is_tensor(each) and each not in sources]
    return sources


def _elementwise_ops(tensor: ir.Value) -> list[ir.Operation]:
    op = ops.producer(tensor)
    return [] if op is None or (op.name == GENERIC and any(Generic(op).reduces)) else [op, *ops.nested(op)]


def _is_softmax(tensor: ir.Value) -> bool:
    names = {op.name for source in elementwise_sources(tensor) for op in _elementwise_ops(source)}
    return {"math.exp", "arith.subf"} <= names


def _has_a_dense_3x3_window(generic: Generic) -> bool:
    sums = [each for map_ in generic.maps for each in map_.results if isinstance(each, ir.AffineAddExpr)]
    dense = [each for each in sums if _step(each.lhs) == _step(each.rhs)]
    taps = [n for n, reduces in zip(generic.loop_extents(), generic.reduces, strict=True) if reduces]
    return len(dense) >= 2 and taps.count(3) >= 2


def _step(term: ir.AffineExpr) -> str:
    return str(term.rhs) if isinstance(term, ir.AffineMulExpr) else "1"
