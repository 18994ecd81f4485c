"""Printing: tables, JSON, and colour where a person is looking."""

import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import zip_longest

_CODES = {"bold": 1, "marked": 7, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
FORMAT = 1  # Of all that --json prints.


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def painted(text: str, *styles: str) -> str:
    if not (text and styles and has_colour()):
        return text
    return f"\x1b[{';'.join(str(_CODES[style]) for style in styles)}m{text}\x1b[0m"


def table(rows: Sequence[Sequence[object]], numeric: Collection[int] = ()) -> list[str]:
    """The first row has the headings. The columns at the places in `numeric` are aligned to the right."""
    cells = [list(map(str, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip_longest(*cells, fillvalue="")]
    heading, *lines = (
        "  ".join(
            f"{cell:{'>' if place in numeric else '<'}{widths[place]}}" for place, cell in enumerate(row)
        )
        for row in cells
    )
    return [painted(heading.rstrip(), "bold"), *map(str.rstrip, lines)]


def print_lines(lines: Iterable[str]) -> None:
    """A kernel's name may have bytes that are not UTF-8."""
    sys.stdout.write("".join(f"{line}\n" for line in lines).encode(errors="backslashreplace").decode())
    sys.stdout.flush()


def print_json(**fields: object) -> None:
    print(json.dumps({"format": FORMAT, **fields}, indent=2, default=str))
