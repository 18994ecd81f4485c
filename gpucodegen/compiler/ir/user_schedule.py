"""Running the user's schedule on a dispatch."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mlir import ir

from gpucodegen.compiler.ir.directions import first_line, place_of, schedule_in
from gpucodegen.compiler.ir.module import error_at, run_passes
from gpucodegen.compiler.ir.schedule import apply_patterns
from gpucodegen.compiler.ir.walk import name_of, ops_in, replace
from gpucodegen.errors import CompileError

# They trace each tensor.dim back to an argument.
SIZE_PATTERNS = ("memref.resolve_ranked_shaped_type_result_dims", "scf.for_loop_canonicalization")

_MAPS_THREADS = "transform.gpu.map_nested_forall_to_threads"
# Upstream's schedules end in these. Later stages do their work, so they only pass their handle on.
_LEFT_TO_LATER_STAGES = (
    "transform.bufferization.one_shot_bufferize",
    "transform.gpu.map_forall_to_blocks",
    _MAPS_THREADS,
)


@dataclass(frozen=True)
class Scheduled:
    function: ir.OpView
    threads: int | None  # If the schedule gives block_dims.


@contextmanager
def scheduled(function: ir.OpView) -> Iterator[Scheduled]:
    """A copy of the function, after the schedule has run on a module that holds it alone."""
    module = ir.Module.create()
    with ir.InsertionPoint(module.body):
        function.operation.clone()
        schedule = schedule_in(function.operation.parent).operation.clone()
    asked = [math.prod(op.attributes["block_dims"]) for op in ops_in(schedule, _MAPS_THREADS)]
    for op in ops_in(schedule, *_LEFT_TO_LATER_STAGES):
        replace(op, op.operands[0])
    try:
        run_passes(module.operation, "transform-interpreter")
    except ir.MLIRError as error:
        raise _failure(error, function) from None
    match [op for op in module.body.operations if name_of(op) != "builtin.module"]:
        case [result] if name_of(result) == "func.func" and result.type == function.type:
            _drop_guards_of_pads(result)
            apply_patterns(result, *SIZE_PATTERNS)
            yield Scheduled(result, max(asked, default=None))
        case _:
            raise error_at(function, "the schedule must leave one function, with the types that it had")


def _drop_guards_of_pads(function: ir.OpView) -> None:
    """Upstream tiles a pad with a branch for when nothing of the source is left, which is harmless here."""
    for pad in ops_in(function, "tensor.pad"):
        branch = pad.operation.parent.opview
        if (
            name_of(branch) == "scf.if"
            and branch.else_block == pad.operation.block
            and ops_in(branch, "tensor.generate")
        ):
            *ops, end = branch.else_block.operations
            for op in ops:
                op.move_before(branch)
            replace(branch, *end.operands)


def _failure(error: ir.MLIRError, function: ir.OpView) -> CompileError:
    if not error.error_diagnostics:
        return error_at(function, f"the schedule fails: {error.message}")
    first = error.error_diagnostics[0]
    return CompileError(f"the schedule fails: {first_line(first)}", place_of(first.location))
