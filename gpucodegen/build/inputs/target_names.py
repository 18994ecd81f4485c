"""The ways in which people and other tools spell a target's name."""

import re
from collections.abc import Collection

from gpucodegen.formats.problems import choices

# The code objects leave these two features open, so they run with either setting.
_AMD = re.compile(r"(?:amdgcn-amd-amdhsa--)?gfx[_ -]?(\w+)(?::(?:xnack|sramecc)[+-])*")
_NVIDIA = re.compile(r"(?:sm|compute)[_ -]?(\d+)\.?(\d)(a?)")
_FIRST_WITH_A = 9  # The major version from which a chip has a variant such as sm_90a.
# A card's name is only a hint, since the target's number of compute units is that of one card.
_CARDS = {
    "sm_80": "a100|a800|a30|ampere",
    "sm_86": "a10g?|a40|(rtx)?a6000|(rtx)?30[5-9]0",
    "sm_89": "l4|l40s?|(rtx)?40[5-9]0|ada",
    "sm_90": "g?h[128]00|h20|hopper",
    "sm_100": "g?b[12]00",
    "sm_120": "(rtx)?50[5-9]0",
    "gfx90a": "mi2[015]0x?|cdna2",
    "gfx942": "mi3(00|25)[ax]?|cdna3",
    "gfx950": "mi35[05]x?|cdna4",
    "gfx1100": "(rx|w)?7900(xtx?)?|rdna3",
}


def target_named(typed: str, known: Collection[str]) -> str | None:
    spellings = [typed, lower := typed.strip().lower()]
    if amd := _AMD.fullmatch(lower):
        spellings.append(f"gfx{amd[1]}")
    if (nvidia := _NVIDIA.fullmatch(lower)) and (not nvidia[3] or int(nvidia[1]) >= _FIRST_WITH_A):
        spellings.append(f"sm_{nvidia[1]}{nvidia[2]}")
    by_lower_case = {name.lower(): name for name in known} | {name: name for name in known}
    return next((by_lower_case[each] for each in spellings if each in by_lower_case), None)


def suggestions(typed: str, known: Collection[str]) -> str:
    """The known names, and the likeliest one."""
    plain = re.sub(r"nvidia|amd|[\s_-]", "", typed.lower())
    hinted = (name for name, cards in _CARDS.items() if name in known and re.fullmatch(cards, plain))
    return choices(next(hinted, typed.partition(":")[0]), list(known))
