"""Names a launch that has failed by its line in the user's program."""

import re

from gpucodegen.runtime.plan import every_step
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.verify.case import Case
from gpucodegen.verify.verdict import Check


def title_of(case: Case, launch: SizedLaunch) -> str:
    """A later launch of a dispatch goes by its own name, which tells the layers apart."""
    name = dispatch = launch.dispatch["name"]
    for step in every_step(case.function["steps"]):
        if step["kind"] == "launch" and step["dispatch"] == dispatch and step["buffers"] == launch.buffers:
            name = step.get("alias", dispatch)
            if step["buffers"] is launch.buffers:
                break
    origin = _origin_of(case, name)
    return f"{name} ({origin})" if origin else name


def add_origin(case: Case, check: Check) -> None:
    """To a check that a dispatch has failed. The emulator's faults begin with its name."""
    if check.failure:
        name = check.subject if check.kind == "dispatch" else check.failure.partition(",")[0]
        check.origin = _origin_of(case, name) if name in case.folder.dispatches else None


def _origin_of(case: Case, dispatch: str) -> str | None:
    """Configure may rename a function, or split it, but keeps its number."""
    if not (stem := re.match(rf"{re.escape(case.function['name'])}_\d+_", dispatch)):
        return None
    return next((text for name, text in case.origins.items() if name.startswith(stem[0])), None)
