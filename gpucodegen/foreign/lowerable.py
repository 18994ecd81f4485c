"""Edits to a StableHLO module before its lowering, made with jaxlib's own `ir` and `stablehlo`."""

from collections.abc import Sequence
from typing import Any

# Of the dimension numbers, which only StableHLO's own bindings can read.
_SCATTER_FIELDS = (
    "update_window_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "scattered_dims_to_operand_dims",
)
_GATHER_FIELDS = (
    "offset_dims",
    "collapsed_slice_dims",
    "operand_batching_dims",
    "start_indices_batching_dims",
    "start_index_map",
)


def make_lowerable(module: Any, ir: Any, stablehlo: Any) -> None:
    ops: list[Any] = []

    def note(op: Any) -> Any:
        ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    for op in ops:
        if op.name == "stablehlo.scatter":
            numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
            _spell_out(op, numbers, _SCATTER_FIELDS, ir)
        elif op.name == "stablehlo.dynamic_gather":
            numbers = stablehlo.GatherDimensionNumbers(op.attributes["dimension_numbers"])
            _spell_out(op, numbers, _GATHER_FIELDS, ir)
        elif op.name in ("stablehlo.convolution", "stablehlo.dynamic_conv"):
            _spell_out_layouts(op, stablehlo.ConvDimensionNumbers(op.attributes["dimension_numbers"]), ir)
        elif op.name == "stablehlo.real_dynamic_slice":
            with ir.InsertionPoint(op), op.location:
                _gather_in_place_of_slice(op, ir, stablehlo)
        elif op.name == "stablehlo.sign" and str(op.result.type) in ("tensor<i32>", "tensor<i64>"):
            with ir.InsertionPoint(op), op.location:
                _clamp_in_place_of_sign(op, ir, stablehlo)
        elif op.name == "stablehlo.slice" and 0 in op.result.type.shape:
            # tensor.extract_slice may not start at the end, though it takes nothing.
            op.attributes["start_indices"] = ir.DenseI64ArrayAttr.get([0] * op.result.type.rank)
            op.attributes["limit_indices"] = ir.DenseI64ArrayAttr.get(op.result.type.shape)
            op.attributes["strides"] = ir.DenseI64ArrayAttr.get([1] * op.result.type.rank)
        elif op.name == "stablehlo.dot_general" and _is_only_a_permission(op):
            del op.attributes["algorithm"]
        elif op.name == "stablehlo.reduce" and not len(op.attributes["dimensions"]):
            for result, operand in zip(op.results, op.operands, strict=False):
                result.replace_all_uses_with(operand)
            op.erase()


def _spell_out(op: Any, numbers: Any, fields: Sequence[str], ir: Any) -> None:
    for field in fields:
        op.attributes[field] = ir.DenseI64ArrayAttr.get(getattr(numbers, field))
    op.attributes["index_vector_dim"] = ir.DenseI64ArrayAttr.get([numbers.index_vector_dim])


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


def _clamp_in_place_of_sign(op: Any, ir: Any, stablehlo: Any) -> None:
    """JAX divides sizes with the help of their signs, and no size may come from tricks with bits."""
    scalar = ir.RankedTensorType.get([], op.result.type.element_type)
    low, high = (stablehlo.constant(ir.Attribute.parse(f"dense<{end}> : {scalar}")) for end in (-1, 1))
    op.result.replace_all_uses_with(stablehlo.clamp(low, op.operands[0], high))
    op.erase()


def _is_only_a_permission(dot: Any) -> bool:
    """Whether it has an algorithm that a product in its own types is at least as precise as."""
    if "algorithm" not in dot.attributes:
        return False
    return "accumulation_type = f64" not in str(dot.attributes["algorithm"]) or "f64" in str(dot.result.type)
