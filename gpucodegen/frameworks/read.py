"""From StableHLO or torch-mlir's dialects to upstream's, in the current context.

Scans, sorts and scatters have no counterpart there. They stay as unregistered ops, with bodies on scalars.
"""

import re

from mlir import ir

from gpucodegen.frameworks.attention import lower_attention
from gpucodegen.frameworks.jax import from_stablehlo
from gpucodegen.frameworks.stablehlo.lower import lower_to_linalg
from gpucodegen.frameworks.torch import from_torch
from gpucodegen.frameworks.tosa import legalize_tosa

BYTECODE = b"ML\xefR"

_STRING_OR_COMMENT = re.compile(rb'("(?:[^"\\\n]|\\.)*")|//.*')
_STABLEHLO = re.compile(rb"\b(?:stablehlo|chlo|vhlo)[.\0]")
_TORCH = re.compile(rb"\btm_tensor[.\0]|!torch\.|\btorch\0")


def read_module(source: bytes) -> ir.Module:
    """Text or bytecode. Of TOSA's ops, those stay that upstream lowers as they are specified."""
    module = _parsed(source)
    legalize_tosa(module)
    return module


def without_comments(source: bytes) -> bytes:
    return source if source.startswith(BYTECODE) else _STRING_OR_COMMENT.sub(rb"\1", source)


def _parsed(source: bytes) -> ir.Module:
    """What upstream can parse needs no other package."""
    try:
        return ir.Module.parse(source)
    except ir.MLIRError:
        code = without_comments(source)
        translate = from_stablehlo if _STABLEHLO.search(code) else from_torch if _TORCH.search(code) else None
        if translate is None:
            raise
    text = translate(source)
    ir.Context.current.allow_unregistered_dialects = True
    module = ir.Module.parse(text)
    (lower_to_linalg if translate is from_stablehlo else lower_attention)(module)
    return module
