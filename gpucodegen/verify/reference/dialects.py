"""The dialect that a source is written in, which decides what can stand for it."""

import re
from enum import Enum, auto
from functools import lru_cache

from mlir import ir

from gpucodegen.frameworks.read import BYTECODE, without_comments
from gpucodegen.verify.reference import ops

_NAMES = re.compile(rb"\b(stablehlo|chlo|vhlo|tosa|tm_tensor|torch)[.\0]")


class Dialect(Enum):
    UPSTREAM = auto()  # linalg and its kin
    STABLEHLO = auto()
    TOSA = auto()
    TORCH = auto()  # Or tm_tensor.


def normalized(source: bytes) -> bytes:
    """Bytecode as it is, and text with no BOM and with plain line ends."""
    if source.startswith(BYTECODE):
        return source
    return source.decode("utf-8-sig", errors="replace").replace("\r", "\n").encode()


@lru_cache(maxsize=1)
def dialect_of(source: bytes) -> Dialect:
    """A name may stand in a comment or a location, so the parser has the last word."""
    source = normalized(source)
    if not (names := set(_NAMES.findall(without_comments(source)))):
        return Dialect.UPSTREAM
    try:
        module = ir.Module.parse(source, ir.Context())
    except ir.MLIRError:
        return Dialect.STABLEHLO if names & {b"stablehlo", b"chlo", b"vhlo"} else Dialect.TORCH
    is_tosa = any(op.name.startswith("tosa.") for op in ops.nested(module.operation))
    return Dialect.TOSA if is_tosa else Dialect.UPSTREAM
