"""Contractions of any type without matrix units: staged operands, and a block of results in each thread."""

from collections.abc import Sequence

from gpucodegen.compiler.ir.types import bits_of, bytes_of
from gpucodegen.compiler.pipelines.matmul.common import BufferedMatmul, shapes_up_to, square_blocks
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.formats.lowering import Rejection

_NARROWEST = 4  # With fewer rows or columns, too little is shared to pay for staging.


class MatmulSimt(BufferedMatmul):
    name = "matmul_simt"
    units = ("fma",)

    def unsuitable(self, problem: MatmulProblem) -> Rejection | None:
        contraction = problem.work
        if bits_of(contraction.operand_type) not in (8, 16, 32, 64):
            return Rejection(f"{contraction.operand_type} is not a whole number of bytes")
        if any(contraction.extents[loop].bounds[1] < _NARROWEST for loop in (contraction.m, contraction.n)):
            return Rejection(f"it has under {_NARROWEST} rows or columns")
        return None

    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        """Operands that are loaded through registers leave half as many for results, and so does f64."""
        results = 128 * (128 if all(loads[0] == "async" for loads in self.usable_loads(problem)) else 64)
        return shapes_up_to(problem, results * 4 // max(bytes_of(problem.work.total_type), 4))

    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]:
        return square_blocks(problem, m, n, 256 if m * n >= 64 * 128 else 128)

    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int:
        return 16 * problem.operand_bytes
