"""A few rows times quantised weights: each warp streams a slice of k from memory to the matrix units.

Nothing but the sums passes through shared memory, so a weight costs its load and its unpacking alone.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from gpucodegen.compiler.layouts.instructions import K
from gpucodegen.compiler.performance.time_model import Demand
from gpucodegen.compiler.pipelines.matmul.common import ContractionPipeline
from gpucodegen.compiler.pipelines.matmul.demand import matmul_demand
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.sizing import covering
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.transforms.distribute.layout.assignment import assign_layouts
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.compiler.transforms.distribute.memory.barriers import insert_barriers
from gpucodegen.compiler.transforms.distribute.sliced_k import slice_k
from gpucodegen.compiler.transforms.distribute.vector_distribution import distribute_vectors
from gpucodegen.compiler.transforms.tile.promote import separate_operands
from gpucodegen.compiler.transforms.tile.tiling import to_serial_steps, to_workgroups
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.options import PipelineName
from gpucodegen.formats.tuning import Tuning

_FEW_ROWS = 128
_RUN = 32  # Of k, for a lane in each step: 16 bytes of int4.
_SUMS = 1024  # Of a warp.
_PARTS_BYTES = 32 << 10  # The sums of all the warps.


class SlicedK(ContractionPipeline):
    strategy = "sliced_k"
    is_refinement = True
    loads = ("registers",)

    tile = (to_workgroups, to_serial_steps, separate_operands)
    distribute = (map_to_workgroups, slice_k, assign_layouts, distribute_vectors, insert_barriers)

    def __init__(self, name: PipelineName, *units: str) -> None:
        self.name, self.units = name, units

    def unsuitable(self, problem: MatmulProblem) -> Rejection | None:
        work = problem.work
        rows = min(work.extents[loop].bounds[1] for loop in (work.m, work.n))
        if not any(problem.unpacks) or rows > _FEW_ROWS:
            return Rejection(f"it is not up to {_FEW_ROWS} rows times quantised weights")
        is_plain = problem.products == 1 and len(work.op.reduced) == 1 and not problem.is_widened
        if not (is_plain and problem.has_runs and problem.operand_bytes == 2):
            return Rejection("it is not one product of aligned 16-bit operands")
        return None if all(s.loops[-1] == work.k for s in work.sides) else Rejection("an operand has k first")

    def tiles(self, problem: MatmulProblem, tuning: Tuning) -> Iterator[list[Tile]]:
        work, (rows, columns) = problem.work, problem.instruction.tile
        shapes = [(m, n) for m in (16, 32, 64) for n in (8, 16, 32, 64) if m >= rows and n >= columns]
        if tuning.workgroup_tile:
            shapes = [(tuning.workgroup_tile[work.m], tuning.workgroup_tile[work.n])]
        for m, n in shapes:
            room = min(_PARTS_BYTES, problem.target.max_shared_bytes) // (4 * m * n)
            threads = 512 if problem.unpacks_cheaply else 256  # Which leaves each more registers.
            warps = min(1 << max(room, 1).bit_length() - 1, threads // problem.instruction.lanes)
            k = max(covering(work.extents[work.k], warps * _slice(problem)), _slice(problem))
            yield [Tile(m, n, tuning.serial_tiles[0][0] if tuning.serial_tiles else k, (1, 1))]

    def completed(
        self, config: LoweringConfig, problem: MatmulProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        warps = tile.k // _slice(problem)
        if not warps or tile.m * tile.n > _SUMS:
            return Rejection(f"it takes steps of at least {_slice(problem)}, and up to {_SUMS} results")
        choices = {"threads": warps * problem.instruction.lanes, "epilogue": "direct", "reordering": "none"}
        return config.model_copy(update=choices | {"shared_bytes": 4 * warps * tile.m * tile.n})

    @staticmethod
    def demand_of(
        problem: MatmulProblem, tile: Tile, config: LoweringConfig, size_of: Callable[[Index], int]
    ) -> Demand:
        staged = matmul_demand(problem, tile, config, size_of)
        loads = (tile.m + tile.n) * tile.k / problem.vector_width
        instructions = problem.unpacked(tile) * problem.instructions_to_unpack + loads
        return replace(staged, step=replace(staged.step, instructions=instructions, shared_bytes=0))


def _slice(problem: MatmulProblem) -> int:
    """Of each k step, for one warp."""
    lanes = problem.instruction.left_fragment.threads
    return _RUN * math.prod(digit.size for digit in lanes if digit.dim == K)
