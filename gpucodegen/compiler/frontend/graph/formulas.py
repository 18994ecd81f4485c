"""Building and recognising common scalar expressions."""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.compiler.frontend.graph.scalars import Apply, Guarded, Load, Reduce, Scalar, Symbolic
from gpucodegen.compiler.ir.fastmath import allows_contraction, contraction_flag
from gpucodegen.compiler.ir.types import bits_of, integer, is_boolean, is_float, is_index
from gpucodegen.compiler.symbolic.index import ONE, ZERO, Index

WIDENINGS = ("arith.extf", "arith.extsi", "arith.extui")
ROUNDING_MODE = "roundingmode"
# Formulas have a name apart for an arith.truncf with a rounding mode, so no pattern takes it for a plain one.
DIRECTED_ROUNDING = "arith.truncf with a mode"


def applied(name: str, *operands: Scalar, source: str | None = None) -> Scalar:
    """An op whose result has the type of its last operand."""
    return Apply(name, operands, operands[-1].type, (), source)


def source_of(scalar: Scalar) -> str | None:
    return scalar.source if isinstance(scalar, Apply | Reduce) else None


def converted(name: str, operand: Scalar, type_: ir.Type) -> Scalar:
    return Apply(name, (operand,), type_, (), None)


def cast(operand: Scalar, type_: ir.Type) -> Scalar:
    """Between floats."""
    name = "arith.extf" if bits_of(operand.type) < bits_of(type_) else "arith.truncf"
    return operand if operand.type == type_ else converted(name, operand, type_)


def compared(predicate: arith.CmpIPredicate | arith.CmpFPredicate, left: Scalar, right: Scalar) -> Scalar:
    name = "arith.cmpf" if is_float(left.type) else "arith.cmpi"
    return Apply(
        name, (left, right), integer(1), (("predicate", ir.IntegerAttr.get(integer(64), predicate)),), None
    )


def truth(condition: Index) -> Scalar:
    return Symbolic(condition, integer(1))


def both(first: Scalar, second: Scalar) -> Scalar:
    """The second condition is evaluated only where it matters, here and below."""
    return first if second is truth(ONE) else Guarded(first, second, truth(ZERO)).simplified()


def one_or_other(first: Scalar, second: Scalar) -> Scalar:
    return second if second in (first, truth(ONE)) else Guarded(first, truth(ONE), second).simplified()


def implies(first: Scalar, second: Scalar) -> Scalar:
    return Guarded(first, second, truth(ONE)).simplified()


def is_not(condition: Scalar) -> Scalar:
    return applied("arith.xori", condition, truth(ONE))


def guarded(condition: Index, then: Scalar, otherwise: Scalar) -> Scalar:
    return Guarded(truth(condition), then, otherwise).simplified()


def is_literal(scalar: Scalar) -> bool:
    if isinstance(scalar, Symbolic):
        return scalar.index.constant is not None
    return isinstance(scalar, Apply) and not scalar.operands


def value_of(float_literal: Scalar) -> float:
    assert isinstance(float_literal, Apply)
    return float(dict(float_literal.attributes)["value"].value)


def operands_of(scalar: Scalar, *names: str) -> tuple[Scalar, ...]:
    """The operands if it is one of these ops; otherwise none."""
    return scalar.operands if isinstance(scalar, Apply) and scalar.name in names else ()


def may_contract(op: Scalar) -> bool:
    return isinstance(op, Apply) and allows_contraction(dict(op.attributes).get("fastmath"))


def with_contraction(op: Scalar, is_allowed: bool = True) -> Scalar:
    """A product or a sum, with or without leave to be part of an FMA."""
    assert isinstance(op, Apply)
    flags = (("fastmath", contraction_flag()),) if is_allowed else ()
    return Apply(op.name, op.operands, op.type, flags, op.source)


def unwidened(scalar: Scalar) -> Scalar:
    while narrow := operands_of(scalar, *WIDENINGS):
        (scalar,) = narrow
    return scalar


def is_widened_load(scalar: Scalar) -> bool:
    return isinstance(unwidened(scalar), Load)


def storage_type(type_: ir.Type) -> ir.Type:
    """What a buffer holds: whole bytes, and no `index`."""
    return type_ if is_float(type_) else integer(max(8, 1 << (bits_of(type_) - 1).bit_length()))


def to_storage(scalar: Scalar) -> Scalar:
    stored = storage_type(scalar.type)
    if stored == scalar.type:
        return scalar
    if isinstance(scalar, Symbolic) and is_literal(scalar):
        return Symbolic(scalar.index, stored)
    widen = "arith.extui" if is_boolean(scalar.type) else "arith.extsi"
    return converted("arith.index_cast" if is_index(scalar.type) else widen, scalar, stored)


def from_storage(scalar: Scalar, type_: ir.Type) -> Scalar:
    if scalar.type == type_:
        return scalar
    return converted("arith.index_cast" if is_index(type_) else "arith.trunci", scalar, type_)
