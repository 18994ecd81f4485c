"""Matrix units whose fragments have no documented layout: WMMA, and Vulkan's cooperative matrices."""

from collections.abc import Sequence

from gpucodegen.compiler.layouts.shared import aligned, padded
from gpucodegen.compiler.pipelines.matmul.buffered import BufferedPipeline
from gpucodegen.compiler.pipelines.matmul.common import shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import Problem, Tile
from gpucodegen.compiler.transforms.distribute.engine import distribute_vectors
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.matrix.wmma import sum_into_shared_memory
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.pipelining.software_pipelining import load_ahead
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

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
