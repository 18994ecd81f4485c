"""The swizzles that the copy engine and wgmma share."""

from gpucodegen.emulator.batch import Array

CHUNK = 16


def swizzled(offsets: Array, width: int) -> Array:
    """Chunks trade places within `width` bytes, by the number of their 128-byte line of shared memory.

    With a width of 128, chunk c of line n lies at c ^ (n % 8), so a column of chunks spreads over all banks:

    line 0:  0 1 2 3 4 5 6 7
    line 1:  1 0 3 2 5 4 7 6
    line 2:  2 3 0 1 6 7 4 5
    """
    return offsets ^ offsets >> 3 & width - CHUNK if width else offsets
