"""What the pipelines for attention share: trying tiles from the best on, until one fits."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from gpucodegen.compiler.analysis.attention import Attention, AttentionOps
from gpucodegen.compiler.analysis.attention_form import softmax_misfits
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.pipelines.attention.problem import Problem, Tile
from gpucodegen.compiler.pipelines.matmul.problem import instruction_for
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.transforms.tile.online_softmax import to_online_softmax
from gpucodegen.compiler.transforms.tile.tiling import root_to_workgroups
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning


class AttentionPipeline(Pipeline):
    name = "vector_distribute"
    takes_attention = True
    units: tuple[str, ...]
    loads: tuple[Load, ...]

    tile = (root_to_workgroups, to_online_softmax)
    vectorize = (to_vectors,)

    @abstractmethod
    def tiles(self, problem: Problem) -> Iterator[Tile]:
        """The best first."""

    @abstractmethod
    def completed(
        self, config: LoweringConfig, problem: Problem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        """With its stages, the place of the queries, and their shared memory."""

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        return dispatch.root.rank, [2]

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        if not dispatch.is_attention:
            return Rejection("it is not attention")
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        if not (ops := AttentionOps(dispatch)).has_both_products():
            return Rejection("an operand of its products is the same throughout")
        for _, need in softmax_misfits(ops):
            return Rejection(f"one of its ops {need}")
        attention = Attention(dispatch)
        instruction = instruction_for(
            attention.operand_type, attention.total_type, target, self.units, tuning
        )
        if isinstance(instruction, Rejection):
            return instruction
        problem = Problem(attention, instruction, target)
        for tile in (_as_tuned(each, attention, tuning) for each in self.tiles(problem)):
            outcome = problem.misfit(tile) or self._configured(problem, tile, tuning)
            if isinstance(outcome, LoweringConfig):
                break
        return outcome

    def _configured(self, problem: Problem, tile: Tile, tuning: Tuning) -> LoweringConfig | Rejection:
        can_copy = problem.target.has_async_copy and problem.covers_the_head(tile)
        usable = [load for load in self.loads if load == "registers" or can_copy]
        loads = []
        for number, operand in enumerate(("keys", "values")):
            allowed = [load for load in problem.possible_loads[number] if load in usable]
            if not allowed or (tuning.loads and tuning.loads[number] not in allowed):
                return Rejection(
                    f"its {operand} cannot be loaded by {(tuning.loads or self.loads * 2)[number]}"
                )
            loads.append(tuning.loads[number] if tuning.loads else allowed[0])
        epilogues = problem.epilogues(tile)
        if (epilogue := tuning.epilogue or epilogues[0]) not in epilogues:
            return Rejection(f"its epilogue can be {' or '.join(epilogues)} only")
        config = LoweringConfig(
            pipeline=self.name,
            reason=f"attention in {problem.attention.operand_type}",
            threads=tile.warps * problem.instruction.lanes,
            workgroup_tile=problem.workgroup_tile(tile),
            serial_tiles=((tile.keys, tile.head),),
            vector_width=ACCESS_BYTES // problem.operand_bytes,
            instruction=problem.instruction.name,
            warps=(tile.warps, 1),
            loads=(loads[0], loads[1]),
            epilogue=epilogue,
        )
        outcome, limit = self.completed(config, problem, tile, tuning), problem.target.max_shared_bytes
        if isinstance(outcome, LoweringConfig) and outcome.shared_bytes > limit:
            return Rejection(
                f"it needs {outcome.shared_bytes} bytes of shared memory, and the limit is {limit}"
            )
        return outcome


def _as_tuned(tile: Tile, attention: Attention, tuning: Tuning) -> Tile:
    if sizes := tuning.workgroup_tile:
        warps = max(min(tile.warps, tile.warps * sizes[attention.m] // tile.queries), 1)
        tile = replace(tile, queries=sizes[attention.m], columns=sizes[attention.n], warps=warps)
    if tuning.serial_tiles:
        tile = replace(tile, keys=tuning.serial_tiles[0][0], head=tuning.serial_tiles[0][1])
    return replace(tile, warps=tuning.warps[0]) if tuning.warps else tile
