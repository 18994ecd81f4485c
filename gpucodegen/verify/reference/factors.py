"""The sums of products whose factors a build rounds, though the source does not."""

from mlir import ir

from gpucodegen.verify.formats import UNIFORM, float_format
from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import GENERIC, Generic
from gpucodegen.verify.reference.liberties import Liberties

# Winograd's products are larger than the convolution's: their squares by 3 times for values around zero,
# and by over 9 for values of one sign. Each has two rounded factors.
_WINOGRAD_ROUNDINGS = 2 * 16


def factor_scatter(generic: Generic, liberties: Liberties) -> float:
    """The variance that this adds, as a share of the sum of the terms' squares."""
    if liberties.weights_type and any(map(_is_softmax, generic.operands[: generic.input_count])):
        return UNIFORM * float_format(liberties.weights_type).roundoff ** 2
    if liberties.winograd_type and _has_a_3x3_window(generic):
        return _WINOGRAD_ROUNDINGS * UNIFORM * float_format(liberties.winograd_type).roundoff ** 2
    return 0.0


def _is_softmax(tensor: ir.Value) -> bool:
    """Whether it follows element by element from the exponential of a difference."""
    pending, found = [tensor], set[str]()
    for value in pending:
        op = ops.producer(value)
        if op is not None and not (op.name == GENERIC and any(Generic(op).reduces)):
            found.update(inner.name for inner in ops.nested(op))
            read = (each for reader in (op, *ops.nested(op)) for each in reader.operands)
            pending += [each for each in read if ops.is_tensor(each) and each not in pending]
    return {"math.exp", "arith.subf"} <= found


def _has_a_3x3_window(generic: Generic) -> bool:
    sliding = [each for map_ in generic.maps for each in map_.results if isinstance(each, ir.AffineAddExpr)]
    lengths = [ops.shape_of(value)[dim] for value, dim in map(generic.axis_of, range(len(generic.reduces)))]
    return (
        len(sliding) >= 2
        and sum(n == 3 and reduces for n, reduces in zip(lengths, generic.reduces, strict=True)) >= 2
    )
