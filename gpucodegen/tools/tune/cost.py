"""Ranks candidates by the model of time, where there is no GPU to time them on."""

from pathlib import Path
from typing import Any

from gpucodegen.errors import UserError
from gpucodegen.formats.target import Target
from gpucodegen.tools.profile.folder import profile_folder
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.tune.options import Count


def run_job(folder: Path, target: Target, count: Count) -> dict[str, Any]:
    options = ProfileOptions(sizes=count.sizes)
    (profile,) = profile_folder(folder, target, options, only=count.dispatch).dispatches
    if profile.estimated_microseconds is None:
        raise UserError(str(profile.not_counted))
    return {"cost": profile.estimated_microseconds}
