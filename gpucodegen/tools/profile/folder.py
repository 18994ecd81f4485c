"""Profiles every dispatch of a built folder."""

from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.compiler.performance.time_model import Demand, estimate_of, microseconds
from gpucodegen.emulator import UnsupportedKernel
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch
from gpucodegen.tools.profile.default_sizes import Call, first_launches, whole_call
from gpucodegen.tools.profile.estimates import Demands, demands_in, dispatches_in
from gpucodegen.tools.profile.instructions import operations_in
from gpucodegen.tools.profile.memory import peak_of
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.results import Counts, DispatchProfile, Profile
from gpucodegen.tools.profile.sampling import Sampler
from gpucodegen.tools.profile.work import SizedDispatch

_DISTRIBUTED = "5-distribute.mlir"


def profile_folder(path: Path, target: Target, options: ProfileOptions, only: str | None = None) -> Profile:
    """With `only`, it does just what that dispatch's estimate needs."""
    folder = BuiltFolder(path)
    if not target.traits.is_emulated:
        return _uncounted(
            folder, target, options, f"{target.name} runs directly, and only the emulator counts"
        )
    calls, profiles = first_launches(folder, options.sizes), _blank(folder, target, only)
    with (
        dispatches_in(folder, None if only else _DISTRIBUTED) as distributed,
        demands_in(folder, target) as demands,
    ):
        sampler = Sampler(folder, target, distributed)
        for name, profile in profiles.items():
            if isinstance(call := calls[name], str):
                profile.not_counted = call
                continue
            work = demands.sized(call.launch)
            try:
                if not (only and demands.configured(call.launch)):
                    profile.counts = sampler.count(
                        call, options.workgroups, work.most_bytes() if work else None
                    )
            except UnsupportedKernel as refusal:
                profile.not_counted = str(refusal)
                continue
            _estimate(profile, demand := demands.of(call.launch, profile), target)
            if work and profile.counts and demand and not only:
                _bound(profile, profile.counts, work, demand, target)
        return (
            Profile(dispatches=list(profiles.values()))
            if only
            else _of_a_call(folder, profiles, demands, target, options)
        )


def rough_profile(path: Path, target: Target, options: ProfileOptions) -> dict[str, Any]:
    """In a moment, with nothing run."""
    return _uncounted(BuiltFolder(path), target, options, "nothing was run").model_dump()


def _uncounted(folder: BuiltFolder, target: Target, options: ProfileOptions, reason: str) -> Profile:
    profiles = _blank(folder, target, None)
    with demands_in(folder, target) as demands:
        for name, call in first_launches(folder, options.sizes).items():
            profiles[name].not_counted = reason
            if isinstance(call, Call):
                _estimate(profiles[name], demands.of(call.launch, profiles[name]), target)
        return _of_a_call(folder, profiles, demands, target, options)


def _blank(folder: BuiltFolder, target: Target, only: str | None) -> dict[str, DispatchProfile]:
    def blank(dispatch: Dispatch) -> DispatchProfile:
        usage = {"registers": dispatch["registers"], "shared_bytes": dispatch["shared_bytes"]}
        fit = occupancy(target, threads=prod(dispatch["block"]), **usage) if target.unit else None
        return DispatchProfile.model_validate({**dispatch, "occupancy": fit})

    return {name: blank(each) for name, each in folder.dispatches.items() if only in (None, name)}


def _estimate(profile: DispatchProfile, demand: Demand | None, target: Target) -> None:
    if demand:
        profile.estimated_microseconds, profile.limit = estimate_of(demand, target)


def _bound(
    profile: DispatchProfile, counts: Counts, work: SizedDispatch, demand: Demand, target: Target
) -> None:
    """Only bytes and matrix products count: a compiler may find a way round any other op."""
    issued = operations_in(counts.matrix_instructions)
    taken = min((issued or demand.operations) / max(work.products(), 1), 1) or 1
    profile.operations = {peak: round(count * taken) for peak, count in work.operations().items()}
    if target.peak:
        certain = min(issued, work.products()) if "matrix_instructions" in counts.exact else 0
        multiplying = certain / (target.peak.rate(demand.peak) * 1e6)
        needed = counts.global_memory.bytes_needed
        if "global_memory" not in counts.exact:
            # A sample cannot tell whether other workgroups read what it skips. This share they must read.
            needed = min(needed, round(taken * sum(work.most_bytes())))
        profile.bound_microseconds = max(multiplying, needed / (target.peak.gigabytes_per_second * 1e3))


def _of_a_call(
    folder: BuiltFolder,
    profiles: Mapping[str, DispatchProfile],
    demands: Demands,
    target: Target,
    options: ProfileOptions,
) -> Profile:
    """It has a total, which leaves out copies, unless the launches of a call are not known."""
    whole = whole_call(folder, options.sizes)
    for launch in whole.launches:
        profile = profiles[launch.dispatch["name"]]
        profile.launches += 1
        if profile.estimated_microseconds and (demand := demands.of(launch, profile)):
            profile.call_microseconds = (profile.call_microseconds or 0) + microseconds(demand, target)
    times = [each.call_microseconds for each in profiles.values() if each.launches]
    has_total = times and all(times) and not whole.has_unknown_trips
    for profile in () if target.peak else profiles.values():
        profile.estimated_microseconds = None  # With no peaks, it serves only to compare.
    total = sum(filter(None, times)) if has_total and target.peak else None
    return Profile(
        dispatches=list(profiles.values()),
        sizes={name: size for call in whole.calls for name, size in call.sizes.items()},
        has_unknown_trips=whole.has_unknown_trips,
        peak=peak_of(folder, whole.calls, demands.sized),
        estimated_microseconds=total,
    )


def run_job(folder: Path, target: Target, options: ProfileOptions) -> dict[str, Any]:
    return profile_folder(folder, target, options).model_dump()
