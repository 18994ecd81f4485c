"""A folder's machine code, with each instruction tied to the op of the source that it comes from.

The text is that of the built binary. The ops are those of a second compilation, with line tables, for as
many instructions as the two have in common: all of them, unless a file after 7-llvm.mlir was edited.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from mlir import ir

from gpucodegen.compiler.stages.table import LAUNCH, LOCATIONS, SOURCE
from gpucodegen.errors import Position, UserError
from gpucodegen.formats.target import Target
from gpucodegen.tools.inspection.diff.differences import compare
from gpucodegen.tools.inspection.line_tables import traced_listing
from gpucodegen.tools.inspection.listings import machine_listing_in, read_listing

_SYMBOL = re.compile(r"([A-Za-z_$][\w$.]*):")
_INSTRUCTION = re.compile(r"\s+/\*[0-9a-f]+\*/\s+[@A-Z]|\t[a-z]")
_INCIDENTAL = re.compile(r"/\*[0-9a-f]+\*/|\.L\w+|\s[;#].*|\s")  # Addresses, labels, comments and spaces.
_WIDTH = 88  # Of most instructions.
_LEAST_IN_COMMON = 0.5  # Below this, a function is another program, and pairs would be by chance.


@dataclass(frozen=True)
class Line:
    text: str
    dispatch: str | None = None
    key: str | None = None  # In locations.json. Only an instruction has one.

    @property
    def is_instruction(self) -> bool:
        return bool(self.dispatch and _INSTRUCTION.match(self.text))


def machine_code_of(folder: Path, target: Target) -> list[Line]:
    """The lines of the listing that `machine_listing_in` names; none if it cannot be read.

    It runs the back end, which takes as long as in a build and may abort, so call it in a worker.
    """
    if not (name := machine_listing_in(folder)):
        return []
    try:
        text = read_listing(folder, name)
    except UserError:
        return []
    dispatches = _dispatches_in(folder)
    lines = list(_placed(((line, None) for line in text.removesuffix("\n").split("\n")), dispatches))
    traced = list(_placed(_traced(folder, target), dispatches))
    theirs = _instructions(traced)
    for dispatch, ours in _instructions(lines).items():
        texts = [lines[i].text for i in ours], [traced[j].text for j in theirs[dispatch]]
        for i, j in _pairs(*texts, name):
            lines[ours[i]] = replace(lines[ours[i]], key=traced[theirs[dispatch][j]].key)
    return lines


def annotated(folder: Path, target: Target) -> str:
    """The same as text, where a comment has each instruction's key and its line in the source."""
    lines, positions = machine_code_of(folder, target), positions_in(folder)
    mark = {"nvidia": "//", "amd": ";"}.get(target.vendor, "#")

    def shown(line: Line) -> str:
        if line.key is None:
            return line.text
        number, _, *file = positions[line.key]
        return f"{line.text.expandtabs():{_WIDTH}} {mark} {line.key} {file[0] if file else SOURCE}:{number}"

    return "".join(f"{shown(line)}\n" for line in lines)


def positions_in(folder: Path) -> dict[str, Position]:
    """Of the source's ops, by their keys."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        return dict(json.loads((folder / LOCATIONS).read_bytes())["ops"])
    return {}


def _dispatches_in(folder: Path) -> list[str]:
    with suppress(OSError, ValueError, LookupError, TypeError):
        return [each["name"] for each in json.loads((folder / LAUNCH).read_bytes())["dispatches"]]
    return []


def _traced(folder: Path, target: Target) -> list[tuple[str, str | None]]:
    """Nothing, if a file is missing or an edit has left one that no longer compiles."""
    with suppress(OSError, ValueError, RuntimeError, ir.MLIRError, UserError):
        keys = list(positions_in(folder))
        return traced_listing((folder / "7-llvm.mlir").read_bytes(), keys, target.on_this_host())
    return []


def _placed(lines: Iterable[tuple[str, str | None]], dispatches: Collection[str]) -> Iterator[Line]:
    """A dispatch's lines go from its label to the function's end. In SASS, its subroutines are within."""
    dispatch, in_subroutine = None, False
    for text, key in lines:
        if found := _SYMBOL.match(text):
            in_subroutine = found[1].startswith("$")  # ptxas's own, which all callers share.
            if not in_subroutine:
                dispatch = found[1] if found[1] in dispatches else None
        elif text.startswith((".Lfunc_end", "//---")):
            dispatch = None
        yield Line(text, dispatch, None if in_subroutine else key)


def _instructions(lines: Sequence[Line]) -> defaultdict[str | None, list[int]]:
    """Where those of each dispatch are."""
    places = defaultdict(list)
    for place, line in enumerate(lines):
        if line.is_instruction:
            places[line.dispatch].append(place)
    return places


def _pairs(ours: Sequence[str], theirs: Sequence[str], file: str) -> list[tuple[int, int]]:
    if [_INCIDENTAL.sub("", text) for text in ours] == [_INCIDENTAL.sub("", text) for text in theirs]:
        return [(i, i) for i in range(len(ours))]
    rows = compare("\n".join(ours), "\n".join(theirs), file)
    pairs = [(row.old - 1, row.new - 1) for row in rows if row.old and row.new]
    return pairs if len(pairs) >= _LEAST_IN_COMMON * len(ours) else []
