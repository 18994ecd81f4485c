"""Telling which dispatches come from linalg.pack or linalg.unpack, which import turns into formulas."""

from collections.abc import Collection

from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.ir.walk import ops_in

PACKS = "gcg.packs"  # On a dispatch.


def packing_ops(source: ir.Module) -> set[str | None]:
    return {source_name(op.location) for op in ops_in(source.operation, "linalg.pack", "linalg.unpack")}


def mark_packing(module: ir.Module, names: Collection[str | None]) -> None:
    """A dispatch has the name of the op whose result it stores."""
    for function in module.body.operations:
        if source_name(function.location) in names:
            attributes.mark(function, PACKS)
