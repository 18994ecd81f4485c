"""Attention on a chip, and what a tile of it needs."""

import math
from dataclasses import dataclass
from functools import cached_property

from gpucodegen.compiler.analysis.attention import Attention
from gpucodegen.compiler.analysis.copies import fits_a_tensor_map, has_aligned_rows, possible_loads
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.layouts.instructions import MatrixInstruction
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES, STAGING_ROWS, panel_columns
from gpucodegen.compiler.pipelines.sizing import covering, is_power_of_two
from gpucodegen.formats.lowering import Epilogue, Load, Rejection
from gpucodegen.formats.target import Target


@dataclass(frozen=True)
class Tile:
    queries: int
    columns: int  # Of the values.
    keys: int
    head: int
    warps: int


@dataclass(frozen=True)
class Problem:
    attention: Attention
    instruction: MatrixInstruction
    target: Target

    @property
    def operand_bytes(self) -> int:
        return bytes_of(self.attention.operand_type)

    @cached_property
    def possible_loads(self) -> list[tuple[Load, ...]]:
        """Of the keys and of the values."""
        attention = self.attention
        return [
            possible_loads(each.part.op, each.side, attention.read)
            for each in (attention.key, attention.value)
        ]

    @property
    def least_side(self) -> int:
        return max(
            self.instruction.shape[1], self.instruction.shape[2], 16, 2 * ACCESS_BYTES // self.operand_bytes
        )

    def fitted(self, axis: int, most: int) -> int:
        """The side of a tile along it."""
        return max(covering(self.attention.extents[axis], most), self.least_side)

    def workgroup_tile(self, tile: Tile) -> tuple[int, ...]:
        sizes = {self.attention.m: tile.queries, self.attention.n: tile.columns}
        return tuple(sizes.get(axis, 1) for axis in range(self.attention.keys))

    def covers_the_head(self, tile: Tile) -> bool:
        return self.attention.extents[self.attention.head].bounds[1] <= tile.head

    def stage_bytes(self, tile: Tile) -> int:
        return tile.keys * (tile.head + tile.columns) * self.operand_bytes

    def other_bytes(self, tile: Tile, holds_queries: bool) -> int:
        """The queries and the weights, where they are in shared memory."""
        columns = (0 if holds_queries else tile.head) + (0 if self.instruction.chains else tile.keys)
        return tile.queries * columns * self.operand_bytes

    def epilogues(self, tile: Tile) -> tuple[Epilogue, ...]:
        """The best first."""
        attention, (result, *others) = self.attention, self.attention.root.outputs
        can_stage = (
            self.instruction.chains
            and not others
            and has_aligned_rows(result, attention.n, attention.read)
            and self._staging_row_bytes(tile) >= 2 * ACCESS_BYTES
        )
        if not can_stage:
            return ("direct",)
        is_mapped = fits_a_tensor_map(result, attention.read)
        return tuple(each for each in self.instruction.epilogues if each != "tma" or is_mapped)

    def staging_bytes(self, tile: Tile) -> int:
        warps = tile.warps * self.instruction.lanes // self.target.warp_size
        return warps * STAGING_ROWS * self._staging_row_bytes(tile)

    def misfit(self, tile: Tile) -> Rejection | None:
        sides, rows = (tile.columns, tile.keys, tile.head), self.instruction.shape[0] * tile.warps
        if not all(map(is_power_of_two, (tile.queries, tile.warps, *sides))):
            return Rejection("its tile's sizes and its warps must be powers of two")
        if tile.queries < rows or min(sides) < self.least_side:
            return Rejection(f"its tile needs {rows} queries, and {self.least_side} along every other side")
        if math.prod((tile.queries, tile.columns + tile.keys)) > 256 * tile.warps * self.instruction.lanes:
            return Rejection("its scores and sums do not fit in the registers")
        return None

    def _staging_row_bytes(self, tile: Tile) -> int:
        size = bytes_of(self.attention.root.outputs[0].value.type)
        return panel_columns(tile.columns, size) * size
