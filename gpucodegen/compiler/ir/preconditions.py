"""How a step refuses IR that it would translate wrongly, such as a user's edit to a stage's file."""

from typing import TypeVar

from mlir import ir

from gpucodegen.compiler.ir.module import source_name
from gpucodegen.compiler.ir.walk import name_of
from gpucodegen.errors import CompileError

T = TypeVar("T")


def require(holds: object, op: ir.OpView, need: str) -> None:
    """`need` ends a sentence that begins with the op, as in "must have the kind add"."""
    if not holds:
        raise unsupported(op, need)


def required(found: T | None, op: ir.OpView, need: str) -> T:
    if found is None:
        raise unsupported(op, need)
    return found


def unsupported(op: ir.OpView, need: str) -> CompileError:
    subject = op.attributes["sym_name"].value if name_of(op) == "func.func" else f"this {name_of(op)}"
    return CompileError(f"{subject} {need}", _nearest_name(op.operation))


def _nearest_name(op: ir.Operation) -> str | None:
    """Upstream's folders leave some ops without a location."""
    return source_name(op.location) or (_nearest_name(op.parent) if op.parent else None)
