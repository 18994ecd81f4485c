"""What the pipelines for contractions share: which tiles to try."""

import itertools
from abc import abstractmethod
from collections.abc import Iterator, Sequence

from gpucodegen.compiler.analysis.contraction import Contraction, find_products
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.pipelines.matmul.demand import matmul_demand
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.compiler.pipelines.matrix.multi_buffered import MultiBuffered
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.search import MatrixPipeline
from gpucodegen.compiler.transforms.tile.groups import skip_other_groups
from gpucodegen.compiler.transforms.tile.promote import promote_operands
from gpucodegen.compiler.transforms.tile.tiling import fuse_sibling_loops, to_serial_steps, to_workgroups
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_NARROWEST = 16  # Columns of each of several products.
_MOST_UNPACKED = 32
_LONGEST_BLOCK = 256  # Of k, with a scale of its own.


class ContractionPipeline(MatrixPipeline[MatmulProblem]):
    problem_type = MatmulProblem

    def work_in(self, dispatch: Dispatch) -> Contraction | Rejection:
        return next(iter(find_products(dispatch)), None) or Rejection("it is not a contraction")


class MatmulPipeline(ContractionPipeline):
    """Its operands pass through shared memory."""

    demand_of = staticmethod(matmul_demand)
    clusters: tuple[tuple[int, int], ...] = ((1, 1),)  # Worth trying.

    tile = (to_workgroups, to_serial_steps, fuse_sibling_loops, skip_other_groups, promote_operands)

    @abstractmethod
    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        """The rows and columns of the tiles worth trying. Here and below, n counts those of all products."""

    @abstractmethod
    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]: ...

    @abstractmethod
    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int: ...

    def tiles(self, problem: MatmulProblem, tuning: Tuning) -> Iterator[list[Tile]]:
        contraction, count = problem.work, problem.products
        shapes = [(m, n // count) for m, n in self.shapes(problem) if count == 1 or n // count >= _NARROWEST]
        if tuning.workgroup_tile:
            shapes = [(tuning.workgroup_tile[contraction.m], tuning.workgroup_tile[contraction.n])]
        for m, n in shapes:
            longest = self.step_bytes(problem, m, n * count)
            steps = sorted({problem.step(longest >> halvings) for halvings in range(5)}, reverse=True)
            if contraction.unscaled is not None:
                steps = [problem.step(_LONGEST_BLOCK * problem.operand_bytes)]
            if tuning.serial_tiles:
                steps = [tuning.serial_tiles[0][contraction.op.reduced.index(contraction.k)]]
            warps = tuning.warps or self.warps(problem, m, n * count)
            for cluster in [tuning.cluster] if tuning.cluster and len(self.clusters) > 1 else self.clusters:
                yield [Tile(m, n, k, warps, cluster=cluster) for k in steps]


class BufferedMatmul(MatmulPipeline, MultiBuffered[MatmulProblem]):
    def completed(
        self, config: LoweringConfig, problem: MatmulProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if problem.unpacked(tile) > _MOST_UNPACKED * config.threads and not tuning.serial_tiles:
            return Rejection("a thread would have too many weights to unpack in a step")
        config = config.model_copy(update=tuning.given("shared_layout"))
        return super().completed(config, problem, tile, tuning)


def shapes_up_to(problem: MatmulProblem, area: int) -> list[tuple[int, int]]:
    least = max(*problem.instruction.tile, problem.vector_width, 16)
    sides = [side for side in (16, 32, 64, 128, 256) if side >= least]
    return [(m, n) for m, n in itertools.product(sides, sides) if m * n <= area]


def square_blocks(problem: MatmulProblem, m: int, n: int, threads: int) -> tuple[int, int]:
    """Split a tile among warps into blocks as square as can be: each warp then reloads the least."""
    rows, columns = problem.instruction.tile
    down = across = 1
    while down * across * problem.instruction.lanes < min(threads, problem.target.max_threads):
        if m // down > rows and (m // down > n // across or n // across <= columns):
            down *= 2
        elif n // across > columns:
            across *= 2
        else:
            break
    return down, across
