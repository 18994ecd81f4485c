"""Which function lowers each op. One that has none for its types stays, to be refused."""

from collections.abc import Callable

from mlir import ir
from mlir.dialects import cf
from mlir.passmanager import PassManager

from gpucodegen.foreign.indices import indices
from gpucodegen.foreign.ops import Values, as_declared, make, named, signless, supplant, unwrapped
from gpucodegen.foreign.stablehlo import control_flow, conversions, elementwise, movements, reductions
from gpucodegen.foreign.stablehlo.contractions import dot_general
from gpucodegen.foreign.stablehlo.convolution import convolution
from gpucodegen.foreign.stablehlo.select_and_scatter import select_and_scatter
from gpucodegen.foreign.tensors import empty

Lowering = Callable[[ir.Operation], Values | None]

LOWERED = "stablehlo.lowered"  # On the module.

_HINTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")  # Custom calls that change no value.
_NUMBERS = ir.IntegerType | ir.IndexType | ir.FloatType | ir.ComplexType
# CHLO's implicit broadcasts leave some of the shape dialect.
_CLEAN_UP = "func.func(shape-to-shape-lowering,remove-shape-constraints),canonicalize,convert-shape-to-std"


def lower_to_linalg(module: ir.Module) -> None:
    module.operation.attributes[LOWERED] = ir.UnitAttr.get()
    ops = named(module.operation, *LOWERINGS)
    # A custom call may name a function, whose ops must be done first.
    for op in sorted(ops, key=_calls_a_body):
        directions = {name: op.attributes[name] for name in op.attributes if name.startswith("gcg.")}
        earlier = set(op.block.operations) if directions else set()
        with ir.InsertionPoint(op), op.location:
            values = LOWERINGS[op.name](op)
        if values is not None:
            if directions:
                _hand_on(directions, [new for new in op.block.operations if new not in earlier])
            supplant(op, values)
    PassManager.parse(f"builtin.module({_CLEAN_UP},canonicalize)").run(module.operation)


def _calls_a_body(op: ir.Operation) -> bool:
    return op.name == "stablehlo.custom_call" and bool(movements.listed(op, "called_computations"))


def _hand_on(directions: dict[str, ir.Attribute], ops: list[ir.OpView]) -> None:
    """To the op that does the work, which is the one with the most operands."""
    working = [op for op in ops if op.name.startswith("linalg.") and op.name != "linalg.fill"] or ops[-1:]
    for op in sorted(working, key=lambda op: len(op.operands))[-1:]:
        for name, attribute in directions.items():
            op.attributes[name] = attribute


def _on_numbers(lowering: Lowering) -> Lowering:
    """For a lowering that gives signless tensors, of sizes that may be less static than the op's."""

    def lowered(op: ir.Operation) -> Values | None:
        types = list(op.results.types)
        if not all(map(_holds_numbers, (*op.operands, *op.results))):
            return None
        if all(type_.has_static_shape and 0 in type_.shape for type_ in types):
            values: Values | None = [empty(indices(t.shape), signless(t.element_type)) for t in types]
        else:
            values = lowering(op)
        return values and list(map(as_declared, values, types))

    return lowered


def _holds_numbers(value: ir.Value) -> bool:
    return isinstance(value.type, ir.RankedTensorType) and isinstance(value.type.element_type, _NUMBERS)


def _constant(op: ir.Operation) -> Values:
    return [make("arith.constant", [], op.result.type, value=op.attributes["value"])]


def _custom_call(op: ir.Operation) -> Values | None:
    target = op.attributes["call_target_name"].value
    if target == "shape_assertion":
        cf.assert_(unwrapped(op.operands[0]), op.attributes["error_message"].value.partition(" Obtained")[0])
        return []
    if target == "stablehlo.dynamic_reduce_window":
        return _on_numbers(reductions.dynamic_reduce_window)(op)
    return list(op.operands) if target in _HINTS else None


_ON_NUMBERS: dict[str, Lowering] = {
    **dict.fromkeys(elementwise.FORMULAS, elementwise.elementwise),
    "bitcast_convert": conversions.bitcast_convert,
    "broadcast_in_dim": movements.broadcast_in_dim,
    "clamp": elementwise.clamp,
    "compare": elementwise.comparison,
    "concatenate": movements.concatenate,
    "constant": _constant,
    "convert": conversions.convert,
    "convolution": convolution,
    "dot_general": dot_general,
    "dynamic_broadcast_in_dim": movements.broadcast_in_dim,
    "dynamic_conv": convolution,
    "dynamic_gather": movements.gather,
    "dynamic_iota": movements.iota,
    "dynamic_pad": movements.pad,
    "dynamic_reshape": movements.dynamic_reshape,
    "dynamic_slice": movements.dynamic_slice,
    "dynamic_update_slice": movements.dynamic_update_slice,
    "gather": movements.gather,
    "get_dimension_size": movements.size,
    "iota": movements.iota,
    "map": reductions.map_,
    "pad": movements.pad,
    "real_dynamic_slice": movements.real_dynamic_slice,
    "reduce": reductions.reduce,
    "reduce_precision": conversions.reduce_precision,
    "reduce_window": reductions.reduce_window,
    "reshape": movements.reshape,
    "reverse": movements.reverse,
    "scatter": reductions.scatter,
    "select": elementwise.select,
    "select_and_scatter": select_and_scatter,
    "slice": movements.slice_,
    "sort": reductions.sort,
    "transpose": movements.transpose,
}
LOWERINGS: dict[str, Lowering] = {
    **{f"stablehlo.{name}": _on_numbers(lowering) for name, lowering in _ON_NUMBERS.items()},
    "sdy.mesh": lambda op: [],
    "sdy.sharding_constraint": lambda op: list(op.operands),
    "stablehlo.case": control_flow.case,
    "stablehlo.custom_call": _custom_call,
    "stablehlo.if": control_flow.if_,
    "stablehlo.optimization_barrier": lambda op: list(op.operands),
    "stablehlo.while": control_flow.while_,
}
