"""Profiles every dispatch of a built folder."""

from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.emulator import UnsupportedKernel
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.profile.default_sizes import first_launches
from gpucodegen.tools.profile.occupancy import occupancy
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.results import DispatchProfile, Profile
from gpucodegen.tools.profile.sampling import Sampler


def profile_folder(path: Path, target: Target, options: ProfileOptions, only: str | None = None) -> Profile:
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
    profiles = []
    for dispatch in folder.plan["dispatches"]:
        if only not in (None, dispatch["name"]):
            continue
        usage = {"registers": dispatch["registers"], "shared_bytes": dispatch["shared_bytes"]}
        profile = DispatchProfile(
            name=dispatch["name"],
            pipeline=dispatch["pipeline"],
            spill_bytes=dispatch["spill_bytes"],
            occupancy=occupancy(target, threads=prod(dispatch["block"]), **usage),
            **usage,
        )
        profiles.append(profile)
        if isinstance(call := calls[profile.name], str):
            profile.not_counted = call
            continue
        try:
            profile.counts = sampler.count(call, options.workgroups)
        except UnsupportedKernel as refusal:
            profile.not_counted = str(refusal)
    return Profile(dispatches=profiles)


def run_job(folder: Path, target: Target, options: ProfileOptions) -> dict[str, Any]:
    return profile_folder(folder, target, options).model_dump()
