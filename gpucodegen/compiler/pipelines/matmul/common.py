"""What the pipelines for contractions share: trying tiles from the cheapest on, until one fits."""

import itertools
import math
from abc import abstractmethod
from collections.abc import Iterator, Sequence

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.pipelines.matmul.problem import Problem, Tile, problem_for
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import is_power_of_two
from gpucodegen.compiler.transforms.tile.promote import promote_operands
from gpucodegen.compiler.transforms.tile.tiling import to_serial_steps, to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


class MatrixPipeline(Pipeline):
    units: tuple[str, ...]

    tile = (to_workgroups, to_serial_steps, promote_operands)
    vectorize = (to_vectors,)

    @abstractmethod
    def shapes(self, problem: Problem) -> Sequence[tuple[int, int]]:
        """The rows and columns of the tiles worth trying."""

    @abstractmethod
    def warps(self, problem: Problem, m: int, n: int) -> tuple[int, int]: ...

    @abstractmethod
    def step_bytes(self, problem: Problem, m: int, n: int) -> int: ...

    @abstractmethod
    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        """With what depends on the tile: its stages, its epilogue staging and their shared memory."""

    def loads(self, problem: Problem) -> list[tuple[Load, ...]]:
        """For each operand the ways to load it, best first."""
        usable = ("async", "registers") if problem.target.has_async_copy else ("registers",)
        return [tuple(load for load in loads if load in usable) for loads in problem.possible_loads]

    def unsuitable(self, problem: Problem) -> Rejection | None:
        return None

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        problem = problem_for(dispatch, target, self.units, tuning)
        if isinstance(problem, Rejection):
            return problem
        if rejection := self.unsuitable(problem):
            return rejection
        refusals = {}
        for tile in self._tiles(problem, tuning):
            outcome = _misfit(problem, tile) or self._configured(problem, tile, tuning)
            if isinstance(outcome, LoweringConfig):
                return outcome
            refusals[(tile.m + tile.n) * tile.k] = outcome
        return refusals[min(refusals)]

    def _tiles(self, problem: Problem, tuning: Tuning) -> Iterator[Tile]:
        contraction, shapes = problem.contraction, self.shapes(problem)
        if tuning.workgroup_tile:
            shapes = [(tuning.workgroup_tile[contraction.m], tuning.workgroup_tile[contraction.n])]
        for m, n in sorted(shapes, key=lambda shape: problem.cost(*shape)):
            longest = self.step_bytes(problem, m, n)
            steps = sorted({problem.step(longest >> halvings) for halvings in range(5)}, reverse=True)
            if tuning.serial_tiles:
                steps = [tuning.serial_tiles[0][contraction.op.reduced.index(contraction.k)]]
            yield from (Tile(m, n, k, tuning.warps or self.warps(problem, m, n)) for k in steps)

    def _configured(self, problem: Problem, tile: Tile, tuning: Tuning) -> LoweringConfig | Rejection:
        possible = self.loads(problem)
        loads = tuning.loads or (possible[0][0], possible[1][0])
        for side, load, allowed in zip(("left", "right"), loads, possible, strict=True):
            if load not in allowed:
                return Rejection(f"its {side} operand can be loaded by {' or '.join(allowed)} only")
        epilogues = problem.epilogues(tile)
        epilogue = tuning.epilogue or epilogues[0]
        if epilogue not in epilogues:
            return Rejection(f"its epilogue can be {' or '.join(epilogues)} only")
        config = LoweringConfig(
            pipeline=self.name,
            reason=f"a contraction of {problem.contraction.operand_type}",
            threads=math.prod(tile.warps) * problem.instruction.lanes,
            workgroup_tile=problem.workgroup_tile(tile.m, tile.n),
            serial_tiles=problem.serial_tiles(tile.k),
            vector_width=problem.vector_width,
            reordering=tuning.reordering or "swizzle",
            instruction=problem.instruction.name,
            warps=tile.warps,
            loads=loads,
            epilogue=epilogue,
        )
        outcome = self.completed(config, problem, tile, tuning)
        limit = problem.target.max_shared_bytes
        if isinstance(outcome, LoweringConfig) and outcome.shared_bytes > limit:
            return Rejection(
                f"it needs {outcome.shared_bytes} bytes of shared memory, and the limit is {limit}"
            )
        return outcome


def shapes_up_to(problem: Problem, area: int) -> list[tuple[int, int]]:
    least = max(*problem.instruction.tile, problem.vector_width, 16)
    sides = [side for side in (16, 32, 64, 128, 256) if side >= least]
    return [(m, n) for m, n in itertools.product(sides, sides) if m * n <= area]


def square_blocks(problem: Problem, m: int, n: int, threads: int) -> tuple[int, int]:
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


def _misfit(problem: Problem, tile: Tile) -> Rejection | None:
    (rows, columns), (down, across) = problem.instruction.tile, tile.warps
    multiples = (rows * down, columns * across, problem.instruction.shape[-1])
    if any(size % multiple for size, multiple in zip((tile.m, tile.n, tile.k), multiples, strict=True)):
        return Rejection("its tile must be a multiple of {} x {} x {}".format(*multiples))
    if not all(map(is_power_of_two, (tile.m, tile.n, tile.k, down, across))):
        return Rejection("its tile's sizes and its warps must be powers of two")
    if any(length < problem.vector_width for _, length in problem.operand_shapes(tile)):
        return Rejection(f"the rows of its operands' tiles must have at least {ACCESS_BYTES} bytes")
    return None
