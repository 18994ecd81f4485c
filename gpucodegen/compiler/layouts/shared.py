"""Layouts in shared memory, which put the rows that a warp reads together into different banks.

The 32 banks span 128 bytes, or eight chunks of 16. In a plain tile with such rows, a column of chunks is all
in the same banks, and is read one chunk at a time. These are the places of each row's chunks in the banks:

    plain                    shared-memory padding       swizzled: chunk xor row
    0 1 2 3 4 5 6 7          0 1 2 3 4 5 6 7             0 1 2 3 4 5 6 7
    0 1 2 3 4 5 6 7          . 0 1 2 3 4 5 6             1 0 3 2 5 4 7 6
    0 1 2 3 4 5 6 7          7 . 0 1 2 3 4 5             2 3 0 1 6 7 4 5
    0 1 2 3 4 5 6 7          6 7 . 0 1 2 3 4             3 2 1 0 7 6 5 4

Padding costs room, and a swizzle arithmetic. transforms/distribute/memory/swizzle_or_pad.py applies them.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS
from gpucodegen.compiler.symbolic.division import divide, floordiv, mod
from gpucodegen.compiler.symbolic.index import Index, total
from gpucodegen.compiler.symbolic.memo import remembered
from gpucodegen.compiler.symbolic.shapes import Point, linearize

ACCESS_BYTES = 16  # The widest load or store of one thread.
BANK_ROW_BYTES = 128  # Across all the banks once.
STAGING_ROWS = 16  # Of the block of results that a warp takes through shared memory at a time.
MOST_PLANES = 4  # Among which a padded transpose deals out its runs.


def aligned(size: int, alignment: int = ACCESS_BYTES) -> int:
    return -(-size // alignment) * alignment


def padded(shape: Sequence[int], element_bytes: int, instruction: str | None) -> list[int]:
    """Each row is longer by the least that keeps it aligned for the instruction."""
    extra = INSTRUCTIONS[instruction].row_alignment if instruction else ACCESS_BYTES
    return [*shape[:-1], shape[-1] + extra // element_bytes]


def most_room(size: int, element_bytes: int) -> int:
    """What a transposed tile of `size` elements may take once it is padded, in elements."""
    return size + size // 4 + 2 * MOST_PLANES * BANK_ROW_BYTES // element_bytes


def panel_columns(columns: int, element_bytes: int) -> int:
    """The widest power of two that divides a row, up to a row of the banks."""
    return min(columns & -columns, BANK_ROW_BYTES // element_bytes)


@dataclass(frozen=True)
class Swizzled:
    """Tiles cut into panels of columns, where each row has its 16-byte chunks in an order of its own.

    It takes no extra room, and it is the layout that TMA writes and wgmma reads.
    """

    shape: Sequence[int]  # The tile's rows and columns come last.
    element_bytes: int

    @property
    def panel(self) -> int:
        return panel_columns(self.shape[-1], self.element_bytes)

    @property
    def panel_bytes(self) -> int:
        return self.panel * self.element_bytes

    @property
    def alignment(self) -> int:
        """The pattern repeats after eight rows, and the hardware takes it from the address."""
        return 8 * self.panel_bytes

    def address(self, point: Point) -> Index:
        *tile, row, column = point
        *tiles, rows, columns = self.shape
        panel, column = divide(column, Index.of(self.panel))
        chunk_size = ACCESS_BYTES // self.element_bytes
        chunk, within = divide(column, Index.of(chunk_size))
        key = floordiv(row, BANK_ROW_BYTES // self.panel_bytes)
        column = _exclusive_or(chunk, key, self.panel // chunk_size) * chunk_size + within
        shape = [*tiles, columns // self.panel, rows, self.panel]
        return linearize([*tile, panel, row, column], list(map(Index.of, shape)))


@remembered
def _exclusive_or(first: Index, second: Index, limit: int) -> Index:
    """Of the bits under `limit`. Each is a sum modulo 2, which the algebra can fold and hoist."""
    weights = (1 << bit for bit in range(limit.bit_length() - 1))
    return total(mod(floordiv(first, weight) + floordiv(second, weight), 2) * weight for weight in weights)
