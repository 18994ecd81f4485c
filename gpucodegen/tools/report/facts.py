"""What the IR says of each dispatch. It loads MLIR, so only workers import it."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from gpucodegen.compiler.analysis.dispatch import Dispatch
from gpucodegen.compiler.stages.table import LAUNCH
from gpucodegen.formats.target import Target
from gpucodegen.runtime.arguments import mlir_type
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import STATUS_BUFFER, has_control_flow
from gpucodegen.runtime.sizes import evaluate, numbered
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.tools.inspection.decisions import configurations
from gpucodegen.tools.inspection.sizes import grids_in
from gpucodegen.tools.profile.default_sizes import Call, first_launches, whole_call
from gpucodegen.tools.profile.estimates import CONFIGURED, dispatches_in
from gpucodegen.tools.profile.folder import rough_profile
from gpucodegen.tools.profile.options import ProfileOptions
from gpucodegen.tools.report.flow import flow_of
from gpucodegen.tools.report.tiles import layouts_of, tiling_of
from gpucodegen.verify.origins import origins_of

Facts = dict[str, Any]
_USERS_OWN = ("transform_dialect", "default")  # These keep the source's ops, which have no rows.


def facts_of(path: Path, target: Target) -> Facts:
    """For a build that failed, only what the configure stage chose."""
    configs = configurations(sorted(path.glob("[1-7]-*.mlir"))[:2])
    facts: dict[str, Facts] = {name: {"name": name, "config": config} for name, config in configs.items()}
    if not (path / LAUNCH).exists():
        return {"dispatches": list(facts.values()), "functions": []}
    folder, read_only = BuiltFolder(path), {}
    calls, grids, origins = first_launches(folder, {}), grids_in(folder.plan), origins_of(path)
    for launched in folder.plan["dispatches"]:
        entry = facts.setdefault(launched["name"], {"config": {"pipeline": launched["pipeline"]}})
        entry |= launched | {"grid": grids[launched["name"]], "origin": origins.get(launched["name"])}
        if not launched["registers"]:  # Only a GPU's assembler reports them.
            entry |= {"registers": None, "spill_bytes": None}
    with dispatches_in(folder, CONFIGURED) as dispatches:
        for dispatch in dispatches.values():
            read_only[dispatch.name] = ["gcg.readonly" in each for each in dispatch.function.arg_attrs]
            if isinstance(call := calls.get(dispatch.name), Call):
                facts[dispatch.name] |= _tiled(dispatch, call)
    with dispatches_in(folder, "4-bufferize.mlir") as dispatches:
        for dispatch in dispatches.values():
            if dispatch.name in facts and dispatch.config.pipeline not in _USERS_OWN:
                with suppress(Exception):  # An override may have IR that only the later overrides go on from.
                    facts[dispatch.name]["layouts"] = layouts_of(dispatch, target)
    functions = [
        {
            "name": function["name"],
            "arguments": {each["buffer"]: mlir_type(each) for each in function["arguments"]},
            "results": list(map(mlir_type, function["results"])),
            "flow": flow_of(function, read_only),
        }
        for function in folder.plan["functions"]
    ]
    return {
        "dispatches": list(facts.values()),
        "functions": functions,
        "is_regular": _is_regular(folder),
        "rough_profile": rough_profile(path, target, ProfileOptions()),
    }


def _tiled(dispatch: Dispatch, call: Call) -> Facts:
    """At the sizes that a profile takes by default."""
    if dispatch.config.pipeline in _USERS_OWN or not (tiling := tiling_of(dispatch)):
        return {}
    extents = [evaluate(extent, numbered(call.launch.sizes)) for extent in tiling["extents"]]
    return {"tiling": tiling | {"extents": extents, "sizes": call.sizes}}


def _is_regular(folder: BuiltFolder) -> bool:
    """Whether a call's totals follow from each dispatch's first launch and its number of launches."""
    if any(map(has_control_flow, folder.plan["functions"])):
        return False
    launches = whole_call(folder, {}).launches
    firsts = {each.dispatch["name"]: each for each in reversed(launches)}
    return all(_is_same_work(each, firsts[each.dispatch["name"]]) for each in launches)


def _is_same_work(one: SizedLaunch, other: SizedLaunch) -> bool:
    """The sizes of one that has a status buffer may only name its words there."""
    return one.sizes == other.sizes or (one.grid == other.grid and STATUS_BUFFER in one.buffers)
