"""What the IR says of each dispatch. It loads MLIR, so only workers import it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import prod
from pathlib import Path
from typing import Any

from gpucodegen.compiler.analysis.dispatch import Dispatch, dispatches_of
from gpucodegen.compiler.ir.module import load_dialects, parsed
from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.compiler.stages.per_dispatch import DIALECTS
from gpucodegen.compiler.stages.table import LAUNCH
from gpucodegen.formats.target import Target
from gpucodegen.runtime.arguments import mlir_type
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.runtime.plan import STATUS_BUFFER, has_control_flow
from gpucodegen.runtime.sizes import evaluate, numbered
from gpucodegen.runtime.steps import SizedLaunch
from gpucodegen.tools.inspection.decisions import configurations
from gpucodegen.tools.profile.default_sizes import Call, default_call, first_launches, launches_of_a_call
from gpucodegen.tools.report.flow import flow_of
from gpucodegen.tools.report.tiles import layouts_of, tiling_of
from gpucodegen.tools.report.work import operations_of

Facts = dict[str, Any]
_USERS_OWN = ("transform_dialect", "default")  # These keep the source's ops, which have no rows.


def facts_of(path: Path, target: Target) -> Facts:
    """For a build that failed, only what the configure stage chose."""
    configs = configurations(sorted(path.glob("[1-7]-*.mlir"))[:2])
    facts: dict[str, Facts] = {name: {"name": name, "config": config} for name, config in configs.items()}
    if not (path / LAUNCH).exists():
        return {"dispatches": list(facts.values()), "functions": []}
    folder, read_only = BuiltFolder(path), {}
    calls = first_launches(folder, {})
    for launched in folder.plan["dispatches"]:
        entry = facts.setdefault(launched["name"], {"config": {"pipeline": launched["pipeline"]}})
        entry |= launched
        if not launched["registers"]:  # Only a GPU's assembler reports them.
            del entry["registers"], entry["spill_bytes"]
        if target.unit:
            usage = {"registers": launched["registers"], "shared_bytes": launched["shared_bytes"]}
            entry["occupancy"] = occupancy(target, threads=prod(launched["block"]), **usage).model_dump()
    with _dispatches_in(path / "1-configure.mlir") as dispatches:
        for dispatch in dispatches:
            read_only[dispatch.name] = ["gcg.readonly" in each for each in dispatch.function.arg_attrs]
            if isinstance(call := calls.get(dispatch.name), Call):
                facts[dispatch.name] |= _work(dispatch, call, path)
    with _dispatches_in(path / "4-bufferize.mlir") as dispatches:
        for dispatch in dispatches:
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
    return {"dispatches": list(facts.values()), "functions": functions, "call": _one_call(folder)}


@contextmanager
def _dispatches_in(file: Path) -> Iterator[list[Dispatch]]:
    with parsed(file.read_bytes()) as module:
        load_dialects(*DIALECTS)
        yield dispatches_of(module)


def _work(dispatch: Dispatch, call: Call, path: Path) -> Facts:
    """At the sizes that a profile takes by default."""
    sizes = numbered(call.launch.sizes)
    constants = {each["buffer"]: (path / each["file"]).stat().st_size for each in call.function["constants"]}
    buffers = call.buffer_bytes() | constants | {STATUS_BUFFER: 0}
    work: Facts = {"sizes": call.sizes, "bytes": sum(buffers[name] for name in set(call.launch.buffers))}
    if dispatch.config.pipeline in _USERS_OWN:
        return work
    if tiling := tiling_of(dispatch):
        work["tiling"] = tiling | {"extents": [evaluate(extent, sizes) for extent in tiling["extents"]]}
    operations = {peak: evaluate(count, sizes) for peak, count in operations_of(dispatch).items()}
    return work | {"operations": operations}


def _one_call(folder: BuiltFolder) -> Facts | None:
    """The launches of one call of each function, unless there are loops, which may take any number.

    The site has figures for a dispatch's first launch only, so the others must do the same work.
    """
    if any(map(has_control_flow, folder.plan["functions"])):
        return None
    sizes, calls = default_call(folder, {})
    firsts = {name: call for name, call in calls.items() if isinstance(call, Call)}
    launches = [each for each in launches_of_a_call(folder, {}) if each.dispatch["name"] in firsts]
    if not all(_is_same_work(each, firsts[each.dispatch["name"]].launch) for each in launches):
        return None
    return {"sizes": sizes, "dispatches": [each.dispatch["name"] for each in launches]}


def _is_same_work(one: SizedLaunch, other: SizedLaunch) -> bool:
    """The sizes of one that has a status buffer may only name its words there."""
    return one.sizes == other.sizes or (one.grid == other.grid and STATUS_BUFFER in one.buffers)
