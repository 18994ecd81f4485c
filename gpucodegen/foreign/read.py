"""From StableHLO or torch-mlir's dialects to upstream's, in the current context.

Scans, sorts and scatters have no counterpart there. They stay as unregistered ops, with bodies on scalars.
"""

import re

from mlir import ir

from gpucodegen.foreign.jax import from_stablehlo
from gpucodegen.foreign.saturation import saturate_conversions
from gpucodegen.foreign.scalar_bodies import make_bodies_scalar
from gpucodegen.foreign.torch import from_torch
from gpucodegen.foreign.twins import replace_by_twins

BYTECODE = b"ML\xefR"

_COMMENT = re.compile(rb"//.*")
_STABLEHLO = re.compile(rb"\b(?:stablehlo|chlo|vhlo)[.\0]")
_TORCH = re.compile(rb"\btm_tensor[.\0]|!torch\.|\btorch\0")


def read_module(source: bytes) -> ir.Module:
    """Text or bytecode. What upstream can parse needs no other package."""
    try:
        return ir.Module.parse(source)
    except ir.MLIRError:
        code = source if source.startswith(BYTECODE) else _COMMENT.sub(b"", source)
        translate = from_stablehlo if _STABLEHLO.search(code) else from_torch if _TORCH.search(code) else None
        if translate is None:
            raise
    text = translate(source)
    ir.Context.current.allow_unregistered_dialects = True
    module = ir.Module.parse(text)
    if translate is from_stablehlo:
        saturate_conversions(module)
    replace_by_twins(module)
    make_bodies_scalar(module)
    return module
