"""The source's complex numbers. A pair is complex too, so each becomes a vector of its two parts' pairs."""

from functools import partial

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.error.reals import Real, f64, pack, unpack
from gpucodegen.verify.reference.generics import GENERIC, Generic, create_generic, elementwise
from gpucodegen.verify.reference.lowering.loops import at, choose, compare, filled, sizes

_ACCESSORS = ("create", "re", "im")
_PARTS = ("complex.re", "complex.im")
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
        both = (ops.make(name, [at(tensor, point[:-1])], part) for name in _PARTS)
        return choose(compare("==", point[-1], ops.integer(0)), *both)

    empty = ops.make("tensor.empty", dynamic, ir.RankedTensorType.get([*tensor.type.shape, 2], part))
    return filled(empty, lambda point: value(*point))


def set_complex_aside(entry: ir.Operation) -> None:
    """After upstream has expanded their arithmetic. The function is invalid until `restore_complex`."""
    for generic in map(Generic, ops.nested(entry, GENERIC)):
        if any(generic.reduces) and len(generic.outputs) == 1:
            _reduce_parts(generic)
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


def _reduce_parts(generic: Generic) -> None:
    """A complex total as two real ones, so that each is seen to be a sum, which may be taken in any order."""
    *inputs, start = generic.operands
    *elements, total = generic.block.arguments
    update = ops.producer(generic.yielded[0])
    if not update or update.name != "complex.create" or any(op.name not in _PARTS for op in ops.users(total)):
        return
    part = part_of(start.type)
    with ir.InsertionPoint(generic.op):
        starts = [
            elementwise([start], ops.empty_like(start, part), partial(_applied, name, part)).result
            for name in _PARTS
        ]
        op = create_generic(inputs, starts, [*generic.maps, generic.maps[-1]], generic.reduces)
        join = partial(_applied, "complex.create", total.type)
        whole = elementwise(list(op.results), ops.empty_like(start), join).result
    block = ops.body_of(op)
    for moved in ops.ops_of(generic.block)[:-1]:
        block.append(moved)
    for old, new in zip(elements, block.arguments, strict=False):
        old.replace_all_uses_with(new)
    for accessor in ops.users(total):
        ops.replace(accessor, block.arguments[len(inputs) + _PARTS.index(accessor.name)])
    with ir.InsertionPoint(block):
        ops.emit("linalg.yield", *update.operands)
    ops.replace(generic.op, whole)
    if not ops.users(update.result):
        update.erase()


def _applied(name: str, result: ir.Type, *operands: ir.Value) -> ir.Value:
    return ops.make(name, operands, result)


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
