"""Attention in which every warp both loads keys and values, a few steps ahead, and multiplies."""

from collections.abc import Iterator

from gpucodegen.model.lowering import LoweringConfig, Rejection
from gpucodegen.model.tuning import Tuning
from gpucodegen.pipelines.attention_pipeline import AttentionPipeline
from gpucodegen.pipelines.attention_problem import Problem, Tile
from gpucodegen.pipelines.sizing import covering
from gpucodegen.transforms.distribute.barriers import insert_barriers
from gpucodegen.transforms.distribute.chain import chain_contractions
from gpucodegen.transforms.distribute.engine import distribute_vectors
from gpucodegen.transforms.distribute.mapping import map_to_workgroups
from gpucodegen.transforms.distribute.multibuffer import load_keys_ahead

_WARPS = 4
_QUERY_REGISTERS = 32  # That a thread can spare.
_UNKNOWN_HEAD_STEP = 64


class BufferedAttention(AttentionPipeline):
    strategy = "attention"
    units = ("mma_sync", "mfma", "mfma_cdna3", "wmma_rdna3", "fma")
    loads = ("async", "registers")

    distribute = (map_to_workgroups, chain_contractions, load_keys_ahead, distribute_vectors, insert_barriers)

    def tiles(self, problem: Problem) -> Iterator[Tile]:
        attention, instruction = problem.attention, problem.instruction
        has_room = instruction.chains and all(loads[0] != "registers" for loads in problem.possible_loads)
        widest = (512 if has_room else 256) // problem.operand_bytes
        for halvings in range(6):
            side = widest >> max(halvings - 2, 0)
            head = problem.fitted(
                attention.head, side if attention.extents[attention.head].constant else _UNKNOWN_HEAD_STEP
            )
            columns = problem.fitted(
                attention.n, min(side, 256 if attention.extents[attention.n].constant else 128)
            )
            is_narrow = max(head, columns) * problem.operand_bytes <= 256
            keys = problem.fitted(attention.keys, (64 if has_room and is_narrow else 32) >> min(halvings, 2))
            # A warp with more rows reads the keys and the values less often for each.
            rows = max(32 if has_room and is_narrow else 16, instruction.shape[0])
            queries = max(
                covering(attention.extents[attention.m], _WARPS * rows >> halvings // 3),
                16,
                instruction.shape[0],
            )
            yield Tile(queries, columns, keys, head, min(_WARPS, queries // max(16, instruction.shape[0])))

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
        slabs = (
            problem.slab_bytes(tile) if config.epilogue == "staged" else 0
        )  # They reuse the operands' room.
        choices = {"stages": stages, "holds_queries": holds_queries, "shared_bytes": max(operands, slabs)}
        return config.model_copy(update=choices)
