"""The source's complex numbers. A pair is complex too, so each becomes a vector of its two parts' pairs."""

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.reals import Real, f64, pack, unpack
from gpucodegen.verify.reference.lowering.loops import at, choose, compare, filled, sizes

_ACCESSORS = ("create", "re", "im")
_SET_ASIDE = "source_complex"  # A dialect that nothing knows, and so nothing touches.


def is_complex(type_: ir.Type) -> bool:
    return isinstance(ops.element_of(type_), ir.ComplexType)


def part_of(type_: ir.Type) -> ir.Type:
    """The element type in which a buffer is compared."""
    element = ops.element_of(type_)
    return element.element_type if is_complex(element) else element


def joined(parts: ir.Value, whole: ir.Type | None = None) -> ir.Value:
    """From floats with a last axis of two. If that is their only axis, `whole` may have any shape."""
    *shape, _ = parts.type.shape
    whole = whole or ir.RankedTensorType.get(shape, ir.ComplexType.get(parts.type.element_type))

    def number(point: list[ir.Value]) -> ir.Value:
        both = [at(parts, [*point[: len(shape)], ops.integer(part)]) for part in range(2)]
        return ops.make("complex.create", both, whole.element_type)

    return filled(ops.make("tensor.empty", [], whole), lambda point: number(list(point)))


def side_by_side(tensor: ir.Value) -> ir.Value:
    part = part_of(tensor.type)
    dynamic = [size for axis, size in enumerate(sizes(tensor)) if tensor.type.is_dynamic_dim(axis)]

    def value(*point: ir.Value) -> ir.Value:
        both = (ops.make(name, [at(tensor, point[:-1])], part) for name in ("complex.re", "complex.im"))
        return choose(compare("==", point[-1], ops.integer(0)), *both)

    empty = ops.make("tensor.empty", dynamic, ir.RankedTensorType.get([*tensor.type.shape, 2], part))
    return filled(empty, lambda point: value(*point))


def set_complex_aside(entry: ir.Operation) -> None:
    """After upstream has expanded their arithmetic. The function is invalid until `restore_complex`."""
    for op in ops.nested(entry, "arith.constant", "complex.constant"):
        if is_complex(op.result.type):
            with ir.InsertionPoint(op):
                ops.replace(op, _constant(op))
    entry.context.allow_unregistered_dialects = True
    for op in ops.nested(entry, *(f"complex.{name}" for name in _ACCESSORS)):
        with ir.InsertionPoint(op):
            ops.replace(op, ops.make(op.name.replace("complex", _SET_ASIDE), op.operands, op.result.type))
    for value in ops.values_in(entry):
        if is_complex(value.type):
            value.set_type(ops.with_element(value.type, ir.VectorType.get([4], f64())))


def restore_complex(entry: ir.Operation) -> None:
    for op in ops.nested(entry, *(f"{_SET_ASIDE}.{name}" for name in _ACCESSORS)):
        with ir.InsertionPoint(op):
            if op.name.endswith("create"):
                halves = [half.ssa for pair in op.operands for half in unpack(pair)]
                ops.replace(op, ops.make("vector.from_elements", halves, op.result.type))
            else:
                halves = list(
                    ir.Operation.create("vector.to_elements", [f64()] * 4, list(op.operands)).results
                )
                ops.replace(op, pack(*map(Real, halves[:2] if op.name.endswith("re") else halves[2:])))


def _constant(op: ir.Operation) -> ir.Value:
    type_ = op.result.type
    if op.name == "complex.constant":
        parts = [ops.make("arith.constant", [], each.type, value=each) for each in op.attributes["value"]]
        return ops.make("complex.create", parts, type_)
    text = str(op).partition("dense<")[2].partition(">")[0]  # The bindings have no class for its attribute.
    shape = [2] if text.startswith("(") else [*type_.shape, 2]
    floats = ir.RankedTensorType.get(shape, part_of(type_))
    value = ir.Attribute.parse(f"dense<{text.translate(str.maketrans('()', '[]'))}> : {floats}")
    return joined(ops.make("arith.constant", [], floats, value=value), type_)
