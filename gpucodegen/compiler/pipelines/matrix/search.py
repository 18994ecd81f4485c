"""Configuring a pipeline for matrix units: of the tiles that fit, take the quickest by the model of time."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.layouts.instructions import INSTRUCTIONS, units_of
from gpucodegen.compiler.performance.time_model import Demand, microseconds
from gpucodegen.compiler.pipelines.matrix.problem import Problem, Tile, instruction_for, is_among
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.sizing import is_power_of_two
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.transforms.vectorize.tiles import to_vectors
from gpucodegen.formats.lowering import Load, LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_UNKNOWN_SIZE = 4096
_LEAST_GAIN, _NARROWEST_USUAL = 1.03, 32

P = TypeVar("P", bound=Problem[Any])


class MatrixPipeline(Pipeline, Generic[P]):
    """A subclass has two bases: one for its kind of work, and one for the way that its main loop is fed."""

    problem_type: type[P]
    loads: tuple[Load, ...]  # That it can use.

    vectorize = (to_vectors,)

    @abstractmethod
    def work_in(self, dispatch: Dispatch) -> Any:
        """The `work` of its problem, or a Rejection."""

    @abstractmethod
    def tiles(self, problem: P, tuning: Tuning) -> Iterable[Iterable[Tile]]:
        """The candidates. Each is a tile, and then the smaller ones to fall back on if it does not fit."""

    @abstractmethod
    def demand_of(
        self, problem: P, tile: Tile, config: LoweringConfig, size_of: Callable[[Index], int]
    ) -> Demand: ...

    @abstractmethod
    def completed(
        self, config: LoweringConfig, problem: P, tile: Tile, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        """With its stages, and the shared memory that it needs."""

    def unsuitable(self, problem: P) -> Rejection | None:
        return None

    def usable_loads(self, problem: P) -> list[tuple[Load, ...]]:
        """For each operand, the best first."""
        usable = [load for load in self.loads if load != "async" or problem.target.has_async_copy]
        return [tuple(load for load in loads if load in usable) for loads in problem.possible_loads]

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        return self.candidates(dispatch, target, tuning)[0]

    def candidates(
        self, dispatch: Dispatch, target: Target, tuning: Tuning
    ) -> list[LoweringConfig | Rejection]:
        if isinstance(problem := self._problem(dispatch, target, tuning), Rejection):
            return [problem]
        refusals, fitting = dict[int, Rejection](), list[tuple[Tile, LoweringConfig]]()
        for candidate in self.tiles(problem, tuning):
            for tile in candidate:
                outcome = problem.misfit(tile) or self._configured(problem, tile, tuning)
                if isinstance(outcome, LoweringConfig):
                    fitting.append((tile, outcome))
                    break
                refusals.setdefault((tile.m + tile.n) * tile.k, outcome)

        def time(candidate: tuple[Tile, LoweringConfig]) -> float:
            tile, config = candidate
            return ranking_time(self.demand_of(problem, tile, config, typical_size), config, target)

        ranked = sorted(fitting, key=time) if len(fitting) > 1 else fitting
        return [config for _, config in ranked] or [refusals[min(refusals)]]

    def demand(self, dispatch: Dispatch, target: Target, size_of: Callable[[Index], int]) -> Demand | None:
        config = dispatch.config
        if isinstance(work := self.work_in(dispatch), Rejection):
            return None
        problem = self.problem_type(dispatch, work, INSTRUCTIONS[config.instruction or ""], target)
        return self.demand_of(problem, problem.tile_in(config), config, size_of)

    def takes_any_width(self, problem: P, config: LoweringConfig) -> bool:
        """Whether the tile's columns need not be a power of two."""
        return False

    def _problem(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> P | Rejection:
        if not any(is_among(unit, self.units) for unit in units_of(target)):
            return Rejection(f"{target.name} does not have {' or '.join(self.units)}")
        if isinstance(work := self.work_in(dispatch), Rejection):
            return work
        if op := dispatch.scalar_only_op():
            return Rejection(f"{op} has no vector form")
        instruction = instruction_for(work.operand_type, work.total_type, target, self.units, tuning)
        if isinstance(instruction, Rejection):
            return instruction
        problem = self.problem_type(dispatch, work, instruction, target)
        return self.unsuitable(problem) or problem

    def _configured(self, problem: P, tile: Tile, tuning: Tuning) -> LoweringConfig | Rejection:
        not_powers = Rejection("its tile's sizes and its warps must be powers of two")
        if not all(map(is_power_of_two, (tile.m, tile.k, tile.head, *tile.warps))):
            return not_powers
        if isinstance(loads := self._chosen_loads(problem, tile, tuning), Rejection):
            return loads
        epilogues = problem.epilogues(tile)
        if (epilogue := tuning.epilogue or epilogues[0]) not in epilogues:
            return Rejection(f"its epilogue can be {' or '.join(epilogues)} only")
        config = LoweringConfig(
            pipeline=self.name,
            reason=problem.reason,
            threads=math.prod(tile.warps) * problem.instruction.lanes,
            workgroup_tile=problem.workgroup_tile(tile.m, tile.n),
            serial_tiles=(problem.serial_tile(tile),) * problem.products,
            vector_width=problem.vector_width,
            reordering=tuning.reordering or problem.reordering(tile),
            instruction=problem.instruction.name,
            warps=tile.warps,
            loads=loads,
            epilogue=epilogue,
            cluster=tile.cluster,
        )
        if not (is_power_of_two(tile.n) or self.takes_any_width(problem, config)):
            return not_powers
        outcome, limit = self.completed(config, problem, tile, tuning), problem.target.max_shared_bytes
        if isinstance(outcome, LoweringConfig) and (needed := outcome.shared_bytes) > limit:
            return Rejection(f"it needs {needed} bytes of shared memory, and the limit is {limit}")
        return outcome

    def _chosen_loads(self, problem: P, tile: Tile, tuning: Tuning) -> tuple[Load, Load] | Rejection:
        chosen = []
        for number, usable in enumerate(self.usable_loads(problem)):
            allowed = [load for load in usable if problem.can_load(number, load, tile)]
            if not allowed:
                return Rejection(f"its {problem.operand_names[number]} cannot be loaded by {self.loads[0]}")
            chosen.append(tuning.loads[number] if tuning.loads else allowed[0])
            if chosen[-1] not in allowed:
                ways = " or ".join(allowed)
                return Rejection(f"its {problem.operand_names[number]} can be loaded by {ways} only")
        return chosen[0], chosen[1]


def ranking_time(demand: Demand, config: LoweringConfig, target: Target) -> float:
    """An unusual tile, very narrow or no power of two, must gain more than the model can tell."""
    width = [size for size in config.workgroup_tile if size > 1][-1]
    is_plain = width >= _NARROWEST_USUAL and all(map(is_power_of_two, config.workgroup_tile))
    return microseconds(demand, target) * (1 if is_plain else _LEAST_GAIN)


def typical_size(size: Index) -> int:
    """Large tiles cost a small problem little, and small ones cost a large problem much."""
    return size.constant if size.constant is not None else min(estimate(size, _UNKNOWN_SIZE), size.bounds[1])
