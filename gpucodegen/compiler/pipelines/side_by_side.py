"""Any pipeline, for a dispatch whose parts run side by side: each part goes through it alone."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial, update_wrapper
from itertools import islice

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.analysis.side_by_side import Part, is_side_by_side, shares_of, split_into_parts
from gpucodegen.compiler.performance.time_model import Demand, side_by_side
from gpucodegen.compiler.pipelines.matrix.search import ranking_time, typical_size
from gpucodegen.compiler.pipelines.pipeline import Pipeline
from gpucodegen.compiler.pipelines.refitting import placed_tile, spanned_rows
from gpucodegen.compiler.pipelines.sizing import tiles_in
from gpucodegen.compiler.symbolic.index import Index, product
from gpucodegen.compiler.symbolic.shapes import estimate
from gpucodegen.compiler.transforms.distribute.mapping.side_by_side import distribute_parts
from gpucodegen.compiler.transforms.side_by_side import rejoin
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning

_MOST_PADDING = 1.25
_MOST_COMPARED = 8


def suited_to(dispatch: Dispatch, pipeline: Pipeline) -> Pipeline:
    return SideBySide(pipeline) if is_side_by_side(dispatch) else pipeline


class SideBySide(Pipeline):
    """Of the sizes that suit the largest part on its share of the chip, those that do best for all."""

    def __init__(self, inner: Pipeline) -> None:
        self._inner = inner
        self.name, self.strategy, self.units = inner.name, inner.strategy, inner.units
        self.processor, self.is_refinement = inner.processor, inner.is_refinement
        self.tile, self.vectorize = (self.tile_parts,), (self.vectorize_parts,)
        self.distribute = (update_wrapper(partial(distribute_parts, inner.distribute), distribute_parts),)

    def unsuited_to(self, dispatch: Dispatch) -> Rejection | None:
        if not self._inner.vectorize:
            return Rejection("its products are side by side, which scalar code cannot do")
        return next(filter(None, map(self._inner.unsuited_to, split_into_parts(dispatch))), None)

    def as_tiled(self, dispatch: Dispatch) -> AbstractContextManager[Dispatch]:
        return nullcontext(max(split_into_parts(dispatch), key=_size))

    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        assert isinstance(dispatch, Part)
        parts = split_into_parts(dispatch.whole)
        shares, largest = shares_of(target, list(map(_size, parts))), max(parts, key=_size)
        share = shares[parts.index(largest)]
        candidates = self._inner.candidates(largest, share, tuning) or [
            self._sized(largest, parts, share, tuning)
        ]
        outcomes = (self._for_all(parts, shares, each) for each in candidates)
        taken = list(islice((each for each in outcomes if isinstance(each, LoweringConfig)), _MOST_COMPARED))
        if len(taken) < 2:
            return taken[0] if taken else self._for_all(parts, shares, candidates[0])
        return min(
            taken,
            key=lambda each: ranking_time(self._demand(parts, each, target, typical_size), each, target),
        )

    def demand(self, dispatch: Dispatch, target: Target, size_of: Callable[[Index], int]) -> Demand | None:
        return (
            self._demand(split_into_parts(dispatch), dispatch.config, target, size_of) if self.units else None
        )

    def _demand(
        self, parts: Sequence[Part], config: LoweringConfig, target: Target, size_of: Callable[[Index], int]
    ) -> Demand:
        largest = max(parts, key=_size)
        for part in parts:
            part.config = _fitted(config, largest, part)
        return side_by_side([each for part in parts if (each := self._inner.demand(part, target, size_of))])

    def _for_all(
        self, parts: Sequence[Part], shares: Sequence[Target], config: LoweringConfig | Rejection
    ) -> LoweringConfig | Rejection:
        """`config` is the largest part's."""
        if isinstance(config, Rejection):
            return config
        largest = max(parts, key=_size)
        shared_bytes = config.shared_bytes
        for part, share in zip(parts, shares, strict=True):
            chosen = _fitted(config, largest, part).model_dump(include=set(Tuning.model_fields))
            if not part.outputs:  # It only updates a buffer, with no epilogue to choose.
                del chosen["epilogue"], chosen["slabs"]
            outcome = self._inner.configure(part, share, Tuning(**chosen))
            if isinstance(outcome, Rejection):
                return outcome
            # A cluster is placed by the whole's tile, which is the largest part's.
            is_placed = config.cluster == (1, 1) or outcome.workgroup_tile == config.workgroup_tile
            if outcome.model_dump(include=set(chosen)) != chosen or not is_placed:
                return Rejection("its products need different sizes")
            shared_bytes = max(shared_bytes, outcome.shared_bytes)
        reason = f"{len(parts)} side by side of {config.reason}"
        return config.model_copy(update={"reason": reason, "shared_bytes": shared_bytes})

    def _sized(
        self, largest: Part, parts: Sequence[Part], share: Target, tuning: Tuning
    ) -> LoweringConfig | Rejection:
        """For the largest part, but with fewer columns where the others' tiles would be mostly padding."""
        config = self._inner.configure(largest, share, tuning)
        while isinstance(config, LoweringConfig) and not tuning.workgroup_tile:
            if _padding(config, largest, parts) <= _MOST_PADDING * _padding(config, largest, [largest]):
                break
            *rows, columns = (config.workgroup_tile[loop] for loop in spanned_rows(largest))
            if columns == 1:
                return Rejection("its products need different sizes")
            narrower = {"workgroup_tile": placed_tile(largest, [*rows, columns // 2])}
            config = self._inner.configure(largest, share, tuning.model_copy(update=narrower))
        return config

    def held_at_once(self, config: LoweringConfig) -> int:
        return self._inner.held_at_once(config)

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        return self._inner.tile_lengths(dispatch)

    def tile_parts(self, dispatch: Dispatch) -> None:
        """Tile each of the parts that run side by side."""
        parts = split_into_parts(dispatch)
        largest = max(parts, key=_size)
        need = "a size for each row of its largest part in its tiles"
        dispatch.require_config(len(dispatch.config.workgroup_tile) == len(largest.rows), need)
        for part in parts:
            part.config = _fitted(dispatch.config, largest, part)
        for part in parts:
            for step in self._inner.tile:
                step(part)
        rejoin(dispatch, parts)

    def vectorize_parts(self, dispatch: Dispatch) -> None:
        """Vectorise each of the parts that run side by side."""
        parts = split_into_parts(dispatch)
        for part in parts:
            for step in self._inner.vectorize:
                step(part)
        rejoin(dispatch, parts)


def _size(part: Part) -> int:
    return estimate(product(part.row_extents))


def _padding(config: LoweringConfig, largest: Part, parts: Sequence[Part]) -> float:
    """The elements of their tiles, over their own."""
    tiles = sum(tiles_in(part.row_extents, _fitted(config, largest, part).workgroup_tile) for part in parts)
    return tiles * math.prod(config.workgroup_tile) / sum(map(_size, parts))


def _fitted(config: LoweringConfig, largest: Part, part: Part) -> LoweringConfig:
    """A part may have more rows than another, as when it splits its result into heads."""
    sizes = [config.workgroup_tile[loop] for loop in spanned_rows(largest)]
    return config.model_copy(update={"workgroup_tile": placed_tile(part, sizes)})
