"""The ops that the makers' own lowerings leave, though upstream can say the same directly."""

from collections.abc import Callable

from mlir import ir
from mlir.passmanager import PassManager

from gpucodegen.foreign import movements, reductions
from gpucodegen.foreign.attention import attention
from gpucodegen.foreign.convolution import convolution
from gpucodegen.foreign.indexing import Values
from gpucodegen.foreign.ops import constant, last_in, make, named, supplant, unwrapped, wrapped

_HINTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")  # Custom calls that change no value.


def replace_by_twins(module: ir.Module) -> None:
    for dialect in ("arith", "cf", "linalg", "math", "scf", "tensor"):
        module.context.get_dialect_descriptor(dialect)
    for op in named(module.operation, *_TWINS):
        with ir.InsertionPoint(op), op.location:
            if (values := _TWINS[op.name](op)) is not None:
                supplant(op, values)
    # The lowering of dynamic shapes leaves some of the shape dialect.
    passes = "func.func(shape-to-shape-lowering,remove-shape-constraints),canonicalize,convert-shape-to-std"
    PassManager.parse(f"builtin.module({passes})").run(module.operation)


def _moved(source: ir.Region, target: ir.Region, terminator: str = "scf.yield") -> None:
    (block,) = source.blocks
    end = last_in(block)
    with ir.InsertionPoint(end):
        operands = (
            [unwrapped(end.operands[0]), *block.arguments] if terminator == "scf.condition" else end.operands
        )
        ir.Operation.create(terminator, [], list(operands))
    end.erase()
    block.append_to(target)


def _while(op: ir.Operation) -> Values:
    loop = ir.Operation.create("scf.while", list(op.results.types), list(op.operands), regions=2)
    _moved(op.regions[0], loop.regions[0], "scf.condition")
    _moved(op.regions[1], loop.regions[1])
    return list(loop.results)


def _if(op: ir.Operation) -> Values:
    choice = ir.Operation.create("scf.if", list(op.results.types), [unwrapped(op.operands[0])], regions=2)
    for source, target in zip(op.regions, choice.regions, strict=True):
        _moved(source, target)
    return list(choice.results)


def _case(op: ir.Operation, number: int = 0) -> Values:
    """An index that is out of range takes the last branch."""
    if number + 1 == len(op.regions):
        *ops, end = op.regions[number].blocks[0].operations
        for inner in ops:
            ir.InsertionPoint.current.insert(inner.operation.detach_from_parent())
        return list(end.operands)
    index, truth = unwrapped(op.operands[0]), ir.IntegerType.get_signless(1)
    equal = ir.IntegerAttr.get(ir.IntegerType.get_signless(64), 0)
    is_this = make("arith.cmpi", [index, constant(number, index.type)], truth, predicate=equal)
    choice = ir.Operation.create("scf.if", list(op.results.types), [is_this], regions=2)
    _moved(op.regions[number], choice.regions[0])
    with ir.InsertionPoint(choice.regions[1].blocks.append()):
        ir.Operation.create("scf.yield", [], list(_case(op, number + 1)))
    return list(choice.results)


def _size(op: ir.Operation) -> Values:
    index = ir.IndexType.get()
    size = make("tensor.dim", [op.operands[0], constant(op.attributes["dimension"].value, index)], index)
    return [wrapped(make("arith.index_cast", [size], op.result.type.element_type))]


def _custom_call(op: ir.Operation) -> Values | None:
    target = op.attributes["call_target_name"].value
    if target == "shape_assertion":
        message = op.attributes["error_message"].value.partition(" Obtained")[0]
        ir.Operation.create("cf.assert", [], [unwrapped(op.operands[0])], {"msg": ir.StringAttr.get(message)})
        return []
    if target == "stablehlo.dynamic_reduce_window":
        return reductions.dynamic_reduce_window(op)
    return list(op.operands) if target in _HINTS else None


_TWINS: dict[str, Callable[[ir.Operation], Values | None]] = {
    "sdy.mesh": lambda op: [],
    "sdy.sharding_constraint": lambda op: list(op.operands),
    "stablehlo.case": _case,
    "stablehlo.convolution": convolution,
    "stablehlo.custom_call": _custom_call,
    "stablehlo.dynamic_broadcast_in_dim": movements.broadcast,
    "stablehlo.dynamic_conv": convolution,
    "stablehlo.dynamic_gather": movements.gather,
    "stablehlo.dynamic_pad": movements.pad,
    "stablehlo.dynamic_reshape": lambda op: [make("tensor.reshape", op.operands, op.result.type)],
    "stablehlo.dynamic_update_slice": movements.update_slice,
    "stablehlo.get_dimension_size": _size,
    "stablehlo.if": _if,
    "stablehlo.optimization_barrier": lambda op: list(op.operands),
    "stablehlo.reduce": reductions.reduce,
    "stablehlo.reduce_window": reductions.reduce_window,
    "stablehlo.reverse": movements.reverse,
    "stablehlo.while": _while,
    "tm_tensor.attention": attention,
}
