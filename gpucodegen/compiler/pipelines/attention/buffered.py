"""Flash attention in which every warp both loads keys and values, a few steps ahead, and multiplies."""

from collections.abc import Iterator

from gpucodegen.compiler.pipelines.attention.common import AttentionPipeline
from gpucodegen.compiler.pipelines.attention.problem import AttentionProblem
from gpucodegen.compiler.pipelines.matrix.multi_buffered import MultiBuffered
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.sizing import covering, power_of_two_above
from gpucodegen.compiler.transforms.distribute.layout.chained_contractions import chain_contractions
from gpucodegen.compiler.transforms.distribute.layout.row_sums import defer_row_sums
from gpucodegen.compiler.transforms.distribute.mapping.forall import map_to_workgroups
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.tuning import Tuning

_WARPS = 4
_QUERY_REGISTERS = 32  # That a thread can spare.
_LONGEST_ROW_BYTES = 512  # Of keys or values that are taken whole.


class BufferedAttention(AttentionPipeline, MultiBuffered[AttentionProblem]):
    strategy = "attention"
    units = ("mma_sync", "mfma", "mfma_cdna3", "wmma_rdna3", "fma")
    async_stages = 2
    register_stages = 1

    distribute = (map_to_workgroups, chain_contractions, defer_row_sums, *MultiBuffered.distribute[1:])

    def untuned_tiles(self, problem: AttentionProblem) -> list[Iterator[Tile]]:
        return [self._ever_smaller(problem)]

    def _ever_smaller(self, problem: AttentionProblem) -> Iterator[Tile]:
        """The best, and then those for a workgroup with less shared memory."""
        attention, least_rows = problem.work, max(problem.instruction.shape[0], 16)
        best = _best_tile(problem)
        for keys, rest in ((1, 1), (2, 1), (4, 1), (4, 2), (4, 4), (4, 8)):
            queries = max(covering(attention.extents[attention.m], best.m // rest), least_rows)
            yield Tile(
                queries,
                problem.fitted(attention.n, best.n // rest),
                problem.fitted(attention.keys, best.k // keys),
                (min(best.warps[0], queries // least_rows), 1),
                problem.fitted(attention.head, best.head // rest),
            )

    def completed(
        self, config: LoweringConfig, problem: AttentionProblem, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        registers = tile.m * tile.head * problem.operand_bytes // 4 // config.threads
        is_wanted = registers <= _QUERY_REGISTERS if tuning.holds_queries is None else tuning.holds_queries
        holds = is_wanted and problem.instruction.chains and problem.loads_ahead(tile)
        return super().completed(config.model_copy(update={"holds_queries": holds}), problem, tile, tuning)


def _best_tile(problem: AttentionProblem) -> Tile:
    """The largest that fits in the registers. A warp with more rows reads less of the keys for each."""
    attention, instruction = problem.work, problem.instruction
    head, columns = (attention.extents[axis].bounds[1] for axis in (attention.head, attention.n))
    is_copied = all(loads[0] != "registers" for loads in problem.possible_loads)
    longest = max(head, columns) * problem.operand_bytes
    if instruction.chains and is_copied and longest <= _LONGEST_ROW_BYTES:
        rows = 32 if longest <= _LONGEST_ROW_BYTES // 2 else 16
        keys = 64 if longest <= _LONGEST_ROW_BYTES // 4 else 32
        return Tile(_WARPS * rows, power_of_two_above(columns), keys, (_WARPS, 1), power_of_two_above(head))
    side = _LONGEST_ROW_BYTES // 2 // problem.operand_bytes
    head_step = side if attention.extents[attention.head].constant else side // 2
    # With registers so scarce, more warps share shorter steps.
    warps, keys = (2 * _WARPS, 16) if instruction.holds_operands_twice else (_WARPS, 32)
    return Tile(warps * 16, side, keys, (warps, 1), head_step)
