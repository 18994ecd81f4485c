"""NVIDIA's tensor cores from Ampere on: multi-buffered cp.async, then ldmatrix and mma.sync."""

from collections.abc import Sequence

from gpucodegen.compiler.pipelines.matmul.common import BufferedMatmul, shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem


class MatmulMmaSync(BufferedMatmul):
    name = "matmul_mma_sync"
    units = ("mma_sync", "mma_sync_fp8")

    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        return shapes_up_to(problem, 256 * self._accumulators(problem))

    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]:
        """At least four, unless that would leave each too little to share its operands between."""
        return square_blocks(problem, m, n, max(m * n // self._accumulators(problem), min(128, m * n // 8)))

    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int:
        """A small tile takes longer steps, to keep as many bytes in flight. Three stages must fit."""
        if not problem.has_runs:
            return 64
        # Each product of a coarse sum needs registers of its own, and a long step has too many at once.
        wanted = 256 if min(m, n) <= 32 else 64 if problem.instruction.sums_coarsely else 128
        return wanted if 3 * (m + n) * wanted <= problem.target.max_shared_bytes else wanted // 2

    def _accumulators(self, problem: MatmulProblem) -> int:
        """For a thread. Operands that pass through registers need half of the room, as do coarse sums."""
        is_copied = all(loads[0] == "async" for loads in self.usable_loads(problem))
        if problem.work.unscaled is not None and problem.instruction.sums_coarsely:
            return 32  # Its step is a whole block.
        return 128 if is_copied and not problem.has_step_sums else 64
