"""The user's directions, as the IR carries them. docs/guides/control.md says how they are written."""

from mlir import ir

from gpucodegen.compiler.ir.module import source_name
from gpucodegen.errors import Where
from gpucodegen.formats.beside import SCHEDULE

TUNING = "gcg.tuning"  # On a source op: its choices. On a dispatch: a list of `op` and `choices`.
ROUTINE = "gcg.routine"  # On a source op and its dispatch: the name of the routine that does the work.
ROUTINES = "gcg.routines"  # On the module: the LLVM IR that defines those.
SCHEDULED = "gcg.scheduled"  # On a function and its dispatch, until the schedule has been applied.
FAST_MATH = "gcg.fast_math"  # On a kernel: it has a function that the option has made rougher.
EXCHANGED = "gcg.exchanged"  # On a dispatch: the numbers of the arguments whose accesses barriers order.

ENTRY = "__transform_main"


def schedule_in(module: ir.OpView) -> ir.OpView:
    """The module of named sequences that stands among the dispatches."""
    return next(op for op in module.regions[0].blocks[0].operations if op.operation.name == "builtin.module")


def place_of(location: ir.Location) -> Where:
    """For an error about an op of the schedule, which may be in the kernel's file or in its own."""
    if location.is_a_file():
        return location.start_line, location.start_col, SCHEDULE
    return source_name(location)


def first_line(diagnostic: ir.DiagnosticInfo) -> str:
    return " ".join(diagnostic.message.split("\n")[0].split())
