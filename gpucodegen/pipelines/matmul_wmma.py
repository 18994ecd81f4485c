"""Matrix units whose fragments have no documented layout: WMMA, and Vulkan's cooperative matrices."""

from collections.abc import Sequence

from gpucodegen.layouts.shared import aligned, padded
from gpucodegen.model.lowering import LoweringConfig, Rejection
from gpucodegen.model.tuning import Tuning
from gpucodegen.pipelines.buffered import BufferedPipeline
from gpucodegen.pipelines.matrix_pipeline import shapes_up_to, square_blocks
from gpucodegen.pipelines.matrix_problem import Problem, Tile
from gpucodegen.transforms.distribute.barriers import insert_barriers
from gpucodegen.transforms.distribute.engine import distribute_vectors
from gpucodegen.transforms.distribute.fragments import sum_into_shared_memory
from gpucodegen.transforms.distribute.mapping import map_to_workgroups
from gpucodegen.transforms.distribute.multibuffer import load_ahead

_TOTAL_BYTES = 4


class MatmulWmma(BufferedPipeline):
    name = "matmul_wmma"
    units = ("wmma",)

    distribute = (map_to_workgroups, sum_into_shared_memory, load_ahead, distribute_vectors, insert_barriers)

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
