"""The languages that built files are in, and which of their words are only numbering."""

import re
from dataclasses import dataclass
from pathlib import PurePath

_NOTHING = re.compile("(?!)")


@dataclass(frozen=True)
class Language:
    name: str
    noise: re.Pattern[str] = _NOTHING  # What says nothing of the program: locations, addresses, comments.
    names: re.Pattern[str] = _NOTHING  # What a compiler numbers as it goes: values, registers, labels.
    starts_function: re.Pattern[str] = _NOTHING
    # Where a function uses one name for several values: the parts of a line in which names start anew.
    definitions: re.Pattern[str] = _NOTHING


_STRING = r'"(?:[^"\\]|\\.)*"'
# A location holds brackets of its own, as in callsite(fused["s1", "s2"] at "s3"("s4")).
_BRACKETED = rf'(?:{_STRING}|[^()"])*'
for _ in range(4):
    _BRACKETED = rf'(?:{_STRING}|[^()"]|\({_BRACKETED}\))*'
LOCATION = re.compile(rf" loc\({_BRACKETED}\)")

MLIR = Language(
    "mlir",
    noise=re.compile(rf"{LOCATION.pattern}|^#loc\d* = .*|^\s*//.*|\s+// (?:pred|\d+ preds).*"),
    names=re.compile(r"%[\w$.-]*\w|\^\w+"),
    starts_function=re.compile(r"\s*\w+\.func\b"),
    definitions=re.compile(
        r"^\s*(?:%[\w$.-]+(?::\d+)?,? )+=|%[\w$.-]+(?:: | = )|(?:forall|parallel) \([^)]*\)"
    ),
)
LLVM = Language(
    "llvm",
    noise=re.compile(r"(?:^|\s+); .*"),
    names=re.compile(r"%[\w$.-]+|^[\w$.-]+(?=:)|[#!]\d+"),
    starts_function=re.compile(r"define\b"),
)
PTX = Language(
    "ptx",
    noise=re.compile(r"\s*//.*|(?<=\w)<\d+>(?=;)"),
    names=re.compile(r"%(?:r|rd|rs|rq|f|fd|p)\d+\b|\$L__\w+"),
    starts_function=re.compile(r".*\.(?:entry|func)\b"),
)
AMDGCN = Language(
    "amdgcn",
    noise=re.compile(r"\s*;.*"),
    names=re.compile(r"\b[vsa](?:\d+\b|\[\d+:\d+\])|\.L\w+"),
    definitions=re.compile(r"^\s*(?!\w*(?:store|write|atomic|s_cmp|s_bitcmp))\w+ [vsa][\d\[\]:]+"),
)
SASS = Language(
    "sass",
    noise=re.compile(r"/\*[0-9a-f]+\*/|\s*//.*|\.reuse"),
    names=re.compile(r"\bU?[RP]\d+\b|\.L_x_\d+"),
    definitions=re.compile(r"(?:^\s*|(?<=\d )|(?<=PT ))(?!BRA|BAR|WARPSYNC)[A-Z][\w.]* U?[RP]\d+(?=,)"),
)
JSON = Language("json")
TEXT = Language("text")

_BY_SUFFIX = {".mlir": MLIR, ".ll": LLVM, ".ptx": PTX, ".s": AMDGCN, ".sass": SASS, ".json": JSON}


def language_of(file: str) -> Language:
    return _BY_SUFFIX.get(PurePath(file).suffix, TEXT)
