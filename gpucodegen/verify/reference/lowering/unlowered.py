"""The few things that upstream MLIR reads but cannot lower to loops."""

from mlir import ir

from gpucodegen.verify.reference import ops
from gpucodegen.verify.reference.generics import elementwise


def replace_unlowered(entry: ir.Operation) -> None:
    _drop_signedness(entry)
    for op in ops.nested(entry, "tensor.bitcast", "tensor.gather"):
        with ir.InsertionPoint(op):
            ops.replace(op, _bitcast(op) if op.name == "tensor.bitcast" else _gather(op))
    for op in ops.nested(entry, "tensor.reshape"):
        if (shape := op.operands[1]).type.element_type != (index := ir.IndexType.get()):
            with ir.InsertionPoint(op):
                op.operands[1] = ops.make("arith.index_cast", [shape], ops.with_element(shape.type, index))


def _drop_signedness(entry: ir.Operation) -> None:
    """Only casts and moves touch si8 or ui8, and the casts then fold away."""
    for value in ops.values_in(entry):
        element = ops.element_of(value.type)
        if isinstance(element, ir.IntegerType) and not element.is_signless:
            value.set_type(ops.with_element(value.type, ir.IntegerType.get_signless(element.width)))
    for op in ops.nested(entry, "arith.constant"):
        is_integers = ops.is_tensor(op.result) and isinstance(op.result.type.element_type, ir.IntegerType)
        if is_integers and op.attributes["value"].type != op.result.type:
            text = str(op.attributes["value"]).rpartition(":")[0]
            op.attributes["value"] = ir.Attribute.parse(f"{text} : {op.result.type}")
    ops.retype_function(entry)


def _bitcast(op: ir.Operation) -> ir.Value:
    source, element = op.operands[0], op.result.type.element_type
    output = ops.empty_like(source, element)
    return elementwise([source], output, lambda bits: ops.make("arith.bitcast", [bits], element)).result


def _gather(op: ir.Operation) -> ir.Value:
    (source, indices), gathered, index = op.operands, list(op.attributes["gather_dims"]), ir.IndexType.get()
    outer, rank = indices.type.rank - 1, source.type.rank
    # The result has the axes of the indices, and then those of the source, with or without the gathered ones.
    inner = [axis for axis in range(rank) if axis not in gathered or op.result.type.rank == outer + rank]
    axes = [*((indices, axis) for axis in range(outer)), *((source, axis) for axis in inner)]
    sizes = [ops.extent(*each) for place, each in enumerate(axes) if op.result.type.is_dynamic_dim(place)]

    def body() -> ir.Value:
        loops = [ops.make("linalg.index", [], index, dim=ops.integer_attribute(n)) for n in range(len(axes))]
        at = dict(zip(inner, loops[outer:], strict=True))
        for place, axis in enumerate(gathered):
            operands = [indices, *loops[:outer], ops.integer(place)]
            value = ops.make("tensor.extract", operands, indices.type.element_type)
            at[axis] = value if value.type == index else ops.make("arith.index_cast", [value], index)
        return ops.make("tensor.extract", [source, *map(at.get, range(rank))], source.type.element_type)

    return elementwise([], ops.make("tensor.empty", sizes, op.result.type), body).result
