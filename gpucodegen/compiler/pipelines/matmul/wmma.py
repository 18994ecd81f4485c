"""Matrix units whose fragments have no documented layout: WMMA, and Vulkan's cooperative matrices."""

from collections.abc import Sequence

from gpucodegen.compiler.layouts.shared import aligned, padded
from gpucodegen.compiler.pipelines.matmul.buffered import BufferedPipeline
from gpucodegen.compiler.pipelines.matmul.common import shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import Problem, Tile
from gpucodegen.compiler.transforms.distribute.epilogue_staging import stage_epilogue
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.matrix.wmma import sum_into_shared_memory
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

_TOTAL_BYTES = 4


class MatmulWmma(BufferedPipeline):
    name = "matmul_wmma"
    units = ("wmma",)

    distribute = (
        map_to_workgroups,
        sum_into_shared_memory,
        coalesce_loops,
        multi_buffer,
        swizzle_or_pad,
        pipeline_loads,
        assign_layouts,
        stage_epilogue,
        distribute_vectors,
        insert_barriers,
    )

    def shapes(self, problem: Problem) -> Sequence[tuple[int, int]]:
        return shapes_up_to(problem, 128 * 64)

    def warps(self, problem: Problem, m: int, n: int) -> tuple[int, int]:
        return square_blocks(problem, m, n, 128)

    def step_bytes(self, problem: Problem, m: int, n: int) -> int:
        return 64

    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        """Its loads take a stride, and know of no swizzle."""
        outcome = super().completed(
            config, problem, tile, tuning.model_copy(update={"shared_layout": "padded"})
        )
        if isinstance(outcome, Rejection):
            return outcome
        rows, columns = padded([tile.m, tile.n], _TOTAL_BYTES, config.instruction)
        shared_bytes = outcome.shared_bytes + aligned(rows * columns * _TOTAL_BYTES)
        return outcome.model_copy(update={"shared_bytes": shared_bytes})
