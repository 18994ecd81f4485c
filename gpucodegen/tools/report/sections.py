"""Where each function is in a listing. It goes by the text, which may be in any language, or not parse."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from gpucodegen.tools.inspection.languages import AMDGCN, LLVM, MLIR, PTX, language_of

# A function's first line, and how its last begins after the same indentation.
_BOUNDS = {
    MLIR: (re.compile(r"(?P<indentation> *)\w+\.func [^@]*@(?P<name>[\w$.]+)\("), "}"),
    LLVM: (re.compile(r"(?P<indentation>)define [^@]*@(?P<name>[\w$.]+)\("), "}"),
    PTX: (re.compile(r"(?P<indentation>)\.[.\w ]*(?:entry|func) (?:\(.*?\) *)?(?P<name>[\w$]+)"), "}"),
    AMDGCN: (re.compile(r"(?P<indentation>)(?P<name>[A-Za-z_][\w$.]*):"), ".Lfunc_end"),
}
_CONSTANT = ".LCPI"  # A CPU's function has its constants before it.


def functions_in(lines: Sequence[str], file: str) -> dict[str, range]:
    """By name, the places of its lines."""
    if language_of(file) not in _BOUNDS:
        return {}
    opening, closing = _BOUNDS[language_of(file)]
    starts = {place: found for place, line in enumerate(lines) if (found := opening.match(line))}
    functions, after = {}, 0
    for start, following in pairwise([*starts, len(lines)]):
        ending = starts[start]["indentation"] + closing
        if end := next((at for at in range(following - 1, start, -1) if lines[at].startswith(ending)), None):
            pool = (at for at in range(after, start) if lines[at].startswith(_CONSTANT))
            functions[starts[start]["name"]], after = range(next(pool, start), end + 1), end + 1
    return functions


def dispatch_of(symbol: str, dispatches: Collection[str]) -> str | None:
    """A CPU's entry point is named after its dispatch."""
    if symbol in dispatches:
        return symbol
    return max((name for name in dispatches if symbol.endswith(f"_{name}")), key=len, default=None)
