"""Attention's gradients: a tile of rows stays in the workgroup, and the other side passes by in steps."""

from abc import abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property

from gpucodegen.compiler.analysis.attention import Misfit
from gpucodegen.compiler.analysis.copies import possible_loads
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.rescoring import Rescoring
from gpucodegen.compiler.analysis.visibility import Mask
from gpucodegen.compiler.ir.types import bytes_of
from gpucodegen.compiler.performance.time_model import Demand
from gpucodegen.compiler.pipelines.attention.buffered import BufferedAttention
from gpucodegen.compiler.pipelines.attention.demand import Widths, stepping_demand
from gpucodegen.compiler.pipelines.attention.problem import StepsProblem
from gpucodegen.compiler.pipelines.attention.wgmma import HopperAttention
from gpucodegen.compiler.pipelines.matrix.multi_buffered import MultiBuffered
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.search import MatrixPipeline
from gpucodegen.compiler.pipelines.matrix.warp_specialized import WarpSpecialized
from gpucodegen.compiler.pipelines.sizing import covering
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.distribute.layout.row_sums import defer_row_sums
from gpucodegen.compiler.transforms.distribute.pipelining.softmax_overlap import overlap_softmax
from gpucodegen.compiler.transforms.tile.rescoring import to_rescoring_loop
from gpucodegen.compiler.transforms.tile.tiling import root_to_workgroups
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_WIDEST = 256
_HELD_REGISTERS = 32


class GradientProblem(StepsProblem[Rescoring]):
    operand_names = ("first streamed operand", "other streamed operands")

    @property
    def reason(self) -> str:
        return f"a gradient of attention in {self.work.operand_type}"

    @cached_property
    def possible_loads(self) -> list[tuple[Load, ...]]:
        streams = dict.fromkeys(self.work.streams.values())
        first, *others = (possible_loads(each.part.op, each.side, self.work.read) for each in streams)
        return [first, min(others, key=len, default=first)]

    @cached_property
    def mask(self) -> Mask:
        return Mask(self.work, self.work.sums[0].weights, self.work.sums[0].ignored)

    @property
    def width(self) -> int:
        return max(self.fitted(axis, _WIDEST) for axis in self.work.widths)

    @cached_property
    def stream_count(self) -> int:
        return len(set(self.work.streams.values()))

    @property
    def tiles_of_sums(self) -> int:
        return len(self.work.sums) if self.work.n >= 0 else 0

    @property
    def terms(self) -> int:
        """How many tiles of weights a step multiplies."""
        return sum(len(each.terms) for each in self.work.sums if each.value)

    @property
    def allows_staging(self) -> bool:
        return self.instruction.chains and self.work.n >= 0

    @property
    def can_copy_residents(self) -> bool:
        return all(self.can_copy(each.resident, each.part.axes[-1]) for each in self.work.products)

    def tile_in(self, config: LoweringConfig) -> Tile:
        assert config.warps
        keys, width = config.serial_tiles[0]
        return Tile(config.workgroup_tile[self.work.m], width, keys, config.warps, width)

    def stage_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        return self.stream_count * tile.k * tile.head * self.operand_bytes

    def resident_bytes(self, tile: Tile, config: LoweringConfig) -> int:
        residents = 0 if config.holds_queries else len(self.work.products) * tile.head
        weights = 0 if self.instruction.chains else self.terms * tile.k
        return tile.m * (residents + weights) * self.operand_bytes

    def registers(self, tile: Tile) -> float:
        """Of a thread: its sums, its products, and what it loads for each step's columns."""
        per_row = self.tiles_of_sums * tile.n + (len(self.work.products) + 1) * tile.k
        words = bytes_of(self.work.total_type) // 4 * (1 + self.instruction.holds_operands_twice)
        return tile.m * per_row * words / (tile.warps[0] * self.instruction.lanes)

    def held_registers(self, tile: Tile) -> float:
        held = len(self.work.products) * tile.m * tile.head * self.operand_bytes
        return held / 4 / (tile.warps[0] * self.instruction.lanes)

    def misfit(self, tile: Tile) -> Rejection | None:
        rows = self.instruction.shape[0] * tile.warps[0]
        if tile.m < rows or tile.k < self.least_side:
            return Rejection(f"its tile needs {rows} rows, and steps of {self.least_side}")
        if (
            any(self.work.extents[axis].bounds[1] > tile.head for axis in self.work.widths)
            or tile.n != tile.head
        ):
            return Rejection("its tile must cover a head and the columns, with one size for both")
        return (
            Rejection("its scores and sums do not fit in the registers")
            if self.registers(tile) > 512
            else None
        )


class _GradientPipeline(MatrixPipeline[GradientProblem]):
    name = "vector_distribute"
    takes_attention = True
    problem_type = GradientProblem
    tile_registers: int  # Of a thread's 240 or 255. The rest are for addresses and the elementwise work.

    tile = (root_to_workgroups, to_rescoring_loop)

    @abstractmethod
    def row_choices(self, problem: GradientProblem) -> Iterator[tuple[int, int]]:
        """The rows of a tile and its warps, the best first."""

    def unsuited_to(self, dispatch: Dispatch) -> Rejection | None:
        return None if dispatch.is_rescored else Rejection("it is not attention")

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        return dispatch.root.rank, [2]

    def work_in(self, dispatch: Dispatch) -> Rescoring | Rejection:
        try:
            return Rescoring(dispatch)
        except Misfit as misfit:
            return Rejection(f"one of its ops {misfit.need}")

    def tiles(self, problem: GradientProblem, tuning: Tuning) -> Iterator[list[Tile]]:
        work, width, found = problem.work, problem.width, []
        for rows, warps in self.row_choices(problem):
            tiles = [
                Tile(rows, width, problem.fitted(work.keys, k), (warps, 1), width) for k in (128, 64, 32, 16)
            ]
            found += [each for each in tiles[:-1] if problem.registers(each) <= self.tile_registers] + tiles[
                -1:
            ]

        def tuned(tile: Tile) -> Tile:
            sizes = tuning.workgroup_tile or problem.workgroup_tile(tile.m, tile.n)
            ((k, head),) = tuning.serial_tiles or [(tile.k, tile.head)]
            m, n = sizes[work.m], sizes[work.n] if work.n >= 0 else head
            warps = tuning.warps[0] if tuning.warps else max(tile.warps[0] * min(m, tile.m) // tile.m, 1)
            return Tile(m, n, k, (warps, 1), head)

        yield list(map(tuned, found))

    @staticmethod
    def demand_of(
        problem: GradientProblem, tile: Tile, config: LoweringConfig, size_of: Callable[[Index], int]
    ) -> Demand:
        products, sums = len(problem.work.products), problem.terms
        return stepping_demand(
            problem,
            tile,
            config,
            size_of,
            Widths(products * tile.head, sums * tile.n, problem.stream_count * tile.head),
        )


class BufferedGradient(_GradientPipeline, MultiBuffered[GradientProblem]):
    strategy = "attention_gradient"
    units = BufferedAttention.units
    tile_registers = 152
    async_stages = 2
    register_stages = 1

    distribute = tuple(step for step in BufferedAttention.distribute if step is not defer_row_sums)

    def row_choices(self, problem: GradientProblem) -> Iterator[tuple[int, int]]:
        each = max(problem.instruction.shape[0], 16)
        for warps in (4, 2, 1):
            rows = max(covering(problem.work.extents[problem.work.m], warps * each), each)
            yield rows, rows // each

    def completed(
        self, config: LoweringConfig, problem: GradientProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        held = problem.held_registers(tile)
        has_room = held <= _HELD_REGISTERS and held + problem.registers(tile) <= self.tile_registers
        holds = (
            has_room if tuning.holds_queries is None else tuning.holds_queries
        ) and problem.instruction.chains
        return super().completed(config.model_copy(update={"holds_queries": holds}), problem, tile, tuning)


class HopperGradient(_GradientPipeline, WarpSpecialized[GradientProblem]):
    strategy = "attention_gradient_wgmma"
    is_refinement = True
    loads = ("tma",)
    tile_registers = 168
    channels = 4
    most_stages = 4

    distribute = tuple(
        step for step in HopperAttention.distribute if step not in (defer_row_sums, overlap_softmax)
    )

    def row_choices(self, problem: GradientProblem) -> Iterator[tuple[int, int]]:
        is_long = problem.work.extents[problem.work.m].bounds[1] > 64
        return ((64 * warps, warps) for warps in ((2, 1) if is_long else (1,)))

    def completed(
        self, config: LoweringConfig, problem: GradientProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if not problem.instruction.chains:
            return Rejection(f"wgmma cannot take {problem.work.operand_type} weights from registers")
        if tile.warps[0] > 2 or tile.m != tile.warps[0] * 64:
            return Rejection("it takes 1 or 2 warpgroups, with 64 rows each")
        if problem.steps(tile).bounds[1] <= 1:
            return Rejection("it has one step, so there is nothing to load ahead")
        if tuning.persistent is None and not problem.is_static:  # Finding a tile would take long divisions.
            tuning = tuning.model_copy(update={"persistent": False})
        holds = bool(tuning.holds_queries) or not problem.can_copy_residents
        return super().completed(config.model_copy(update={"holds_queries": holds}), problem, tile, tuning)
