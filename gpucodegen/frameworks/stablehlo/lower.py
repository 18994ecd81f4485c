"""Which function lowers each op. One that has none for its types stays, to be refused."""

from mlir import ir
from mlir.dialects import cf
from mlir.passmanager import PassManager

from gpucodegen.frameworks.builders.ops import Values, make, named, unwrapped
from gpucodegen.frameworks.builders.rewriting import Lowering, lower_each, on_numbers
from gpucodegen.frameworks.stablehlo import control_flow, conversions, elementwise, movements, reductions
from gpucodegen.frameworks.stablehlo.contractions import dot_general
from gpucodegen.frameworks.stablehlo.convolution import convolution
from gpucodegen.frameworks.stablehlo.select_and_scatter import select_and_scatter

_HINTS = ("Sharding", "LayoutConstraint", "annotate_device_placement")  # Custom calls that change no value.
# CHLO's implicit broadcasts leave some of the shape dialect.
_CLEAN_UP = "func.func(shape-to-shape-lowering,remove-shape-constraints),canonicalize,convert-shape-to-std"


def lower_to_linalg(module: ir.Module) -> None:
    ops = named(module.operation, *LOWERINGS)
    # A custom call may name a function, whose ops must be done first.
    lower_each(sorted(ops, key=_calls_a_body), LOWERINGS)
    PassManager.parse(f"builtin.module({_CLEAN_UP},canonicalize)").run(module.operation)


def _calls_a_body(op: ir.Operation) -> bool:
    return op.name == "stablehlo.custom_call" and bool(movements.listed(op, "called_computations"))


def _constant(op: ir.Operation) -> Values:
    return [make("arith.constant", [], op.result.type, value=op.attributes["value"])]


def _custom_call(op: ir.Operation) -> Values | None:
    target = op.attributes["call_target_name"].value
    if target == "shape_assertion":
        cf.assert_(unwrapped(op.operands[0]), op.attributes["error_message"].value.partition(" Obtained")[0])
        return []
    if target == "stablehlo.dynamic_reduce_window":
        return on_numbers(reductions.dynamic_reduce_window)(op)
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
    **{f"stablehlo.{name}": on_numbers(lowering) for name, lowering in _ON_NUMBERS.items()},
    "sdy.mesh": lambda op: [],
    "sdy.sharding_constraint": lambda op: list(op.operands),
    "stablehlo.case": control_flow.case,
    "stablehlo.custom_call": _custom_call,
    "stablehlo.if": control_flow.if_,
    "stablehlo.optimization_barrier": lambda op: list(op.operands),
    "stablehlo.while": control_flow.while_,
}
