"""StableHLO, through jaxlib's copy of MLIR."""

import math
import re
from functools import cache
from typing import Any

import numpy as np

from gpucodegen.errors import CompileError
from gpucodegen.frameworks.stablehlo.prepare import place_of, prepare

_DECOMPOSE = (
    "builtin.module(func.func(stablehlo-legalize-composite-to-call,chlo-legalize-to-stablehlo,"
    "stablehlo-legalize-deprecated-ops{fail-on-unused=false},stablehlo-complex-math-expander))"
)
_BOOLEANS = re.compile(r'dense<"0x(\w+)("> : tensor<([\dx]+)xi1>)')
_TO_LINALG = "builtin.module(stablehlo-legalize-to-linalg)"


def from_stablehlo(source: bytes) -> str:
    """The module in generic form, with CHLO's ops, composites and deprecated ops decomposed."""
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
            passmanager.PassManager.parse(_DECOMPOSE).run(module.operation)
            prepare(module, ir, stablehlo, passmanager.PassManager.parse(_TO_LINALG).run)
        except (ir.MLIRError, ValueError) as error:
            raise _refusal(error) from None
        text = str(module.operation.get_asm(print_generic_op_form=True, enable_debug_info=True))
    return _BOOLEANS.sub(_packed, text)


def _packed(booleans: re.Match[str]) -> str:
    """jaxlib's MLIR prints a byte for each element of a large constant, and ours reads a bit."""
    data = np.frombuffer(bytes.fromhex(booleans[1]), np.uint8)
    if data.size == math.prod(map(int, booleans[3].split("x"))):
        data = np.packbits(data != 0, bitorder="little")
    return f'dense<"0x{data.tobytes().hex()}{booleans[2]}'


@cache
def _register_passes(stablehlo: Any) -> None:
    stablehlo.register_stablehlo_passes()


def _refusal(error: Any) -> CompileError:
    first = next(iter(getattr(error, "error_diagnostics", ())), None)
    message = (first.message if first else str(error)).splitlines()[0]
    where = place_of(first.location) if first else None
    return CompileError(f"{message}; correct the StableHLO, or upgrade jaxlib", where)
