"""A folder's stages as the site shows them: coloured, traced to the source, and compared in turn."""

import json
import re
from contextlib import suppress
from operator import add
from pathlib import Path
from typing import Any

from gpucodegen.compiler.stages.table import LOCATIONS, SOURCE
from gpucodegen.errors import UserError
from gpucodegen.tools.inspection.diff.differences import compare
from gpucodegen.tools.inspection.highlight import as_html
from gpucodegen.tools.inspection.languages import JSON, LOCATION, MLIR, language_of
from gpucodegen.tools.inspection.listings import listings_in, read_listing

_MOST_LINES, _LONGEST_LINE = 30_000, 2_000  # Beyond these, a listing is cut short.
_NUMBER, _ANY_NUMBER = re.compile("[1-9][0-9]*"), "77777777"
_SOURCE_OP = re.compile(r'"(s\d+)"')


def listings_of(folder: Path) -> list[dict[str, Any]]:
    source_lines, listings, before = _source_lines(folder), [], None
    for name in listings_in(folder):
        try:
            text = re.sub(r"\r\n?", "\n", read_listing(folder, name))
        except UserError:  # There is no disassembler.
            continue
        if "\0" in text:  # A source in bytecode.
            continue
        lines = text.removesuffix("\n").split("\n")
        listing: dict[str, Any] = {"name": name, "left_out": max(len(lines) - _MOST_LINES, 0)}
        del lines[_MOST_LINES:]
        if name == SOURCE:
            listing["op_lines"] = sorted(set(source_lines.values()))
        elif language_of(name) is MLIR:
            listing["origins"] = _origins(lines, source_lines)
            lines = [LOCATION.sub("", line) for line in lines]
        text = "\n".join(map(_shortened, lines))
        if before and language_of(name) is MLIR:
            listing["pairs"] = [(row.old or 0, row.new or 0) for row in compare(before, text, name)]
        listings.append(listing | {"html": _coloured(text.split("\n"), name)})
        before = text
    return listings


def _coloured(lines: list[str], name: str) -> list[str]:
    """It is slow, and most lines differ from another only in their numbers, so each form is done once."""
    if language_of(name) is JSON:  # A line's colours depend on the lines before it.
        return as_html("".join(f"{line}\n" for line in lines), name)
    forms = [_NUMBER.sub(_ANY_NUMBER, line) for line in lines]
    distinct = list(dict.fromkeys(forms))
    marked_up = as_html("".join(f"{form}\n" for form in distinct), name)
    pieces = {form: markup.split(_ANY_NUMBER) for form, markup in zip(distinct, marked_up, strict=True)}
    return [
        "".join(map(add, pieces[form], [*_NUMBER.findall(line), ""]))
        for line, form in zip(lines, forms, strict=True)
    ]


def _source_lines(folder: Path) -> dict[str, int]:
    with suppress(OSError, ValueError, KeyError):
        positions = json.loads((folder / LOCATIONS).read_bytes())["ops"]
        return {op: position[0] for op, position in positions.items() if len(position) == 2}
    return {}


def _origins(lines: list[str], source_lines: dict[str, int]) -> list[list[int]]:
    """For each line, those of the source that it comes from. An op with a region has its location last."""
    origins: list[list[int]] = []
    opened: dict[int, int] = {}  # By indentation.
    for number, line in enumerate(lines):
        _, found, location = line.rpartition(" loc(")
        ops = _SOURCE_OP.findall(location) if found and line.endswith(")") else ()
        origins.append(sorted({source_lines[op] for op in ops if op in source_lines}))
        indentation = len(line) - len(text := line.lstrip())
        if text.startswith("}") and ops and indentation in opened:
            origins[opened.pop(indentation)] = origins[-1]
        elif line.endswith("{") and not text.startswith("}"):
            opened[indentation] = number
    return origins


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]} ..."
