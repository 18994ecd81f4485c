"""Profiles one built folder, and times it where there is a device to run it on."""

from pathlib import Path

from gpucodegen.errors import UserError
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.gpu.driver import OR_EMULATE
from gpucodegen.tools.inspection.isolation import Isolation
from gpucodegen.tools.profile.default_sizes import require_known_sizes
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.results import Profile


def profiled(
    path: Path, target: Target, options: ProfileOptions, on: str | None, isolation: Isolation
) -> Profile:
    """Without `on`, a machine that has no such device is no error."""
    require_known_sizes(BuiltFolder(path), options.sizes)
    profile = Profile.model_validate(
        isolation.call("gpucodegen.tools.profile.folder:run_job", path, target, options)
    )
    if on == "emulator":
        return profile
    is_cpu = target.traits.processor == "cpu"
    try:
        if not (is_cpu or target.traits.is_emulated):
            raise UserError(f"{target.name} has no timer")
        function = "gpucodegen.tools.profile.measuring:measure"
        profile.device, times = isolation.call(function, path, options.sizes, on if is_cpu else on or "gpu")
    except UserError as error:
        if on:
            raise
        profile.not_measured = str(error).removesuffix(f", {OR_EMULATE}")
        return profile
    for dispatch in profile.dispatches:
        dispatch.measured_microseconds = times.get(dispatch.name)
    return profile
