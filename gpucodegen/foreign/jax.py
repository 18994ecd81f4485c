"""StableHLO, through jaxlib's copy of MLIR."""

import re
from functools import cache
from typing import Any

from gpucodegen.errors import CompileError

_TO_LINALG = (
    "func.func(stablehlo-legalize-composite-to-call,chlo-legalize-to-stablehlo)",
    "func.func(stablehlo-legalize-deprecated-ops,stablehlo-complex-math-expander)",
    "stablehlo-legalize-to-linalg",
)
# Of the dimension numbers, which only StableHLO's own bindings can read.
_SCATTER_FIELDS = (
    "update_window_dims",
    "inserted_window_dims",
    "input_batching_dims",
    "scatter_indices_batching_dims",
    "scattered_dims_to_operand_dims",
)


def from_stablehlo(source: bytes) -> str:
    """The module in generic form, with all in linalg that StableHLO can lower to it."""
    try:
        from jaxlib.mlir import ir, passmanager
        from jaxlib.mlir._mlir_libs import _jax_mlir_ext
        from jaxlib.mlir.dialects import chlo, sdy, stablehlo
    except ImportError:
        raise CompileError(
            "this file is StableHLO, which jaxlib reads; pip install 'gpucodegen[jax]'"
        ) from None
    _register_passes(stablehlo)
    with ir.Context() as context, ir.Location.unknown():
        context.enable_multithreading(False)
        _jax_mlir_ext.register_dialects(registry := ir.DialectRegistry())
        context.append_dialect_registry(registry)
        for dialect in (stablehlo, chlo, sdy):
            dialect.register_dialect(context)
        try:
            is_portable = b"StableHLO_v" in source[:32]
            module = (
                stablehlo.deserialize_portable_artifact(context, source)
                if is_portable
                else ir.Module.parse(source)
            )
            _make_lowerable(module, ir, stablehlo)
            passmanager.PassManager.parse(f"builtin.module({','.join(_TO_LINALG)})").run(module.operation)
        except (ir.MLIRError, ValueError) as error:
            raise _refusal(error) from None
        return str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))


def _make_lowerable(module: Any, ir: Any, stablehlo: Any) -> None:
    ops: list[Any] = []

    def note(op: Any) -> Any:
        ops.append(op)
        return ir.WalkResult.ADVANCE

    module.operation.walk(note)
    for op in ops:
        if op.name == "stablehlo.scatter":
            numbers = stablehlo.ScatterDimensionNumbers(op.attributes["scatter_dimension_numbers"])
            fields = {field: getattr(numbers, field) for field in _SCATTER_FIELDS}
            for field, dims in (fields | {"index_vector_dim": [numbers.index_vector_dim]}).items():
                op.attributes[field] = ir.DenseI64ArrayAttr.get(dims)
        elif op.name == "stablehlo.dot_general" and _is_only_a_permission(op):
            del op.attributes["algorithm"]
        elif op.name == "stablehlo.reduce" and not len(op.attributes["dimensions"]):
            for result, operand in zip(op.results, op.operands, strict=False):
                result.replace_all_uses_with(operand)
            op.erase()


def _is_only_a_permission(dot: Any) -> bool:
    """Whether it has an algorithm that a product in its own types is at least as precise as."""
    if "algorithm" not in dot.attributes:
        return False
    return "accumulation_type = f64" not in str(dot.attributes["algorithm"]) or "f64" in str(dot.result.type)


@cache
def _register_passes(stablehlo: Any) -> None:
    stablehlo.register_stablehlo_passes()


def _refusal(error: Any) -> CompileError:
    first = next(iter(getattr(error, "error_diagnostics", ())), None)
    message = (first.message if first else str(error)).splitlines()[0]
    found = re.search(r'"-":(\d+):(\d+)', str(first.location)) if first else None
    where = (int(found[1]), int(found[2])) if found else None
    return CompileError(f"{message}; correct the StableHLO, or upgrade jaxlib", where)
