"""Hopper's tensor cores: one warpgroup loads the operands, while the others multiply with wgmma."""

import math
from collections.abc import Sequence

from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.matmul.common import MatrixPipeline
from gpucodegen.compiler.pipelines.matmul.problem import Problem, Tile
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.swizzle_or_pad import swizzle_or_pad
from gpucodegen.compiler.transforms.distribute.pipelining.loop_coalescing import coalesce_loops
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import multi_buffer
from gpucodegen.compiler.transforms.distribute.pipelining.software_pipelining import pipeline_products
from gpucodegen.compiler.transforms.distribute.pipelining.warp_specialization import specialize_warps
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_MOST_STAGES = 8
BARRIER_BYTES = 16  # For a stage: one barrier says that it is full, and one that it is empty.
_LONGEST_SIDE = 256  # Of one wgmma, and of one TMA box.
_MOST_ACCUMULATORS = 128


class MatmulWgmma(MatrixPipeline):
    name = "matmul_wgmma"
    units = ("wgmma",)

    distribute = (
        map_to_workgroups,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        pipeline_products,
        specialize_warps,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
    )

    def unsuitable(self, problem: Problem) -> Rejection | None:
        if problem.needs_interleaving:
            return Rejection(f"wgmma needs both {problem.contraction.operand_type} operands to run along k")
        return None

    def loads(self, problem: Problem) -> list[tuple[Load, ...]]:
        return problem.possible_loads

    def shapes(self, problem: Problem) -> Sequence[tuple[int, int]]:
        small = [(128, 128), (64, 128), (128, 64), (64, 64), (128, 32), (64, 32)]
        has_room = problem.has_whole_accesses and not (
            problem.is_widened or problem.instruction.sums_coarsely
        )
        return [(128, 256), (256, 128), (64, 256), *small] if has_room else small

    def warps(self, problem: Problem, m: int, n: int) -> tuple[int, int]:
        return (2, 1) if m >= 128 else (1, 1)

    def step_bytes(self, problem: Problem, m: int, n: int) -> int:
        """Unaligned elements each take a register on their way in."""
        return 128 if problem.has_whole_accesses else 64

    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if rejection := _unsupported(config, problem, tile):
            return rejection

        per_warp = tile.m // tile.warps[0] // 64 * (tile.n // tile.warps[1] // problem.staging_columns(tile))
        slabs = min(tuning.slabs or 2, per_warp) if config.epilogue == "tma" else 1
        if per_warp % slabs:
            return Rejection(f"its slabs must divide the {per_warp} that a warp writes")
        staging_bytes = slabs * problem.staging_bytes(tile) if config.epilogue != "direct" else 0
        stage_bytes = problem.stage_bytes(tile, config) + BARRIER_BYTES
        room = (problem.target.max_shared_bytes - staging_bytes) // stage_bytes
        stages = tuning.stages or max(min(room, _MOST_STAGES), 2)
        if stages < 2:
            return Rejection("it needs at least 2 stages")
        choices = {
            "threads": config.threads + problem.instruction.lanes,
            "persistent": tuning.persistent is not False,
            "stages": stages,
            "slabs": slabs,
            "shared_bytes": aligned(stages * stage_bytes + staging_bytes),
        }
        return config.model_copy(update=choices)


def _unsupported(config: LoweringConfig, problem: Problem, tile: Tile) -> Rejection | None:
    if math.prod(tile.warps) > 2 or tile.m * tile.n > _MOST_ACCUMULATORS * config.threads:
        return Rejection(f"it takes 1 or 2 warpgroups, with up to {_MOST_ACCUMULATORS} results a thread")
    if max(tile.m, tile.n, tile.k) > _LONGEST_SIDE:
        return Rejection(f"no side of its tile may be over {_LONGEST_SIDE}")
    if min(length for _, length in problem.operand_shapes(tile)) * problem.operand_bytes < 32:
        return Rejection("the rows of its operands' tiles must have at least 32 bytes")
    is_k_first = problem.contraction.sides[1].loops[-1] != problem.contraction.k
    if is_k_first and tile.warps[1] > 1 and tile.n // tile.warps[1] < 64:
        return Rejection("warpgroups that sit side by side need 64 columns each")
    return None
