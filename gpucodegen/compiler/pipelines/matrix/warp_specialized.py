"""Warp specialisation on Hopper: one warpgroup loads the operands, while the others multiply with wgmma."""

from collections.abc import Sequence

from gpucodegen.compiler.layouts.shared import aligned
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.search import MatrixPipeline, P
from gpucodegen.compiler.pipelines.pipeline import TargetRewrite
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

_BARRIER_BYTES = 16  # For a stage: one barrier says that it is full, and one that it is empty.


class WarpSpecialized(MatrixPipeline[P]):
    units = ("wgmma",)
    loads: tuple[Load, ...] = ("tma", "async", "registers")
    channels = 1  # That each step's operands come through.
    most_stages = 8
    longest_side = 256  # Of one wgmma, and of one TMA box.

    distribute: Sequence[TargetRewrite] = (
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

    def completed(
        self, config: LoweringConfig, problem: P, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if max(tile.m, tile.n, tile.k, tile.head) > self.longest_side:
            return Rejection(f"no side of its tile may be over {self.longest_side}")
        blocks = tile.m // tile.warps[0] // 64 * (tile.n // tile.warps[1] // problem.staging_columns(tile))
        slabs = (tuning.slabs or (1 if blocks % 2 else 2)) if config.epilogue == "tma" else 1
        if blocks % min(slabs, blocks):
            return Rejection(f"its slabs must divide the {blocks} that a warp writes")
        choices = {"persistent": tuning.persistent is not False, "slabs": min(slabs, blocks)}
        config = config.model_copy(update=choices)
        fixed_bytes = problem.staging_bytes(tile, config)
        if resident_bytes := problem.resident_bytes(tile, config):
            fixed_bytes += resident_bytes + _BARRIER_BYTES
        stage_bytes = problem.stage_bytes(tile, config) + _BARRIER_BYTES * self.channels
        room = (problem.target.max_shared_bytes - fixed_bytes) // stage_bytes
        stages = tuning.stages or max(min(room, self.most_stages), 2)
        if stages < 2:
            return Rejection("it needs at least 2 stages")
        choices = {
            "threads": config.threads + problem.instruction.lanes,
            "stages": stages,
            "shared_bytes": aligned(stages * stage_bytes + fixed_bytes),
        }
        return config.model_copy(update=choices)
