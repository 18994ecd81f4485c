"""Converting an element to another type. Values are signless, so types are passed as they were declared."""

from mlir import ir
from mlir.dialects import arith

from gpucodegen.frameworks.builders.ops import (
    compare,
    constant,
    integer,
    is_unsigned,
    make,
    resized,
    signless,
)
from gpucodegen.frameworks.builders.tensors import mapped

_TO_NEAREST = arith.RoundingMode.to_nearest_even


def parts(number: ir.Value) -> tuple[ir.Value, ir.Value]:
    part = number.type.element_type
    return make("complex.re", [number], part), make("complex.im", [number], part)


def from_parts(real: ir.Value, imaginary: ir.Value) -> ir.Value:
    return make("complex.create", [real, imaginary], ir.ComplexType.get(real.type))


def computable(value: ir.Value) -> ir.Value:
    """There is no arithmetic on 8-bit floats."""
    is_narrow = isinstance(value.type, ir.FloatType) and value.type.width < 16
    return arith.extf(ir.F32Type.get(), value) if is_narrow else value


def converted(value: ir.Value, old: ir.Type, new: ir.Type) -> ir.Value:
    if old == new:
        return value
    if isinstance(old, ir.ComplexType):
        if not isinstance(new, ir.ComplexType):
            return converted(parts(value)[0], old.element_type, new)
        return from_parts(*(converted(part, old.element_type, new.element_type) for part in parts(value)))
    if isinstance(new, ir.ComplexType):
        return from_parts(converted(value, old, new.element_type), constant(0, new.element_type))
    if new == integer(1):
        return compare("une" if isinstance(old, ir.FloatType) else "ne", computable(value), 0)
    if isinstance(old, ir.FloatType):
        if not isinstance(new, ir.FloatType):
            return _saturated(value, new)
        return resized(resized(value, ir.F32Type.get()) if old.width == new.width else value, new)
    if isinstance(new, ir.FloatType):
        to_float = arith.uitofp if is_unsigned(old) else arith.sitofp
        if new.width >= 16:
            return to_float(new, value)
        # With no rounding mode, upstream would merge the two steps.
        return arith.truncf(new, to_float(ir.F32Type.get(), value), roundingmode=_TO_NEAREST)
    if old.width == new.width:
        return value
    extend = arith.extui if is_unsigned(old) else arith.extsi
    return (extend if old.width < new.width else arith.trunci)(signless(new), value)


def converted_tensor(value: ir.Value, old: ir.Type, new: ir.Type) -> ir.Value:
    if signless(old) == signless(new):
        return value
    return mapped([value], signless(new), lambda element: converted(element, old, new))


def _saturated(value: ir.Value, new: ir.Type) -> ir.Value:
    """The nearer end of the range, and 0 for NaN, as in XLA."""
    if value.type.width < 32:  # It might not hold the ends.
        value = resized(value, ir.F32Type.get())
    least, type_ = 0 if is_unsigned(new) else -(2 ** (new.width - 1)), signless(new)
    result = (arith.fptoui if is_unsigned(new) else arith.fptosi)(type_, value)
    for predicate, limit, instead in (
        ("ole", least, least),
        ("oge", least + 2**new.width, ~least),
        ("uno", 0, 0),
    ):
        result = arith.select(compare(predicate, value, float(limit)), constant(instead, type_), result)
    return result
