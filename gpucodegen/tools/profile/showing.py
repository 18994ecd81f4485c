"""`gpucodegen show` of a model: where its time and its memory go, in place of each dispatch's details."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.inspection.isolation import Isolation
from gpucodegen.tools.inspection.summary import Summary, detail_lines, heading_lines
from gpucodegen.tools.profile.default_sizes import require_known_sizes
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.profile.overview import caveats, is_a_model
from gpucodegen.tools.profile.overview_table import overview_lines
from gpucodegen.tools.profile.results import Profile

_HINT = "--dispatch NAME has one's details, and '*' all; `gpucodegen profile` counts, and measures if it can"


def overview_of(
    summary: Summary, folder: Path, target: Target | None, options: ProfileOptions, isolation: Isolation
) -> dict[str, Any]:
    if summary["failure"] or not (target and is_a_model(len(summary["dispatches"]))):
        return {}
    require_known_sizes(BuiltFolder(folder), options.sizes)
    return {
        "profile": isolation.call("gpucodegen.tools.profile.folder:rough_profile", folder, target, options)
    }


def shown_lines(summary: Summary) -> Iterator[str]:
    yield from heading_lines(summary)
    if "profile" not in summary:
        yield from detail_lines(summary["dispatches"])
        return
    origins = {each["name"]: each["source"] for each in summary["dispatches"] if "source" in each}
    profile = Profile.model_validate(summary["profile"])
    yield from (f"  {line}" for line in (*overview_lines(profile, origins), *caveats(profile), _HINT))
