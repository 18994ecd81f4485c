"""The edits before the lowering that need jaxlib's own `ir` and `stablehlo`."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from gpucodegen.errors import CompileError
from gpucodegen.frameworks.builders.ops import function_named, hoisted, supplant

# Of the dimension numbers, which only StableHLO's own bindings can read.
_SCATTER_FIELDS = (
    "update_window_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "scattered_dims_to_operand_dims",
    "index_vector_dim",
)
_GATHER_FIELDS = (
    "offset_dims",
    "collapsed_slice_dims",
    "operand_batching_dims",
    "start_indices_batching_dims",
    "start_index_map",
    "index_vector_dim",
)
_DOT_FIELDS = tuple(
    f"{side}_{role}_dimensions" for side in ("lhs", "rhs") for role in ("batching", "contracting")
)
# Random numbers are each implementation's own, and the others are on their way out of StableHLO.
_LEFT_TO_STABLEHLO = tuple(
    f"stablehlo.{name}"
    for name in ("rng_bit_generator", "einsum", "set_dimension_size", "torch_index_select")
)


def prepare(module: Any, ir: Any, stablehlo: Any, to_linalg: Callable[[Any], None]) -> None:
    """`to_linalg` runs StableHLO's own lowering on a module."""
    # Inlining erases calls, so none may be in the list.
    for op in [op for op in _ops_in(module.operation, ir) if op.name.startswith("stablehlo.")]:
        _inline_calls_in_bodies(op, ir)
    for op in _ops_in(module.operation, ir):
        if op.name == "stablehlo.scatter":
            numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
            _spell_out(op, numbers, _SCATTER_FIELDS, ir)
        elif op.name in ("stablehlo.gather", "stablehlo.dynamic_gather"):
            numbers = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
            _spell_out(op, numbers, _GATHER_FIELDS, ir)
        elif op.name == "stablehlo.dot_general":
            _spell_out(
                op, stablehlo.DotDimensionNumbers(op.attributes["dot_dimension_numbers"]), _DOT_FIELDS, ir
            )
        elif op.name in ("stablehlo.convolution", "stablehlo.dynamic_conv"):
            _spell_out_layouts(op, stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]), ir)
        elif op.name == "stablehlo.real_dynamic_slice":
            with ir.InsertionPoint(op), op.location:
                _gather_in_place_of_slice(op, ir, stablehlo)
        elif op.name in _LEFT_TO_STABLEHLO or _is_special_constant(op, ir):
            _lower_alone(op, ir, to_linalg)


def place_of(location: Any) -> tuple[int, int] | None:
    found = re.search(r'"-":(\d+):(\d+)', str(location))
    return (int(found[1]), int(found[2])) if found else None


def _ops_in(root: Any, ir: Any) -> list[Any]:
    """Inner ones first, and itself last."""
    ops = []

    def note(op: Any) -> Any:
        ops.append(op)
        return ir.WalkResult.ADVANCE

    root.walk(note)
    return ops


def _inline_calls_in_bodies(op: Any, ir: Any) -> None:
    """Upstream finds no function from inside a body. Other calls stay until each op's place is on record."""
    is_control_flow = op.name in ("stablehlo.case", "stablehlo.if", "stablehlo.while") and len(op.regions) > 1
    if len(op.regions) and not is_control_flow:
        _inline_calls(op, ir, ())
    elif op.name == "stablehlo.custom_call" and "called_computations" in op.attributes:
        for symbol in op.attributes["called_computations"]:
            _inline_calls(function_named(symbol.value, op), ir, (symbol.value,))


def _inline_calls(op: Any, ir: Any, callers: Sequence[str]) -> None:
    for call in (each for each in _ops_in(op, ir) if each.name == "func.call"):
        callee = function_named(name := call.attributes["callee"].value, call)
        if name in callers or len(callee.regions[0].blocks) != 1:
            message = f"cannot inline this call to @{name}; give it a body that does not recurse"
            raise CompileError(message, place_of(call.location))
        copy = callee.clone(ir.InsertionPoint(call)).operation
        _inline_calls(copy, ir, (*callers, name))
        _dissolve(copy, call)


def _dissolve(function: Any, op: Any) -> None:
    """Put the ops of a function in place of an op that has its operands and results."""
    values = hoisted(function.regions[0].blocks[0], list(op.operands), op)
    function.erase()
    supplant(op, values)


def _is_special_constant(op: Any, ir: Any) -> bool:
    """The bindings cannot take the sign off unsigned data in a resource, nor hand over complex data."""
    element = op.result.type.element_type if op.name == "stablehlo.constant" else None
    return isinstance(element, ir.ComplexType) or (
        isinstance(element, ir.IntegerType) and element.is_unsigned
    )


def _lower_alone(op: Any, ir: Any, to_linalg: Callable[[Any], None]) -> None:
    """In a function of its own, whose ops then take its place."""
    scratch, types = ir.Module.create(), [operand.type for operand in op.operands]
    signature = ir.TypeAttr.get(ir.FunctionType.get(types, list(op.results.types)))
    with ir.InsertionPoint(scratch.body):
        attributes = {"function_type": signature, "sym_name": ir.StringAttr.get("alone")}
        function = ir.Operation.create("func.func", attributes=attributes, regions=1)
    with ir.InsertionPoint(block := function.regions[0].blocks.append(*types)):
        copy = op.clone()
        for number, argument in enumerate(block.arguments):
            copy.operands[number] = argument
        ir.Operation.create("func.return", operands=list(copy.results))
    to_linalg(scratch.operation)
    _dissolve(scratch.body.operations[0], op)


def _spell_out(op: Any, numbers: Any, fields: Sequence[str], ir: Any) -> None:
    for field in fields:
        found = getattr(numbers, field)
        op.attributes[field] = ir.DenseI64ArrayAttr.get([found] if isinstance(found, int) else found)


def _spell_out_layouts(op: Any, numbers: Any, ir: Any) -> None:
    for name, first, second in (
        ("input", "batch", "feature"),
        ("kernel", "output_feature", "input_feature"),
        ("output", "batch", "feature"),
    ):
        others = [getattr(numbers, f"{name}_{role}_dimension") for role in (first, second)]
        spatial = getattr(numbers, f"{name}_spatial_dimensions")
        op.attributes[f"{name}_layout"] = ir.DenseI64ArrayAttr.get([*others, *spatial])


def _gather_in_place_of_slice(op: Any, ir: Any, stablehlo: Any) -> None:
    """JAX gives a slice of symbolic size as ending at start + size, and data may decide the start."""
    source, start, end, strides = op.operands
    if _is_from(end, "stablehlo.add") and end.owner.operands[0] == start and _is_all_ones(strides):
        dims = list(range(source.type.rank))
        numbers = stablehlo.GatherDimensionNumbers.get(dims, [], [], [], dims, 0)
        gather = stablehlo.DynamicGatherOp(source, start, end.owner.operands[1], numbers)
        gather.result.set_type(op.result.type)
        _spell_out(gather, numbers, _GATHER_FIELDS, ir)
        op.result.replace_all_uses_with(gather.result)
        op.erase()


def _is_from(value: Any, name: str) -> bool:
    return getattr(value.owner, "name", None) == name


def _is_all_ones(numbers: Any) -> bool:
    if _is_from(numbers, "stablehlo.concatenate"):
        return all(map(_is_all_ones, numbers.owner.operands))
    return _is_from(numbers, "stablehlo.constant") and set(numbers.owner.attributes["value"]) == {1}
