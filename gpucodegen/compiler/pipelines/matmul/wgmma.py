"""Matmul on Hopper's tensor cores, with wgmma."""

import itertools
import math
from collections.abc import Sequence

from gpucodegen.compiler.pipelines.matmul.common import MatmulPipeline
from gpucodegen.compiler.pipelines.matmul.problem import MatmulProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.warp_specialized import WarpSpecialized
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_MOST_ACCUMULATORS = 128
_FEW_ROWS = 128


class MatmulWgmma(MatmulPipeline, WarpSpecialized[MatmulProblem]):
    name = "matmul_wgmma"
    clusters = ((1, 1), (2, 1), (1, 2))

    def unsuitable(self, problem: MatmulProblem) -> Rejection | None:
        if problem.needs_interleaving:
            return Rejection(f"wgmma needs both {problem.work.operand_type} operands to run along k")
        return None

    def usable_loads(self, problem: MatmulProblem) -> list[tuple[Load, ...]]:
        """wgmma truncates to TF32, and cp.async cannot round on the way in, so it comes last."""
        usable = super().usable_loads(problem)
        if not problem.instruction.is_tf32:
            return usable
        return [tuple(sorted(each, key=lambda load: load == "async")) for each in usable]

    def shapes(self, problem: MatmulProblem) -> Sequence[tuple[int, int]]:
        small = [*itertools.product((128, 64), (128, 96, 64, 32)), (64, 16), (64, 8)]
        has_room = problem.has_runs and not (problem.is_widened or problem.has_step_sums)
        return (
            [*itertools.product((128, 64), (256, 224, 192, 160)), (256, 128), *small] if has_room else small
        )

    def takes_any_width(self, problem: MatmulProblem, config: LoweringConfig) -> bool:
        """TMA and wgmma do, so no tile may pass through the threads but the sums."""
        is_copied = (*config.loads, config.epilogue) == ("tma",) * 3 and config.warps and config.warps[1] == 1
        return bool(is_copied) and not problem.has_side_effects

    def warps(self, problem: MatmulProblem, m: int, n: int) -> tuple[int, int]:
        return (2, 1) if m >= 128 else (1, 1)

    def step_bytes(self, problem: MatmulProblem, m: int, n: int) -> int:
        """Unaligned elements each take a register on their way in. A small tile needs more in flight."""
        return 64 if not problem.has_runs else 256 if m + n <= 96 else 128

    def completed(
        self, config: LoweringConfig, problem: MatmulProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if rejection := _unclustered(config, problem, tile, tuning) or _unsupported(config, problem, tile):
            return rejection
        rows = min(problem.work.extents[loop].bounds[1] for loop in (problem.work.m, problem.work.n))
        if any(problem.unpacks) and rows <= _FEW_ROWS and not tuning.given():
            return Rejection("its one loading warpgroup could not unpack the weights fast enough")
        loads = zip(config.loads, problem.possible_loads, strict=True)
        is_copyable = any(load != "tma" and "async" in possible for load, possible in loads)
        if problem.instruction.is_tf32 and is_copyable and not tuning.given():
            return Rejection("it would load through registers, since cp.async cannot round to TF32")
        if problem.groups:  # Its tiles are of unequal lengths, and not all its loads are by TMA.
            tuning = tuning.model_copy(update={"persistent": False})
        return super().completed(config, problem, tile, tuning)


def _unclustered(
    config: LoweringConfig, problem: MatmulProblem, tile: Tile, tuning: Tuning
) -> Rejection | None:
    if tile.cluster == (1, 1):
        return None
    if math.prod(tile.cluster) != 2 or config.loads != ("tma", "tma") or tuning.persistent is False:
        return Rejection("a cluster must be of 2 persistent workgroups that load by tma")
    sides = zip((problem.work.m, problem.work.n), (tile.m, tile.n), tile.cluster, strict=True)
    if any(ceildiv(problem.work.extents[loop], size).content % count for loop, size, count in sides):
        return Rejection("its cluster must divide its numbers of tiles")
    shared = problem.operand_shapes(tile)[tile.cluster[0] > 1]
    return Rejection("the tile that a cluster shares needs a multiple of 16 rows") if shared[0] % 16 else None


def _unsupported(config: LoweringConfig, problem: MatmulProblem, tile: Tile) -> Rejection | None:
    if math.prod(tile.warps) > 2 or tile.m * tile.n * problem.products > _MOST_ACCUMULATORS * config.threads:
        return Rejection(f"it takes 1 or 2 warpgroups, with up to {_MOST_ACCUMULATORS} results a thread")
    if min(length for _, length in problem.operand_shapes(tile)) * problem.operand_bytes < 32:
        return Rejection("the rows of its operands' tiles must have at least 32 bytes")
    is_k_first = problem.work.sides[1].loops[-1] != problem.work.k
    if is_k_first and tile.warps[1] > 1 and tile.n // tile.warps[1] < 64:
        return Rejection("warpgroups that sit side by side need 64 columns each")
    return None
