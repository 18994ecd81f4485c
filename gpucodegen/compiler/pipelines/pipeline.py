"""What every pipeline has."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.performance.time_model import Demand
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.formats.lowering import LoweringConfig, Rejection
from gpucodegen.formats.options import PipelineName
from gpucodegen.formats.target import Target
from gpucodegen.formats.tuning import Tuning
from gpucodegen.formats.vendors import Processor

# The functions behind steps, as stages/steps.py calls them.
Rewrite = Callable[[Dispatch], None]
TargetRewrite = Callable[[Dispatch, Target], None]


class Pipeline(ABC):
    """A pipeline only lists its steps, so that editing one reruns its own stage and no earlier one."""

    name: PipelineName
    strategy: str = ""  # Tells apart those that share a name.
    processor: Processor = "gpu"  # It is tried for the vendors of that kind.
    units: tuple[str, ...] = ()  # The matrix units whose instructions it can use.
    takes_attention = False
    is_refinement = False  # A later pipeline takes all that it takes, and gets any tuning that it refuses.
    tile: Sequence[Rewrite]
    vectorize: Sequence[Rewrite] = ()
    distribute: Sequence[TargetRewrite]

    @abstractmethod
    def configure(self, dispatch: Dispatch, target: Target, tuning: Tuning) -> LoweringConfig | Rejection:
        """The sizes to use. `target` has the shared memory that the options leave.

        It takes from `tuning` what it can. Selection refuses a result that differs from the rest.
        """

    def unsuited_to(self, dispatch: Dispatch) -> Rejection | None:
        """Asked before anything else is."""
        return Rejection("it is attention") if dispatch.is_attention and not self.takes_attention else None

    def as_tiled(self, dispatch: Dispatch) -> AbstractContextManager[Dispatch]:
        """The dispatch with the loops that the sizes are for. It is what `configure` gets."""
        return nullcontext(dispatch)

    def candidates(
        self, dispatch: Dispatch, target: Target, tuning: Tuning
    ) -> list[LoweringConfig | Rejection]:
        """For a pipeline that compares several: all that fit, the best first, or else why none does."""
        return []

    def demand(self, dispatch: Dispatch, target: Target, size_of: Callable[[Index], int]) -> Demand | None:
        """Of a configured dispatch, if the configuration says enough. Otherwise it has to be counted."""
        return None

    def held_at_once(self, config: LoweringConfig) -> int:
        """How many elements a workgroup's vectors have."""
        return math.prod(config.workgroup_tile)

    def tile_lengths(self, dispatch: Dispatch) -> tuple[int, list[int]]:
        """How many sizes `workgroup_tile` has, and how many each of `serial_tiles`."""
        return len(dispatch.rows), [len(loops) for _, loops in dispatch.serial_loops()]
