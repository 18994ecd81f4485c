"""What the pipelines for flash attention share."""

from abc import abstractmethod
from collections.abc import Iterable

from gpucodegen.compiler.analysis.attention import Attention, Misfit
from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.pipelines.attention.demand import attention_demand
from gpucodegen.compiler.pipelines.attention.problem import AttentionProblem
from gpucodegen.compiler.pipelines.matrix.problem import Tile
from gpucodegen.compiler.pipelines.matrix.search import MatrixPipeline
from gpucodegen.compiler.transforms.tile.online_softmax import to_online_softmax
from gpucodegen.compiler.transforms.tile.tiling import root_to_workgroups
from gpucodegen.formats.lowering import Rejection
from gpucodegen.formats.tuning import Tuning


class AttentionPipeline(MatrixPipeline[AttentionProblem]):
    name = "vector_distribute"
    takes_attention = True
    problem_type = AttentionProblem
    demand_of = staticmethod(attention_demand)

    tile = (root_to_workgroups, to_online_softmax)

    @abstractmethod
    def untuned_tiles(self, problem: AttentionProblem) -> Iterable[Iterable[Tile]]: ...

    def unsuited_to(self, dispatch: Dispatch) -> Rejection | None:
        return Rejection("it has no softmax of its own") if dispatch.is_rescored else None

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        return dispatch.root.rank, [2]

    def work_in(self, dispatch: Dispatch) -> Attention | Rejection:
        try:
            return Attention(dispatch) if dispatch.is_attention else Rejection("it is not attention")
        except Misfit as misfit:
            return Rejection(f"one of its ops {misfit.need}")

    def tiles(self, problem: AttentionProblem, tuning: Tuning) -> Iterable[Iterable[Tile]]:
        def tuned(tile: Tile) -> Tile:
            sizes = tuning.workgroup_tile or problem.workgroup_tile(tile.m, tile.n)
            m, n = sizes[problem.work.m], sizes[problem.work.n]
            ((k, head),) = tuning.serial_tiles or [(tile.k, tile.head)]
            warps = tuning.warps[0] if tuning.warps else max(tile.warps[0] * min(m, tile.m) // tile.m, 1)
            return Tile(m, n, k, (warps, 1), head)

        return (map(tuned, candidate) for candidate in self.untuned_tiles(problem))
