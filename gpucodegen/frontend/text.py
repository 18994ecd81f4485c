"""From a file's bytes to its text, within limits that keep MLIR's parser quick and its stack whole."""

import json
import re

import numpy as np

from gpucodegen.errors import CompileError, Where

DEEPEST = 256  # Of brackets within brackets.

_NOT_CODE = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|//.*|->|[<>]=')
_STEPS = np.zeros(256, np.int8)
_STEPS[list(b"([{<")], _STEPS[list(b")]}>")] = 1, -1


def decoded(content: bytes, beside: str | None = None) -> str:
    """`beside` names the file, if it is not the kernel. Every line ends in a line feed."""
    encoding = json.detect_encoding(content)  # UTF-8, unless it has the mark of UTF-16, as PowerShell's do.
    try:
        text = content.decode(encoding)
    except UnicodeDecodeError as error:
        start = error.object[: error.start].decode(error.encoding, errors="replace")
        raise CompileError("this is not UTF-8 text; save the file in UTF-8", _end_of(start, beside)) from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def require_shallow(text: str, beside: str | None = None) -> None:
    code = _NOT_CODE.sub("", text).encode()
    steps = _STEPS[np.frombuffer(code, np.uint8)]
    brackets = np.flatnonzero(steps)
    if (too_deep := brackets[np.cumsum(steps[brackets]) > DEEPEST]).size:
        line = code.count(b"\n", 0, too_deep[0]) + 1
        where = (line, 1, beside) if beside else (line, 1)
        raise CompileError(f"brackets nest more than {DEEPEST} deep here, which is the limit", where)


def _end_of(start: str, beside: str | None) -> Where:
    lines = start.split("\n")
    return (len(lines), len(lines[-1]) + 1, beside) if beside else (len(lines), len(lines[-1]) + 1)
