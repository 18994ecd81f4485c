"""AMD's matrix cores: prefetch through registers into LDS, then MFMA on CDNA or WMMA on RDNA."""

from collections.abc import Sequence

from gpucodegen.compiler.pipelines.matmul.common import BufferedMatmul, shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem


class VectorDistribute(BufferedMatmul):
    name = "vector_distribute"
    units = ("mfma", "mfma_cdna3", "mfma_cdna4", "wmma_rdna3")

    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        contraction = problem.work
        if not _has_registers_to_spare(problem) or not all(extent.constant for extent in contraction.extents):
            return shapes_up_to(problem, 128 * 128)
        # The largest tile leaves no registers for masks, conversions or a transposed left operand.
        lengths = (contraction.extents[loop] for loop in (contraction.m, contraction.n, contraction.k))
        is_lean = (
            all(length.content % 256 == 0 for length in lengths)
            and problem.operand_bytes < 4
            and not (problem.is_widened or any(problem.unpacks))
            and contraction.sides[0].loops[-1] == contraction.k
        )
        return shapes_up_to(problem, 256 * (256 if is_lean else 128))

    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]:
        return square_blocks(problem, m, n, 512 if m * n > 128 * 128 else 256)

    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int:
        """At least a row of the banks, and more for a small tile, whose steps are mostly barriers."""
        return (512 if m + n <= 96 else 128) if _has_registers_to_spare(problem) else 64


def _has_registers_to_spare(problem: MatmulProblem) -> bool:
    """Unaligned elements each take one on their way in, and RDNA holds its operands twice."""
    return problem.has_runs and not problem.instruction.holds_operands_twice
