"""Estimates how many instructions of kernel.ll the warps run, from how often they reach the traced ones."""

import re
from collections.abc import Mapping, Sequence

from gpucodegen.tools.profile.loops import loops_in

# They only rename or regroup registers.
_FREE = re.compile(r"= (?:phi|bitcast|extract\w+|insert\w+|shufflevector|freeze|addrspacecast) ")
_ON_VECTORS = re.compile(r"= (?!load|call|tail)\w+ [\w ]*<(\d+) x ")


def instructions_issued(blocks: Mapping[str, Sequence[str]], reached: Mapping[str, int], warps: int) -> int:
    """Every warp takes every block, and a loop's as often as the most frequent of its lines in `reached`."""
    trips = dict.fromkeys(blocks, warps)
    loops = sorted(loops_in(blocks), key=len, reverse=True)
    for loop in loops:
        own = loop.difference(*(inner for inner in loops if inner < loop))
        most = max((reached.get(line, 0) for label in own for line in blocks[label]), default=0)
        trips |= {label: max(trips[label], most) for label in loop}
    return sum(trips[label] * sum(map(_weight, lines)) for label, lines in blocks.items())


def _weight(line: str) -> int:
    vector = _ON_VECTORS.search(line)
    return 0 if _FREE.search(line) else int(vector[1]) if vector else 1
