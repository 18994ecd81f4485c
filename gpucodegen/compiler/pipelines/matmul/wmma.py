"""Matrix units whose fragments have no documented layout: WMMA, and Vulkan's cooperative matrices."""

from collections.abc import Sequence

from gpucodegen.compiler.layouts.shared import aligned, padded
from gpucodegen.compiler.pipelines.matmul.common import BufferedMatmul, shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.matrix.wmma import sum_into_shared_memory
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_TOTAL_BYTES = 4


class MatmulWmma(BufferedMatmul):
    name = "matmul_wmma"
    units = ("wmma",)

    distribute = (map_to_workgroups, sum_into_shared_memory, *BufferedMatmul.distribute[1:])

    def unsuitable(self, problem: MatmulProblem) -> Rejection | None:
        if problem.work.unscaled is not None:
            return Rejection("it has scales for each block of k")
        return Rejection("it has several products") if problem.products > 1 else None

    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        return shapes_up_to(problem, 128 * 64)

    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]:
        return square_blocks(problem, m, n, 128)

    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int:
        return 64

    def completed(
        self, config: LoweringConfig, problem: MatmulProblem, tile: Tile, tuning: Tuning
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
