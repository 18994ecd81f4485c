"""Multi-buffering: every warp both loads operands and multiplies them, a few steps apart."""

from collections.abc import Sequence

from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.search import MatrixPipeline, P
from gpucodegen.compiler.pipelines.pipeline import TargetRewrite
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.memory.swizzle_or_pad import swizzle_or_pad
from gpucodegen.compiler.transforms.distribute.pipelining.loop_coalescing import coalesce_loops
from gpucodegen.compiler.transforms.distribute.pipelining.multi_buffering import multi_buffer
from gpucodegen.compiler.transforms.distribute.pipelining.software_pipelining import pipeline_loads
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning


class MultiBuffered(MatrixPipeline[P]):
    loads = ("async", "registers")
    async_stages = 4
    register_stages = 2  # Registers hold one step, so more would not load any further ahead.

    distribute: Sequence[TargetRewrite] = (
        map_to_workgroups,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        pipeline_loads,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
        insert_barriers,
    )

    def completed(
        self, config: LoweringConfig, problem: P, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        stage_bytes, limit = problem.stage_bytes(tile, config), problem.target.max_shared_bytes
        if "async" in config.loads:
            stages = max(min(self.async_stages, limit // stage_bytes), 2)
        else:  # Leave room for a second workgroup, which hides the loads better than a second stage.
            stages = max(min(self.register_stages, limit // 2 // stage_bytes), 1)
        stages = (tuning.stages or stages) if problem.loads_ahead(tile) else 1
        if "async" in config.loads and stages < 2:
            return Rejection("async loads need at least 2 stages")
        operands = stages * stage_bytes + problem.resident_bytes(tile, config)
        shared_bytes = max(operands, problem.staging_bytes(tile, config))  # Staging reuses their room.
        return config.model_copy(update={"stages": stages, "shared_bytes": shared_bytes})
