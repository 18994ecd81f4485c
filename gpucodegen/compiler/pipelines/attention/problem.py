"""Flash attention on a chip, and what a tile of it needs."""

from abc import abstractmethod
from functools import cached_property
from typing import TypeVar

from gpucodegen.compiler.analysis.attention import Attention, Factor
from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.copies import possible_loads
from gpucodegen.compiler.analysis.rescoring import Rescoring
from gpucodegen.compiler.analysis.visibility import Mask, Visibility
from gpucodegen.compiler.pipelines.matrix.problem import Problem, Tile
from gpucodegen.compiler.pipelines.sizing import covering
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Index, Variable
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection, Reordering

Stepped = TypeVar("Stepped", bound=Attention | Rescoring)


class StepsProblem(Problem[Stepped]):
    """A tile of rows goes through steps of keys, and skips those that a mask hides."""

    @property
    @abstractmethod
    def mask(self) -> Mask: ...

    @property
    def least_side(self) -> int:
        return max(*self.instruction.shape[1:], 16, 2 * self.vector_width)

    def fitted(self, axis: int, most: int) -> int:
        """The side of a tile along it."""
        return max(covering(self.work.extents[axis], most), self.least_side)

    def serial_tile(self, tile: Tile) -> tuple[int, ...]:
        return tile.k, tile.head

    @property
    def is_static(self) -> bool:
        return all(extent.constant is not None for extent in self.work.extents.values())

    def steps(self, tile: Tile, query_tile: Index | None = None) -> Index:
        """Of keys that a tile takes. Along any axis that is not given, it may be anywhere."""
        starts = {}
        for axis, size in enumerate(self.workgroup_tile(tile.m, tile.n)):
            last = ceildiv(self.work.extents[axis], size).bounds[1] - 1
            starts[axis] = Variable("tile", (0, last)).index * (size if last else 0)
        if query_tile is not None:
            starts[self.work.m] = query_tile * tile.m
        return Visibility(self.mask, starts, tile.m).steps(tile.k)[1]

    def reordering(self, tile: Tile) -> Reordering:
        last = ceildiv(self.work.extents[self.work.m], tile.m).bounds[1] - 1
        first_steps, last_steps = (self.steps(tile, Index.of(each)).bounds[1] for each in (0, last))
        return "longest_first" if last_steps > first_steps else "none"

    def can_copy(self, factor: Factor, head: int) -> bool:
        """By TMA, with a row for each of the tile's."""
        is_in_rows = factor.axes[-2:] == (self.work.m, head)
        return is_in_rows and "tma" in possible_loads(factor.part.op, factor.side, self.work.read)


class AttentionProblem(StepsProblem[Attention]):
    operand_names = ("keys", "values")

    @property
    def reason(self) -> str:
        return f"attention in {self.work.operand_type}"

    @cached_property
    def possible_loads(self) -> list[tuple[Load, ...]]:
        work = self.work
        return [possible_loads(each.part.op, each.side, work.read) for each in (work.key, work.value)]

    @property
    def allows_staging(self) -> bool:
        return self.instruction.chains

    def tile_in(self, config: LoweringConfig) -> Tile:
        assert config.warps
        (keys, head), sizes = config.serial_tiles[0], config.workgroup_tile
        return Tile(sizes[self.work.m], sizes[self.work.n], keys, config.warps, head)

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.work, self.work.scores)

    @cached_property
    def reads_a_mask(self) -> bool:
        return len(inputs_behind(self.work.scores.op, [self.mask.shown_score])) > 1

    @cached_property
    def can_copy_queries(self) -> bool:
        return self.can_copy(self.work.query, self.work.head)

    def loads_ahead(self, tile: Tile) -> bool:
        """Only if one step covers the head."""
        return self.work.extents[self.work.head].bounds[1] <= tile.head

    def stage_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        return tile.k * (tile.head + tile.n) * self.operand_bytes

    def resident_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        """The queries and the weights, where they are not in registers."""
        columns = (0 if config.holds_queries else tile.head) + (0 if self.instruction.chains else tile.k)
        return tile.m * columns * self.operand_bytes

    def misfit(self, tile: Tile) -> Rejection | None:
        rows = self.instruction.shape[0] * tile.warps[0]
        if tile.m < rows or min(tile.n, tile.k, tile.head) < self.least_side:
            return Rejection(f"its tile needs {rows} queries, and {self.least_side} along every other side")
        if tile.m * (tile.n + tile.k) > 256 * tile.warps[0] * self.instruction.lanes:
            return Rejection("its scores and sums do not fit in the registers")
        return None
