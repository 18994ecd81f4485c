"""Flash attention on Hopper: one warpgroup loads by TMA, and one or two do the products and the softmax."""

from collections.abc import Iterator

from gpucodegen.compiler.pipelines.attention.common import AttentionPipeline
from gpucodegen.compiler.pipelines.attention.problem import AttentionProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.warp_specialized import WarpSpecialized
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.layout.chained_contractions import chain_contractions
from gpucodegen.compiler.transforms.distribute.layout.row_sums import defer_row_sums
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.swizzle_or_pad import swizzle_or_pad
from gpucodegen.compiler.transforms.distribute.pipelining.loop_coalescing import coalesce_loops
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import multi_buffer
from gpucodegen.compiler.transforms.distribute.pipelining.softmax_overlap import overlap_softmax
from gpucodegen.compiler.transforms.distribute.pipelining.warp_specialization import specialize_warps
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_ROWS = 64  # Of a warpgroup.
_TILE_REGISTERS = 192  # Of a thread's 240. The rest are for addresses, maxima and the softmax's temporaries.
_FOR_LIMITS = 24  # Those that dynamic sizes, or a mask with two borders, take besides.


class HopperAttention(AttentionPipeline, WarpSpecialized[AttentionProblem]):
    strategy = "attention_wgmma"
    is_refinement = True
    loads = ("tma",)
    channels = 2
    most_stages = 4

    distribute = (
        map_to_workgroups,
        chain_contractions,
        defer_row_sums,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        specialize_warps,
        overlap_softmax,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
    )

    def untuned_tiles(self, problem: AttentionProblem) -> Iterator[list[Tile]]:
        attention = problem.work
        head, columns = (problem.fitted(axis, self.longest_side) for axis in (attention.head, attention.n))
        steps = (64, 32) if problem.reads_a_mask else (128, 64, 32)
        for warps in (2, 1) if attention.extents[attention.m].bounds[1] > _ROWS else (1,):
            yield [Tile(warps * _ROWS, columns, keys, (warps, 1), head) for keys in steps]

    def completed(
        self, config: LoweringConfig, problem: AttentionProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if not problem.instruction.chains:
            return Rejection(f"wgmma cannot take {problem.work.operand_type} weights from registers")
        if tile.warps[0] > 2 or tile.m != tile.warps[0] * _ROWS:
            return Rejection(f"it takes 1 or 2 warpgroups, with {_ROWS} queries each")
        if problem.steps(tile).bounds[1] <= 1:
            return Rejection("its keys fit in one step, so there is nothing to load ahead")
        holds_queries = bool(tuning.holds_queries) or not problem.can_copy_queries
        outcome = self._scheduled(config, problem, tile, tuning, holds_queries)
        is_too_large = (
            isinstance(outcome, LoweringConfig) and outcome.shared_bytes > problem.target.max_shared_bytes
        )
        # Stages that are asked for come before the queries.
        return (
            self._scheduled(config, problem, tile, tuning, True)
            if is_too_large and tuning.stages
            else outcome
        )

    def _scheduled(
        self,
        config: LoweringConfig,
        problem: AttentionProblem,
        tile: Tile,
        tuning: Tuning,
        holds_queries: bool,
    ) -> LoweringConfig | Rejection:
        if _registers(problem, tile, holds_queries) > _TILE_REGISTERS + _FOR_LIMITS * bool(
            tuning.serial_tiles
        ):
            return Rejection("its scores and sums do not fit in the registers")
        if tuning.persistent is None and not problem.is_static:  # Finding a tile would take long divisions.
            tuning = tuning.model_copy(update={"persistent": False})
        overlaps = tuning.overlaps_softmax is not False
        choices = {
            "holds_queries": holds_queries,
            "overlaps_softmax": overlaps,
            "ping_pong": overlaps and tile.warps[0] == 2 and tuning.ping_pong is not False,
        }
        return super().completed(config.model_copy(update=choices), problem, tile, tuning)


def _registers(problem: AttentionProblem, tile: Tile, holds_queries: bool) -> int:
    """The sums, the scores and a mask from memory take one each. The weights and the queries go in pairs."""
    is_plain = problem.is_static and problem.mask.limit_count < 2
    tiles = (
        tile.n // 2 + tile.k // 2 * (1 + problem.reads_a_mask) + tile.k // 4 + holds_queries * tile.head // 4
    )
    return tiles + (0 if is_plain else _FOR_LIMITS)
