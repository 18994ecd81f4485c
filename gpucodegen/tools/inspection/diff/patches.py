"""A comparison of two files, as the lines of a unified diff."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import groupby

from gpucodegen.tools.inspection.diff.differences import Row, compare, hunks
from gpucodegen.tools.inspection.languages import LOCATION, language_of
from gpucodegen.tools.inspection.terminal import has_colour, painted

_ALIKE = 0.6  # The share of their words that two lines must have in common for the rest to be marked.


@dataclass(frozen=True)
class Version:
    label: str  # Its ending tells the language.
    text: str


@dataclass(frozen=True)
class Patch:
    old: Version
    new: Version

    @cached_property
    def rows(self) -> list[Row]:
        return compare(self.old.text, self.new.text, self.old.label, self.new.label)

    @property
    def counts(self) -> dict[str, int]:
        kinds = [row.kind for row in self.rows] if self.old.text != self.new.text else []
        return {"removed": kinds.count("removed"), "added": kinds.count("added")}

    def __bool__(self) -> bool:
        return any(self.counts.values())

    def lines(self, context: int) -> Iterator[str]:
        """Without locations. A line that is in both files has the new one's names."""
        yield from (painted(f"--- {self.old.label}", "bold"), painted(f"+++ {self.new.label}", "bold"))
        for hunk in hunks(self.rows, context):
            olds, news = [row.old for row in hunk if row.old], [row.new for row in hunk if row.new]
            yield painted(f"@@ -{_span(olds)} +{_span(news)} @@", "cyan")
            for is_same, grouped in groupby(hunk, key=lambda row: row.kind == "same"):
                run = list(grouped)
                yield from (f" {self._text(row)}" for row in run) if is_same else self._change(run)

    def to_json(self, context: int) -> dict[str, object]:
        listed = [
            [{"kind": row.kind, "old": row.old, "new": row.new, "text": self._text(row)} for row in hunk]
            for hunk in hunks(self.rows, context)
        ]
        return {"old": self.old.label, "new": self.new.label, **self.counts, "hunks": listed}

    @cached_property
    def _lines(self) -> tuple[list[str], list[str]]:
        return self.old.text.split("\n"), self.new.text.split("\n")

    def _text(self, row: Row) -> str:
        return LOCATION.sub(
            "", self._lines[1][row.new - 1] if row.new else self._lines[0][(row.old or 0) - 1]
        )

    def _change(self, rows: list[Row]) -> Iterator[str]:
        removed = [self._text(row) for row in rows if row.old]
        added = [self._text(row) for row in rows if row.new]
        is_paired = has_colour() and len(removed) == len(added)
        for sign, colour, lines, others in (("-", "red", removed, added), ("+", "green", added, removed)):
            for place, line in enumerate(lines):
                marked = self._marked(line, others[place], colour) if is_paired else painted(line, colour)
                yield painted(sign, colour) + marked

    def _marked(self, line: str, other: str, colour: str) -> str:
        """The words that the other line lacks stand out, which matters in a function's long first line."""
        names = language_of(self.new.label).names
        words = [
            [found[0] for found in re.finditer(rf"{names.pattern}|\w+|\W", each)] for each in (line, other)
        ]
        ours, theirs = ([names.sub("%", word) for word in each] for each in words)
        matcher = SequenceMatcher(None, ours, theirs, autojunk=False)
        if matcher.ratio() < _ALIKE:
            return painted(line, colour)
        parts = (("".join(words[0][start:end]), tag) for tag, start, end, _, _ in matcher.get_opcodes())
        return "".join(painted(text, colour, *(() if tag == "equal" else ("marked",))) for text, tag in parts)


def _span(numbers: list[int]) -> str:
    return f"{numbers[0]},{numbers[-1] - numbers[0] + 1}" if numbers else "0,0"
