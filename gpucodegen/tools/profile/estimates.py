"""Asks the model of time about a built folder's launches. It loads MLIR, so only workers import it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil, prod

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.ir.module import load_dialects, parsed
from gpucodegen.compiler.performance.time_model import Demand, Work
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.stages.per_dispatch import DIALECTS
from gpucodegen.compiler.symbolic.index import Index
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.sizes import numbered
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.tools.profile.instructions import multiply_adds
from gpucodegen.tools.profile.results import Counts, DispatchProfile

_CONFIGURED = "1-configure.mlir"
_REQUESTS_IN_FLIGHT = 4  # Of one warp, in the pipelines that stream.
_PHASE_BYTES = 128


class Demands:
    """A matrix pipeline works its demand out from its configuration. Any other's comes from its counts."""

    def __init__(self, dispatches: Mapping[str, Dispatch], target: Target) -> None:
        self._dispatches, self._target = dispatches, target
        self._known: dict[tuple[object, ...], Demand | None] = {}

    def of(self, launch: SizedLaunch, profile: DispatchProfile) -> Demand | None:
        if (key := (profile.name, *launch.sizes)) not in self._known:
            self._known[key] = self.configured(launch)
        if self._known[key] or not (profile.counts and profile.occupancy):
            return self._known[key]
        return _counted(launch, profile.counts, profile.occupancy.workgroups, self._target)

    def configured(self, launch: SizedLaunch) -> Demand | None:
        if (dispatch := self._dispatches.get(launch.dispatch["name"])) is None:
            return None
        sizes = numbered(launch.sizes)

        def size_of(size: Index) -> int:
            """What the sizes do not settle, such as a sequence's length, is at its most."""
            known = size.substitute(lambda each: Index.of(sizes[str(each)]) if str(each) in sizes else None)
            return known.bounds[1]

        return pipeline_of(dispatch).demand(dispatch, self._target, size_of)


@contextmanager
def demands_in(folder: BuiltFolder, target: Target) -> Iterator[Demands]:
    if not (folder.path / _CONFIGURED).exists():  # As in a folder that was cut down to what runs.
        yield Demands({}, target)
        return
    with parsed(folder.read_bytes(_CONFIGURED)) as module:
        load_dialects(*DIALECTS)
        yield Demands({each.name: each for each in dispatches_of(module)}, target)


def _counted(launch: SizedLaunch, counts: Counts, resident: int, target: Target) -> Demand:
    """A step is one trip to memory. The counts may be of another launch, whose workgroups do as much each."""
    memory, shared = counts.global_memory, (counts.shared_in_main_loop, counts.shared_elsewhere)
    warps = counts.workgroups * ceil(prod(launch.dispatch["block"]) / target.warp_size)
    needed = memory.bytes_needed * prod(launch.grid) / counts.workgroups
    steps = max(memory.requests / warps / _REQUESTS_IN_FLIGHT, 1)
    operations = 2 * sum(count * multiply_adds(name) for name, count in counts.matrix_instructions.items())
    phases = memory.requests + sum(each.phases + each.conflicts for each in shared)
    totals = (
        operations,
        (counts.instructions or 0) * target.warp_size,
        phases * _PHASE_BYTES,
        memory.bytes_moved,
    )
    return Demand(
        tiles=prod(launch.grid),
        step=Work(*(total / counts.workgroups / steps for total in totals)),
        steps=steps,
        longest=steps,
        cache_bytes=needed,
        memory_bytes=needed,
        operations=operations,
        peak="f16",
        resident=max(resident, 1),
    )
