"""From a file's bytes to its text, within limits that keep MLIR's parser quick and its stack whole."""

import io
import re
import unicodedata

import numpy as np

from gpucodegen.errors import CompileError, Position

DEEPEST = 256  # Of brackets within brackets.

_STRING = r'"(?:[^"\\\n]++|\\.)*+"'
_NOT_BRACKETS = re.compile(rf"{_STRING}|//.*|->|[<>]=")
_NOTHING = re.compile(r"(?:\s++|//.*+)*+")
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"([{<")], _STEPS[list(b")]}>")] = 1, -1


def decoded(content: bytes, beside: str | None = None) -> str:
    """`beside` names the file, if it is not the kernel."""
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        where = _start_of(error.object.count(b"\n", 0, error.start) + 1, beside)
        raise CompileError("this is not UTF-8 text; save the file in UTF-8", where) from None


def mlir_text(content: bytes, beside: str | None = None) -> str:
    text = decoded(content, beside)
    if _NOTHING.fullmatch(text):
        what = "holds only comments" if text.strip() else "is empty"
        advice = "no schedule; add one, or delete it" if beside else "no public function; add a func.func"
        raise CompileError(f"this file {what}, so it has {advice}", _start_of(1, beside))
    require_shallow(text, beside)
    return text


def require_shallow(text: str, beside: str | None = None) -> None:
    code = _NOT_BRACKETS.sub("", text).encode()
    steps = _STEPS[np.frombuffer(code, np.uint8)]
    brackets = np.flatnonzero(steps)
    if (too_deep := brackets[np.cumsum(steps[brackets]) > DEEPEST]).size:
        where = _start_of(code.count(b"\n", 0, too_deep[0]) + 1, beside)
        raise CompileError(f"brackets nest more than {DEEPEST} deep here, which is the limit", where)


def stray_character(source: bytes, line: int, column: int) -> CompileError:
    """It may be invisible, as a no-break space from a web page is. MLIR counts columns in bytes."""
    character = source.split(b"\n")[line - 1][column - 1 :].decode(errors="replace")[:1] or "\n"
    name = f"U+{ord(character):04X} {unicodedata.name(character, '')}".strip()
    advice = "write the name in ASCII" if character.isalpha() else "remove it"
    return CompileError(f"MLIR does not allow the character {name} here; {advice}", (line, column))


def _start_of(line: int, beside: str | None) -> Position:
    return (line, 1, beside) if beside else (line, 1)
