"""Reading an intermediate that a person has edited, with errors at that file's own lines."""

import re

import llvmlite.binding as llvm
from mlir import ir

from gpucodegen.compiler.ir import attributes
from gpucodegen.compiler.ir.module import fresh_context
from gpucodegen.errors import CompileError

_LOCATION = re.compile(r" loc\((?:[^()\n]|\([^()\n]*\))*\)")
_LLVM_ERROR = re.compile(r"<string>:(\d+):(\d+): error: (.*)")


def require_valid(name: str, content: bytes) -> None:
    """Raises a CompileError whose `where` is in this file."""
    if name.endswith(".mlir"):
        with fresh_context():
            if attributes.PLAN not in parse_edited(content).operation.attributes:
                raise CompileError(f"its module has no {attributes.PLAN}, as a stage's file must", (1, 1))
    elif name.endswith(".ll"):
        try:
            with llvm.create_context() as context, llvm.parse_assembly(_text(content), context) as module:
                module.verify()
        except RuntimeError as error:
            if found := _LLVM_ERROR.search(str(error)):
                raise CompileError(found[3], (int(found[1]), int(found[2]))) from None
            raise CompileError(str(error).strip(), (1, 1)) from None


def parse_edited(content: bytes) -> ir.Module:
    text = _text(content)
    try:
        return ir.Module.parse(text)
    except ir.MLIRError as error:
        diagnostic = error.error_diagnostics[0]
    try:  # The verifier names an op by its location, which is that of a source op unless it has none.
        ir.Module.parse(without_locations(text))
    except ir.MLIRError as error:
        diagnostic = error.error_diagnostics[0]
    place = diagnostic.location
    raise CompileError(
        diagnostic.message, (place.start_line, place.start_col) if place.is_a_file() else (1, 1)
    )


def without_locations(text: str) -> str:
    """The parser then gives each op its own line and column."""
    return _LOCATION.sub(lambda found: " " * len(found[0]), text)


def _text(content: bytes) -> str:
    try:
        return content.decode()
    except UnicodeDecodeError as error:
        raise CompileError("not UTF-8 text", (content.count(b"\n", 0, error.start) + 1, 1)) from None
