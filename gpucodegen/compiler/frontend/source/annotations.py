"""Hiding a source's own `loc(...)` annotations from the parser.

The parser records where in the text an op stands only if the op has no location of its own.
"""

import re

_TOKEN = re.compile(r'"(?:[^"\\\n]++|\\.)*+"|//.*|(?<![\w@%#^!$.-])loc\s*\(|[()]')
_BEFORE_AN_ATTRIBUTE = tuple("=[,(<")


def without_locations(text: str) -> str:
    """Blanks take their place, so every line and column stays where it was."""
    pieces, copied, depth = [], 0, 0
    for token in _TOKEN.finditer(text) if "loc(" in text else ():
        if depth:
            depth += (token[0][-1] == "(" and token[0][0] != "/") - (token[0] == ")")
            if not depth:
                pieces.append(re.sub(".", " ", text[copied : token.end()]))
                copied = token.end()
        elif token[0].startswith("loc"):
            pieces.append(text[copied : token.start()])
            copied = token.start()
            depth = int(not pieces[-1].rstrip().endswith(_BEFORE_AN_ATTRIBUTE))
    return "".join([*pieces, text[copied:]])
