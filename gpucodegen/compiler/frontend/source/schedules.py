"""Finding the user's schedule, in the kernel's own file or in one beside it."""

from mlir import ir

from gpucodegen.compiler.frontend.source.text import mlir_text
from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.directions import ENTRY, first_line, place_of
from gpucodegen.compiler.ir.module import error_at
from gpucodegen.compiler.ir.walk import name_of, ops_in
from gpucodegen.errors import CompileError
from gpucodegen.formats.beside import SCHEDULE
from gpucodegen.formats.stage import Files

_HOLDS_SEQUENCES = "transform.with_named_sequence"
_NO_ENTRY = f"the schedule has no transform.named_sequence @{ENTRY}, which is where it starts; add one"


def take_schedule(source: ir.Module, files: Files) -> ir.Module | None:
    """A module of its named sequences, none of which is left in `source`."""
    parts = _transform_ops(source)
    if SCHEDULE in files:
        if parts:
            raise error_at(parts[0], "the kernel has a schedule here and another beside it; remove one")
        separate = _parsed(mlir_text(files[SCHEDULE], SCHEDULE))
        parts = _transform_ops(separate)
    elif not parts:
        return None
    sequences = [op for op in parts if name_of(op) == "transform.named_sequence"]
    if not any(op.attributes["sym_name"].value == ENTRY for op in sequences):
        raise CompileError(_NO_ENTRY, place_of(parts[0].location) if parts else (1, 1, SCHEDULE))
    schedule = ir.Module.create()
    attributes.mark(schedule.operation, _HOLDS_SEQUENCES)
    names = set()
    for op in sequences:
        if (name := op.attributes["sym_name"].value) in names:
            raise CompileError(f"the schedule has a second @{name}; rename one", place_of(op.location))
        names.add(name)
        op.operation.clone(ir.InsertionPoint(schedule.body))
    for op in parts:
        op.operation.erase()
    return schedule


def _transform_ops(module: ir.Module) -> list[ir.OpView]:
    holders = [module.operation, *ops_in(module.operation, "builtin.module")]
    ops = (op for holder in holders for op in holder.regions[0].blocks[0].operations)
    return [op for op in ops if name_of(op).startswith("transform.")]


def _parsed(text: str) -> ir.Module:
    try:
        return ir.Module.parse(text)
    except ir.MLIRError as error:
        first = error.error_diagnostics[0]
        raise CompileError(f"{first_line(first)}; correct the schedule", place_of(first.location)) from None
