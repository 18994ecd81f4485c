"""The line of the source that a launch comes from."""

import json
import re

from gpucodegen.errors import UserError
from gpucodegen.runtime.plan import every_step
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.verify.case import Case
from gpucodegen.verify.verdict import Check

_IMPORTED = "0-import.mlir"  # Later files have one function for all the launches of the same code.
_LOCATIONS = "locations.json"


def title_of(case: Case, launch: SizedLaunch) -> str:
    """A later launch of a dispatch goes by its own name, which tells the layers apart."""
    name = dispatch = launch.dispatch["name"]
    for step in every_step(case.function["steps"]):
        if step["kind"] == "launch" and step["dispatch"] == dispatch and step["buffers"] == launch.buffers:
            name = step.get("alias", dispatch)
            if step["buffers"] is launch.buffers:
                break
    line = _line_of(case, name)
    return f"{name} (source line {line})" if line else name


def add_line(case: Case, check: Check) -> None:
    """To a check that a dispatch has failed. The emulator's faults begin with its name."""
    if check.failure:
        name = check.subject if check.kind == "dispatch" else check.failure.partition(",")[0]
        check.line = _line_of(case, name) if name in case.folder.dispatches else None


def _line_of(case: Case, dispatch: str) -> int | None:
    """Configure may rename a function, or split it, but keeps its number."""
    if not (stem := re.match(rf"{re.escape(case.function['name'])}_\d+_", dispatch)):
        return None
    try:
        pattern = rf'func\.func @"?{re.escape(stem[0])}.*?^  \}}(?: loc\([^"\n]*"(\w+)")?'
        found = re.search(pattern, case.folder.read_text(_IMPORTED), re.M | re.S)
        return int(json.loads(case.folder.read_bytes(_LOCATIONS))["ops"][found[1]][0]) if found else None
    except (UserError, ValueError, KeyError):
        return None
