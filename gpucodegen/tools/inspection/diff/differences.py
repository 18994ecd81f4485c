"""Comparing two versions of a file, blind to how values, registers and labels are numbered.

Lines are paired by what they say without their names. A pair is then the same only if its names stand for
values that correspond, so swapped operands show and a shifted numbering does not.
"""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import groupby
from typing import Literal

from gpucodegen.tools.inspection.diff.dataflow import Statement, statements_of
from gpucodegen.tools.inspection.languages import language_of

Clue = Callable[[Statement], Hashable]
# The most telling first. Each later one pairs the lines that are left between the earlier one's pairs.
_CLUES: tuple[Clue, ...] = (lambda s: s.ancestry, lambda s: s.parentage, lambda s: s.shape)
# Pairing lines that repeat takes quadratic time, so in a larger gap than this only the rare ones are used.
_MOST_COMPARISONS = 4_000_000


@dataclass(frozen=True)
class Row:
    """A line of one file or of both, by its numbers, which start at 1."""

    old: int | None
    new: int | None

    @property
    def kind(self) -> Literal["same", "removed", "added"]:
        return "added" if self.old is None else "removed" if self.new is None else "same"


def compare(old: str, new: str, old_file: str, new_file: str | None = None) -> list[Row]:
    """Every line that says something, in order. The files' names tell their languages."""
    before = statements_of(old, language_of(old_file))
    after = statements_of(new, language_of(new_file or old_file))
    rows: list[Row] = []
    next_old = next_new = 0
    pairs = _with_corresponding_values(
        _pairs(before, after, range(len(before)), range(len(after))), before, after
    )
    for i, j in [*pairs, (len(before), len(after))]:
        rows += [Row(statement.number, None) for statement in before[next_old:i]]
        rows += [Row(None, statement.number) for statement in after[next_new:j]]
        if i < len(before):
            rows.append(Row(before[i].number, after[j].number))
        next_old, next_new = i + 1, j + 1
    return rows


def differ(old: str, new: str, file: str) -> bool:
    """Quicker than `compare`, when all that matters is whether they do."""
    if old == new:
        return False
    before, after = (statements_of(text, language_of(file)) for text in (old, new))
    if [statement.shape for statement in before] != [statement.shape for statement in after]:
        return True
    return len(_with_corresponding_values(((i, i) for i in range(len(before))), before, after)) < len(before)


def hunks(rows: Sequence[Row], context: int = 3) -> list[list[Row]]:
    """The runs of changed rows, with `context` unchanged ones on each side."""
    changed = (i for i, row in enumerate(rows) if row.kind != "same")
    shown = {near for i in changed for near in range(max(i - context, 0), min(i + context + 1, len(rows)))}
    runs = groupby(enumerate(rows), key=lambda numbered: numbered[0] in shown)
    return [[row for _, row in run] for is_shown, run in runs if is_shown]


def _pairs(
    before: list[Statement], after: list[Statement], old: range, new: range, clues: Sequence[Clue] = _CLUES
) -> Iterator[tuple[int, int]]:
    if not (old and new and clues):
        return
    if [before[i].shape for i in old] == [after[j].shape for j in new]:
        yield from zip(old, new, strict=True)
        return
    keys = [clues[0](before[i]) for i in old], [clues[0](after[j]) for j in new]
    matcher = SequenceMatcher(None, *keys, autojunk=len(old) * len(new) > _MOST_COMPARISONS)
    done_old = done_new = 0
    for i, j, size in matcher.get_matching_blocks():
        yield from _pairs(before, after, old[done_old:i], new[done_new:j], clues[1:])
        done_old, done_new = i + size, j + size
        yield from zip(old[i:done_old], new[j:done_new], strict=True)


def _with_corresponding_values(
    pairs: Iterator[tuple[int, int]], before: list[Statement], after: list[Statement]
) -> list[tuple[int, int]]:
    """Two values correspond from the first pair of lines that has them in the same place."""
    forward: dict[Hashable, Hashable] = {}
    backward: dict[Hashable, Hashable] = {}
    kept = []
    for i, j in pairs:
        places = list(zip(before[i].values, after[j].values, strict=False))
        for old, new in places:
            if old not in forward and new not in backward:
                forward[old], backward[new] = new, old
        if all(forward.get(old) == new for old, new in places):
            kept.append((i, j))
    return kept
