"""How dispatches are named: `<function>_<number>_<label>`. Tuning files rely on it."""

import re
from collections.abc import Iterable

ATTENTION_LABEL = "attention"
TURNED_LABEL = "turned"  # And then a count.
_UNFUSED_ATTENTION = 3  # Dispatches.
_ATTENTION = re.compile(rf"(?P<function>.+)_(?P<number>\d+)_{ATTENTION_LABEL}")


def numbers_taken(label: str) -> int:
    """Attention takes those of its parts, and a turned operand none, so later dispatches keep their names."""
    return _UNFUSED_ATTENTION if label == ATTENTION_LABEL else 0 if label.startswith(TURNED_LABEL) else 1


def attention_in_place_of(name: str, dispatches: Iterable[str]) -> str | None:
    """The one that does the work of a dispatch which there would be with `fuse_attention` off."""
    for fused in filter(None, map(_ATTENTION.fullmatch, dispatches)):
        if ATTENTION_LABEL not in name.removeprefix(fused["function"]):
            numbers = range(int(fused["number"]), int(fused["number"]) + _UNFUSED_ATTENTION)
            if name.startswith(tuple(f"{fused['function']}_{number}_" for number in numbers)):
                return fused[0]
    return None
