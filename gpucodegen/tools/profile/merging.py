"""The optimiser may take a vector access apart, and the back end then puts it together again."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from gpucodegen.tools.profile.instructions import is_plain_load, widest_aligned
from gpucodegen.tools.profile.recorder import Requests


def merged(recorded: Sequence[Requests], blocks: Mapping[str, Sequence[str]]) -> Iterator[Requests]:
    """Join a block's loads, or its stores, that follow on in every lane from one that is aligned for all."""
    block_of = {line: label for label, lines in blocks.items() for line in lines}

    def place(requests: Requests, shift: int = 0) -> tuple[object, ...]:
        line, start = requests.instruction, requests.offsets.flat[requests.sizes.argmax()]
        return block_of.get(line), is_plain_load(line), requests.memory, start + shift

    plain = {place(each): each for each in recorded if widest_aligned(each.instruction)}
    absorbed = set[int]()
    # A piece that leads is aligned more widely than those that follow it.
    for first in sorted(recorded, key=lambda each: -widest_aligned(each.instruction)):
        if id(first) in absorbed:
            continue
        size, chain = int(first.sizes.max()), [first]
        for shift in range(size, widest_aligned(first.instruction) - size + 1, size):
            other = plain.get(place(first, shift))
            if other is None or id(other) in absorbed or not _follows(first, other, shift):
                break
            chain.append(other)
        count = 1 << len(chain).bit_length() - 1
        absorbed.update(map(id, chain[:count]))
        yield replace(first, sizes=first.sizes * count) if count > 1 else first


def _follows(first: Requests, other: Requests, shift: int) -> bool:
    if not np.array_equal(first.sizes, other.sizes):
        return False
    return bool(((other.offsets - first.offsets == shift) | (first.sizes == 0)).all())
