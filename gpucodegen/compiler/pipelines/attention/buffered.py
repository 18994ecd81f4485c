"""Attention in which every warp both loads keys and values, a few steps ahead, and multiplies."""

from collections.abc import Iterator

from gpucodegen.compiler.pipelines.attention.common import AttentionPipeline
from gpucodegen.compiler.pipelines.attention.problem import Problem, Tile
from gpucodegen.compiler.pipelines.sizing import covering, power_of_two_above
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.layout.chained_contractions import chain_contractions
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.memory.swizzle_or_pad import swizzle_or_pad
from gpucodegen.compiler.transforms.distribute.pipelining.loop_coalescing import coalesce_loops
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import multi_buffer
from gpucodegen.compiler.transforms.distribute.pipelining.software_pipelining import (
    pipeline_loads,
)
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_WARPS = 4
_QUERY_REGISTERS = 32  # That a thread can spare.
_LONGEST_ROW_BYTES = 512  # Of keys or values that are taken whole.


class BufferedAttention(AttentionPipeline):
    strategy = "attention"
    units = ("mma_sync", "mfma", "mfma_cdna3", "wmma_rdna3", "fma")
    loads = ("async", "registers")

    distribute = (
        map_to_workgroups,
        chain_contractions,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        pipeline_loads,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
        insert_barriers,
    )

    def tiles(self, problem: Problem) -> Iterator[Tile]:
        """Then smaller ones, for a workgroup with less shared memory."""
        attention, least_rows = problem.attention, max(problem.instruction.shape[0], 16)
        best = _best_tile(problem)
        for keys, rest in ((1, 1), (2, 1), (4, 1), (4, 2), (4, 4), (4, 8)):
            queries = max(covering(attention.extents[attention.m], best.queries // rest), least_rows)
            yield Tile(
                queries,
                problem.fitted(attention.n, best.columns // rest),
                problem.fitted(attention.keys, best.keys // keys),
                problem.fitted(attention.head, best.head // rest),
                min(best.warps, queries // least_rows),
            )

    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        can_hold = problem.instruction.chains and problem.covers_the_head(tile)
        registers = tile.queries * tile.head * problem.operand_bytes // 4 // config.threads
        holds_queries = can_hold and (
            registers <= _QUERY_REGISTERS if tuning.holds_queries is None else tuning.holds_queries
        )
        is_async = "async" in config.loads
        stages = (tuning.stages or (2 if is_async else 1)) if problem.covers_the_head(tile) else 1
        if is_async and stages < 2:
            return Rejection("async loads need at least 2 stages")
        operands = stages * problem.stage_bytes(tile) + problem.other_bytes(tile, holds_queries)
        # Epilogue staging reuses the operands' room.
        staging = problem.staging_bytes(tile) if config.epilogue == "staged" else 0
        choices = {"stages": stages, "holds_queries": holds_queries, "shared_bytes": max(operands, staging)}
        return config.model_copy(update=choices)


def _best_tile(problem: Problem) -> Tile:
    """The largest that fits in the registers. A warp with more rows reads less of the keys for each."""
    attention, instruction = problem.attention, problem.instruction
    head, columns = (attention.extents[axis].bounds[1] for axis in (attention.head, attention.n))
    is_copied = all(loads[0] != "registers" for loads in problem.possible_loads)
    longest = max(head, columns) * problem.operand_bytes
    if instruction.chains and is_copied and longest <= _LONGEST_ROW_BYTES:
        rows = 32 if longest <= _LONGEST_ROW_BYTES // 2 else 16
        keys = 64 if longest <= _LONGEST_ROW_BYTES // 4 else 32
        return Tile(_WARPS * rows, power_of_two_above(columns), keys, power_of_two_above(head), _WARPS)
    side = _LONGEST_ROW_BYTES // 2 // problem.operand_bytes
    head_step = side if attention.extents[attention.head].constant else side // 2
    # With registers so scarce, more warps share shorter steps.
    warps, keys = (2 * _WARPS, 16) if instruction.holds_operands_twice else (_WARPS, 32)
    return Tile(warps * 16, side, keys, head_step, warps)
