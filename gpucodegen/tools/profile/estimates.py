"""Asks the model of time about a built folder's launches. It loads MLIR, so only workers import it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil, prod

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.ir.module import load_dialects, parsed
from gpucodegen.compiler.layouts.shared import ACCESS_BYTES
from gpucodegen.compiler.performance.time_model import Demand, Work
from gpucodegen.compiler.pipelines.selection import pipeline_of
from gpucodegen.compiler.stages.per_dispatch import DIALECTS
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.tools.profile.instructions import operations_in
from gpucodegen.tools.profile.results import Counts, DispatchProfile
from gpucodegen.tools.profile.work import SizedDispatch

CONFIGURED = "1-configure.mlir"
_REQUESTS_IN_FLIGHT = 4  # Of one warp, in the pipelines that stream.
_PHASE_BYTES = 128


class Demands:
    """A matrix pipeline works its demand out from its configuration. Any other's comes from its counts, or
    more roughly from its sizes.
    """

    def __init__(self, dispatches: Mapping[str, Dispatch], target: Target) -> None:
        self._dispatches, self._target = dispatches, target
        self._known: dict[tuple[object, ...], Demand | None] = {}

    def of(self, launch: SizedLaunch, profile: DispatchProfile) -> Demand | None:
        if (key := (profile.name, *launch.sizes)) not in self._known:
            self._known[key] = self.configured(launch) or self._unconfigured(launch, profile)
        return self._known[key]

    def sized(self, launch: SizedLaunch) -> SizedDispatch | None:
        dispatch = self._dispatches.get(launch.dispatch["name"])
        return SizedDispatch(dispatch, launch.sizes) if dispatch else None

    def configured(self, launch: SizedLaunch) -> Demand | None:
        if (work := self.sized(launch)) is None:
            return None
        return pipeline_of(work.dispatch).demand(work.dispatch, self._target, work.size_of)

    def _unconfigured(self, launch: SizedLaunch, profile: DispatchProfile) -> Demand | None:
        resident = profile.occupancy.workgroups if profile.occupancy else 1
        if profile.counts:
            return _counted(launch, profile.counts, resident, self._target)
        work = self.sized(launch)
        return _from_sizes(launch, work, resident, self._target) if work else None


@contextmanager
def demands_in(folder: BuiltFolder, target: Target) -> Iterator[Demands]:
    with dispatches_in(folder, CONFIGURED) as dispatches:
        yield Demands(dispatches, target)


@contextmanager
def dispatches_in(folder: BuiltFolder, file: str | None) -> Iterator[dict[str, Dispatch]]:
    if not (file and (folder.path / file).exists()):  # As in a folder that was cut down to what runs.
        yield {}
        return
    with parsed(folder.read_bytes(file)) as module:
        load_dialects(*DIALECTS)
        yield {each.name: each for each in dispatches_of(module)}


def _from_sizes(launch: SizedLaunch, work: SizedDispatch, resident: int, target: Target) -> Demand:
    """As if each byte moved once, in whole accesses."""
    tiles, threads, needed = prod(launch.grid), prod(launch.dispatch["block"]), sum(work.most_bytes())
    steps = max(needed / (tiles * threads * ACCESS_BYTES * _REQUESTS_IN_FLIGHT), 1) if target.unit else 1
    idle_lanes = max(target.warp_size / threads, 1)
    instructions = sum(work.operations().values()) * idle_lanes
    return Demand(
        tiles=tiles,
        step=Work(instructions=instructions / tiles / steps, port_bytes=needed / tiles / steps),
        steps=steps,
        longest=steps,
        cache_bytes=needed,
        memory_bytes=needed,
        resident=max(resident, 1),
    )


def _counted(launch: SizedLaunch, counts: Counts, resident: int, target: Target) -> Demand:
    """A step is one trip to memory. The counts may be of another launch, whose workgroups do as much each."""
    memory, shared = counts.global_memory, (counts.shared_in_main_loop, counts.shared_elsewhere)
    warps = counts.workgroups * ceil(prod(launch.dispatch["block"]) / target.warp_size)
    needed = memory.bytes_needed * prod(launch.grid) / counts.workgroups
    steps = max(memory.requests / warps / _REQUESTS_IN_FLIGHT, 1)
    operations = operations_in(counts.matrix_instructions)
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
