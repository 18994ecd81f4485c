"""How dispatches are named: `<function>_<number>_<label>`. Tuning files rely on it.

A function is *redivided* if import divides its work otherwise than it did when tuning files got their format.
An entry for it may then be meant for a dispatch that is gone, or whose name has passed to other work. Such an
entry must not stop a build, so a rewrite that changes which dispatches there are sets `is_redivided`.
"""

import re
from collections.abc import Iterable

ATTENTION_LABEL = "attention"
BOUNDS_LABEL = "attention_bounds"
TURNED_LABEL = "turned"  # And then a count.
CHECK_LABEL = "check"  # And then a count. It checks the indices that the next dispatch gathers by.
SHORT_SUFFIX = "up_to"  # And then the longest row that the variant takes.
_UNFUSED_ATTENTION = 3  # Dispatches.
_ATTENTION = re.compile(rf"(?P<function>.+)_(?P<number>\d+)_{ATTENTION_LABEL}")


def numbers_taken(label: str) -> int:
    """Attention takes those of its parts, and what prepares operands none, so later ones keep their names."""
    if label == ATTENTION_LABEL:
        return _UNFUSED_ATTENTION
    return 0 if label.startswith((TURNED_LABEL, BOUNDS_LABEL, CHECK_LABEL)) else 1


def is_short_variant(name: str, general: str) -> bool:
    """There is no such variant once `general` is tuned, as that then takes rows of every length."""
    return re.fullmatch(rf"{re.escape(general)}_{SHORT_SUFFIX}_\d+", name) is not None


def may_be_outdated(name: str, redivided: Iterable[str]) -> bool:
    """`redivided` are the starts of those functions' names. Attention's name never meant other work."""
    pattern = rf"_\d+_(?!{ATTENTION_LABEL})\w+"
    return any(re.fullmatch(re.escape(prefix) + pattern, name) for prefix in redivided)


def attention_in_place_of(name: str, dispatches: Iterable[str]) -> str | None:
    """The one that does the work of a dispatch which there would be with `fuse_attention` off."""
    for fused in filter(None, map(_ATTENTION.fullmatch, dispatches)):
        if ATTENTION_LABEL not in name.removeprefix(fused["function"]):
            numbers = range(int(fused["number"]), int(fused["number"]) + _UNFUSED_ATTENTION)
            if name.startswith(tuple(f"{fused['function']}_{number}_" for number in numbers)):
                return fused[0]
    return None
