"""Reads what the configure stage chose. It loads MLIR, so it runs in a worker."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import parsed
from gpucodegen.compiler.ir.walk import functions_with
from gpucodegen.formats.lowering import LoweringConfig


def configurations(files: list[Path]) -> dict[str, dict[str, Any]]:
    """By dispatch, from the last of the files that parses: an override may have changed them on the way."""
    for file in reversed(files):
        with suppress(ir.MLIRError, UnicodeDecodeError), parsed(file.read_bytes()) as module:
            functions = functions_with(attributes.CONFIG, module.operation)
            return {op.sym_name.value: _in_order(attributes.get(op, attributes.CONFIG)) for op in functions}
    return {}


def _in_order(config: dict[str, Any]) -> dict[str, Any]:
    """MLIR has sorted the keys."""
    return {name: config[name] for name in LoweringConfig.model_fields if name in config} | config
