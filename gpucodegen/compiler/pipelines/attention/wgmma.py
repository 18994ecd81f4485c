"""Flash attention on Hopper: one warpgroup loads by TMA, and one or two do the products and the softmax."""

from collections.abc import Iterator

from gpucodegen.compiler.analysis.bodies import inputs_behind
from gpucodegen.compiler.analysis.visibility import Mask, Visibility
from gpucodegen.compiler.pipelines.attention.common import AttentionPipeline
from gpucodegen.compiler.pipelines.attention.problem import AttentionProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.warp_specialized import WarpSpecialized
from gpucodegen.compiler.symbolic.division import ceildiv
from gpucodegen.compiler.symbolic.index import Variable
from gpucodegen.compiler.transforms.distribute.layout.chained_contractions import chain_contractions
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_ROWS = 64  # Of a warpgroup.


class HopperAttention(AttentionPipeline, WarpSpecialized[AttentionProblem]):
    strategy = "attention_wgmma"
    is_refinement = True
    loads = ("tma",)
    most_stages = 4
    longest_side = 128  # A thread's queries, scores, weights and sums then take 192 registers.

    distribute = (map_to_workgroups, chain_contractions, *WarpSpecialized.distribute[1:])

    def untuned_tiles(self, problem: AttentionProblem) -> Iterator[Tile]:
        attention = problem.work
        head, columns = (problem.fitted(axis, self.longest_side) for axis in (attention.head, attention.n))
        warps = 2 if attention.extents[attention.m].bounds[1] > _ROWS else 1
        # A mask from memory takes a register for each score.
        reads_a_mask = len(inputs_behind(attention.scores.op, [Mask(attention).shown_score])) > 1
        for keys in (64,) if reads_a_mask else (128, 64):
            yield Tile(warps * _ROWS, columns, keys, (warps, 1), head)

    def completed(
        self, config: LoweringConfig, problem: AttentionProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        if not problem.instruction.chains:
            return Rejection(f"wgmma cannot take {problem.work.operand_type} weights from registers")
        if tile.warps[0] > 2 or tile.m != tile.warps[0] * _ROWS:
            return Rejection(f"it takes 1 or 2 warpgroups, with {_ROWS} queries each")
        if _has_one_step(problem, tile):
            return Rejection("its keys fit in one step, so there is nothing to load ahead")
        return super().completed(config.model_copy(update={"holds_queries": True}), problem, tile, tuning)


def _has_one_step(problem: AttentionProblem, tile: Tile) -> bool:
    starts = {}
    for axis, size in enumerate(problem.workgroup_tile(tile.m, tile.n)):
        last = ceildiv(problem.work.extents[axis], size).bounds[1] - 1
        starts[axis] = Variable("tile", (0, last)).index * (size if last else 0)
    return Visibility(Mask(problem.work), starts, tile.m).steps(tile.k)[1].bounds[1] <= 1
