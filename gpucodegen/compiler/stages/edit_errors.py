"""Finding the line of an edited file that a later stage cannot take.

An op's location names the source op that it comes from. Here each op is named by its own line and column
instead. The stages pass those names on to all that they make of it, and so to their errors.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mlir import ir

from gpucodegen.compiler.ir.directions import first_line
from gpucodegen.compiler.ir.edited import require_valid, without_locations
from gpucodegen.compiler.ir.module import parsed, printed, source_name
from gpucodegen.compiler.ir.walk import ops_in
from gpucodegen.compiler.stages.watching import Snapshot, watching
from gpucodegen.errors import CompileError, Position, Where

_UPSTREAM = ("to_memrefs", "to_llvm_dialect")  # Steps that are MLIR's own passes, which check for themselves.


class Unforeseen(CompileError):
    """No precondition has refused the edit, and a step has failed on it."""


def run_on_edit(name: str, content: bytes, run: Callable[[bytes], object]) -> None:
    """`run` takes the file through the later stages. Any failure becomes a CompileError at a line of it."""
    require_valid(name, content)
    text, functions = _named_by_lines(content)
    step, place = "it", next(iter(functions.values()), (1, 1))

    @contextmanager
    def follow(current: str, dispatch: str | None, _: Snapshot) -> Iterator[None]:
        nonlocal step, place
        step, place = current, functions.get(dispatch or "", place)
        yield
        step = "it"

    try:
        with watching(follow):
            run(text)
    except CompileError as error:
        raise CompileError(error.message, _position(error.where) or place) from None
    except Exception as error:
        if isinstance(error, ir.MLIRError) and error.error_diagnostics:
            first = error.error_diagnostics[0]
            cause, place = first_line(first), _position(source_name(first.location)) or place
            if step in _UPSTREAM:
                raise CompileError(cause, place) from None
        else:
            cause = f"{type(error).__name__}: {error}"
        raise Unforeseen(f"{step} does not expect what it finds here ({cause})", place) from error


def _named_by_lines(content: bytes) -> tuple[bytes, dict[str, Position]]:
    """The file with those names, and where each function is."""
    functions: dict[str, Position] = {}
    with parsed(without_locations(content.decode()).encode()) as module:
        for op in ops_in(module.operation):
            if op.location.is_a_file():
                line, column = op.location.start_line, op.location.start_col
                op.operation.location = ir.Location.name(f"{line}:{column}")
                if op.operation.name.endswith(".func"):
                    functions[op.sym_name.value] = line, column
        return printed(module), functions


def _position(where: Where) -> Position | None:
    found = re.fullmatch(r"(\d+):(\d+)", str(where))
    return (int(found[1]), int(found[2])) if found else None
