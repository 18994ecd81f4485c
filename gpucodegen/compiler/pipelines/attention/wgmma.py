"""Attention on Hopper: one warpgroup loads by TMA, and one or two do the products and the softmax."""

from collections.abc import Iterator

from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.visibility import Visibility
from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.attention.common import AttentionPipeline
from gpucodegen.compiler.pipelines.attention.problem import Problem, Tile
from gpucodegen.compiler.pipelines.matmul.wgmma import BARRIER_BYTES
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Variable
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.layout.chained_contractions import chain_contractions
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.swizzle_or_pad import swizzle_or_pad
from gpucodegen.compiler.transforms.distribute.pipelining.loop_coalescing import coalesce_loops
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import multi_buffer
from gpucodegen.compiler.transforms.distribute.pipelining.warp_specialization import specialize_warps
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_ROWS = 64  # Of a warpgroup.
_LONGEST_SIDE = 128  # A thread's queries, scores, weights and sums then take 192 registers.
_MOST_STAGES = 4


class HopperAttention(AttentionPipeline):
    strategy = "attention_wgmma"
    is_refinement = True
    units = ("wgmma",)
    loads = ("tma",)

    distribute = (
        map_to_workgroups,
        chain_contractions,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        specialize_warps,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
    )

    def tiles(self, problem: Problem) -> Iterator[Tile]:
        attention = problem.attention
        head, columns = (problem.fitted(axis, _LONGEST_SIDE) for axis in (attention.head, attention.n))
        warps = 2 if attention.extents[attention.m].bounds[1] > _ROWS else 1
        # A mask from memory takes a register for each score.
        reads_a_mask = len(inputs_behind(attention.scores.op, [attention.score])) > 1
        for keys in (64,) if reads_a_mask else (128, 64):
            yield Tile(warps * _ROWS, columns, keys, head, warps)

    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if not problem.instruction.chains:
            return Rejection(f"wgmma cannot take {problem.attention.operand_type} weights from registers")
        if tile.warps > 2 or tile.queries != tile.warps * _ROWS:
            return Rejection(f"it takes 1 or 2 warpgroups, with {_ROWS} queries each")
        if max(tile.columns, tile.keys, tile.head) > _LONGEST_SIDE:
            return Rejection(f"no side of its tile may be over {_LONGEST_SIDE}")
        if _has_one_step(problem, tile):
            return Rejection("its keys fit in one step, so there is nothing to load ahead")
        staging = problem.staging_bytes(tile) if config.epilogue != "direct" else 0
        stage_bytes = problem.stage_bytes(tile) + BARRIER_BYTES
        room = (problem.target.max_shared_bytes - staging) // stage_bytes
        stages = tuning.stages or max(min(room, _MOST_STAGES), 2)
        if stages < 2:
            return Rejection("it needs at least 2 stages")
        choices = {
            "threads": config.threads + problem.instruction.lanes,
            "stages": stages,
            "holds_queries": True,
            "shared_bytes": aligned(stages * stage_bytes + staging),
        }
        return config.model_copy(update=choices)


def _has_one_step(problem: Problem, tile: Tile) -> bool:
    attention = problem.attention
    starts = {}
    for axis, size in enumerate(problem.workgroup_tile(tile)):
        last = ceildiv(attention.extents[axis], size).bounds[1] - 1
        starts[axis] = Variable("tile", (0, last)).index * (size if last else 0)
    return Visibility(attention, starts, tile.queries).steps(tile.keys)[1].bounds[1] <= 1
