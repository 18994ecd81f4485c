"""A dispatch's sizes, s0, s1 and so on, in the names of its function's arguments."""

import re
from collections.abc import Sequence

from gpucodegen.runtime.plan import LaunchPlan, Size
from gpucodegen.tools.inspection.launches import launches_in


def grids_in(plan: LaunchPlan) -> dict[str, list[Size]]:
    """Of each dispatch's first launch."""
    sizes = {launch["dispatch"]: launch["sizes"] for launch in reversed(list(launches_in(plan)))}
    return {
        each["name"]: [_spelt_out(extent, sizes.get(each["name"], ())) for extent in each["grid"]]
        for each in plan["dispatches"]
    }


def _spelt_out(size: Size, sizes: Sequence[Size]) -> Size:
    def named(found: re.Match[str]) -> str:
        text = str(sizes[int(found[1])]) if int(found[1]) < len(sizes) else found[0]
        return text if re.fullmatch(r"\w+", text) or found[0] == size else f"({text})"

    return size if isinstance(size, int) else re.sub(r"\bs(\d+)\b", named, size)
