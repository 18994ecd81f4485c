"""Profiles every dispatch of a built folder."""

from collections.abc import Mapping
from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.compiler.performance.time_model import microseconds
from gpucodegen.emulator import UnsupportedKernel
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import Dispatch, has_control_flow
from gpucodegen.tools.profile.default_sizes import Call, first_launches, launches_of_a_call
from gpucodegen.tools.profile.estimates import Demands, demands_in
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.results import DispatchProfile, Profile
from gpucodegen.tools.profile.sampling import Sampler


def profile_folder(path: Path, target: Target, options: ProfileOptions, only: str | None = None) -> Profile:
    """With `only`, it does just what that dispatch's estimate needs."""
    folder = BuiltFolder(path)
    if not target.traits.is_emulated:
        reason = f"{target.name} runs directly, and only the emulator counts"
        return Profile(
            dispatches=[
                DispatchProfile.model_validate({**each, "not_counted": reason})
                for each in folder.plan["dispatches"]
            ]
        )
    sampler, calls = Sampler(folder, target), first_launches(folder, options.sizes)
    profiles = {
        name: _uncounted(each, target) for name, each in folder.dispatches.items() if only in (None, name)
    }
    with demands_in(folder, target) as demands:
        for name, profile in profiles.items():
            if isinstance(call := calls[name], str):
                profile.not_counted = call
                continue
            if not (only and demands.configured(call.launch)):
                _count(profile, sampler, call, options)
            demand = demands.of(call.launch, profile)
            profile.estimated_microseconds = microseconds(demand, target) if demand else None
        whole = None if only or not target.peak else _of_a_call(folder, profiles, demands, target, options)
    for profile in () if only or target.peak else profiles.values():
        profile.estimated_microseconds = None  # With no peaks, it serves only to compare candidates.
    return Profile(dispatches=list(profiles.values()), estimated_microseconds=whole)


def _uncounted(dispatch: Dispatch, target: Target) -> DispatchProfile:
    usage = {"registers": dispatch["registers"], "shared_bytes": dispatch["shared_bytes"]}
    fit = occupancy(target, threads=prod(dispatch["block"]), **usage)
    return DispatchProfile.model_validate({**dispatch, "occupancy": fit})


def _count(profile: DispatchProfile, sampler: Sampler, call: Call, options: ProfileOptions) -> None:
    try:
        profile.counts = sampler.count(call, options.workgroups)
    except UnsupportedKernel as refusal:
        profile.not_counted = str(refusal)


def _of_a_call(
    folder: BuiltFolder,
    profiles: Mapping[str, DispatchProfile],
    demands: Demands,
    target: Target,
    options: ProfileOptions,
) -> float | None:
    """Of each function, unless one has a loop, which may take any number of trips."""
    if any(map(has_control_flow, folder.plan["functions"])):
        return None
    launches = launches_of_a_call(folder, options.sizes)
    found = [demands.of(each, profiles[each.dispatch["name"]]) for each in launches]
    times = [microseconds(each, target) for each in found if each]
    return sum(times) if times and len(times) == len(launches) else None


def run_job(folder: Path, target: Target, options: ProfileOptions) -> dict[str, Any]:
    return profile_folder(folder, target, options).model_dump()
