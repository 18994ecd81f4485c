"""Reads the calibration table in docs/internals/emulator.md, and finds its instructions in assembly."""

import re
from fnmatch import fnmatchcase
from pathlib import Path

# Matrix, cross-lane and asynchronous instructions, and what they are ordered with.
_PTX = (
    r"(?:w?g?mma|(?:ld|st|mov)matrix|shfl|redux|vote|match|elect|cp|m?barrier|bar|setmaxnreg|mapa)\.[\w.:]+"
)
_AMD = r"(?:v_s?mfma|v_s?wmma|ds_swizzle|ds_b?permute|v_permlane|v_read\w*lane|\w+_dpp|\w+_tr_|s_barrier)\w*"
_INSTRUCTION = re.compile(rf"^\s*(?:@!?%?\w+ +)?({_PTX}|fence\.proxy[\w.:]+|{_AMD})", re.M)

SEEN = set()  # in the peer's kernels of the test that is running


def instructions_in(assembly):
    return set(_INSTRUCTION.findall(assembly))


def listed():
    """Two lists of patterns: those calibrated on a peer, and those checked against the manual only."""
    page = (Path(__file__).parents[1] / "docs/internals/emulator.md").read_text()
    section = page.split("\n## Calibration\n")[1].split("\n#")[0]
    rows = [line.split("|")[2:4] for line in section.splitlines() if line.startswith("|")]
    return [
        [each for row in rows for name in re.findall(r"`([^`]+)`", row[column]) for each in _expand(name)]
        for column in (0, 1)
    ]


def unlisted(instructions):
    patterns = [pattern for column in listed() for pattern in column]
    return sorted(
        each for each in instructions if not any(fnmatchcase(each, pattern) for pattern in patterns)
    )


def unproved(instructions):
    """The patterns that claim to be calibrated, but match none of these."""
    return [
        pattern for pattern in listed()[0] if not any(fnmatchcase(each, pattern) for each in instructions)
    ]


def _expand(pattern):
    if not (choice := re.search(r"\{([^}]*)\}", pattern)):
        return [pattern]
    return [each for part in choice[1].split(",") for each in _expand(pattern.replace(choice[0], part, 1))]
