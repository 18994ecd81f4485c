"""What `gpucodegen show` says of a kernel: each dispatch's pipeline, sizes and resources."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from math import prod
from typing import Any, get_args

from gpucodegen.compiler.performance.occupancy import occupancy
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.formats.options import PipelineName
from gpucodegen.formats.target import Target
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.inspection.history import failure_of, notes_on
from gpucodegen.tools.inspection.isolation import Isolation
from gpucodegen.tools.inspection.launches import aliases_in
from gpucodegen.tools.inspection.listings import listings_in
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.tools.inspection.sizes import grids_in
from gpucodegen.tools.inspection.terminal import painted

Summary = dict[str, Any]
_NOT_SIZES = ("pipeline", "strategy", "reason", "declined", "shared_bytes")
_LAUNCHED = ("grid", "block", "registers", "spill_bytes", "shared_bytes")
_ALIASES_SHOWN = 4
_ORDER = {name: place for place, name in enumerate(get_args(PipelineName))}


def summary_of(kernel: BuiltKernel, target: Target | None, isolation: Isolation) -> Summary:
    """For a build that failed, as much as its files tell."""
    names = [name for name in listings_in(kernel.folder) if name.endswith(".mlir") and name != SOURCE]
    configs = isolation.call(
        "gpucodegen.tools.inspection.decisions:configurations", [kernel.folder / name for name in names]
    )
    dispatches = {name: _chosen(config) for name, config in configs.items()}
    failure = failure_of(kernel)
    plan = None if failure else BuiltFolder(kernel.folder).plan
    aliases, grids = (aliases_in(plan), grids_in(plan)) if plan else ({}, {})
    for launched in plan["dispatches"] if plan else ():
        dispatch = dispatches.setdefault(launched["name"], _chosen({"pipeline": launched["pipeline"]}))
        dispatch |= {key: value for key, value in launched.items() if key in _LAUNCHED}
        dispatch["grid"] = grids[launched["name"]]
        dispatch["aliases"] = [alias for alias, name in aliases.items() if name == launched["name"]]
        if target and target.unit:
            usage = {"registers": launched["registers"], "shared_bytes": launched["shared_bytes"]}
            dispatch["occupancy"] = occupancy(target, threads=prod(launched["block"]), **usage).model_dump()
    origins = isolation.call("gpucodegen.verify.origins:briefly", kernel.folder)
    for name in dispatches.keys() & origins.keys():
        dispatches[name]["source"] = origins[name]
    return {
        "kernel": kernel.name,
        "target": kernel.target,
        "folder": str(kernel.folder),
        "failure": failure,
        "notes": notes_on(kernel),
        "dispatches": [{"name": name, **dispatch} for name, dispatch in dispatches.items()],
    }


def heading_lines(summary: Summary) -> Iterator[str]:
    yield painted(summary["folder"], "bold")
    if summary["failure"]:
        yield painted(f"  {summary['failure']}", "red")
    yield from (painted(f"  note: {note}", "yellow") for note in summary["notes"])
    if not (summary["dispatches"] or summary["failure"]):
        yield "  it needs no dispatch"


def dispatches_named(summary: Summary, patterns: Sequence[str]) -> list[dict[str, Any]]:
    """A launch's own name finds the dispatch that it shares."""
    return [
        each
        for each in summary["dispatches"]
        if any(
            fnmatchcase(name, pattern)
            for name in (each["name"], *each.get("aliases", ()))
            for pattern in patterns
        )
    ]


def detail_lines(dispatches: Iterable[dict[str, Any]]) -> Iterator[str]:
    for dispatch in dispatches:
        yield f"  {painted(dispatch['name'], 'cyan')}"
        yield from (f"    {label:<10} {text}" for label, text in _facts(dispatch))


def _chosen(config: dict[str, Any]) -> dict[str, Any]:
    declined = config.get("declined", {})
    return {
        "pipeline": config["pipeline"],
        "strategy": config.get("strategy"),
        "reason": config.get("reason"),
        "sizes": {key: value for key, value in config.items() if key not in _NOT_SIZES},
        "declined": {name: declined[name] for name in sorted(declined, key=lambda name: _ORDER.get(name, 0))},
    }


def _facts(dispatch: dict[str, Any]) -> Iterator[tuple[str, str]]:
    pipeline = dispatch["pipeline"] + (f" ({dispatch['strategy']})" if dispatch["strategy"] else "")
    yield "pipeline", painted(pipeline, "bold") + (f": {dispatch['reason']}" if dispatch["reason"] else "")
    if source := dispatch.get("source"):
        yield "source", source
    if aliases := dispatch.get("aliases"):
        listed = ", ".join(aliases[:_ALIASES_SHOWN] + ["..."] * (len(aliases) > _ALIASES_SHOWN))
        yield "launches", f"{1 + len(aliases)}, also as {listed}"
    if sizes := dispatch["sizes"]:
        yield "sizes", ", ".join(f"{key}: {_as_yaml(value)}" for key, value in sizes.items())
    if "grid" in dispatch:
        yield "launch", f"grid {_as_yaml(dispatch['grid'])}, block {_as_yaml(dispatch['block'])}"
        spilled = painted(f"{dispatch['spill_bytes']:,} bytes spilled", "red")
        if dispatch["registers"]:  # Only a GPU's assembler reports them.
            spills = spilled if dispatch["spill_bytes"] else "no spills"
            yield "registers", f"{dispatch['registers']}, {spills}"
        yield "shared", f"{dispatch['shared_bytes']:,} bytes"
    if fits := dispatch.get("occupancy"):
        groups = f"{fits['workgroups']} workgroup{'s' * (fits['workgroups'] != 1)}"
        yield (
            "occupancy",
            f"{fits['warps']} of {fits['max_warps']} warps, in {groups}; limited by {fits['limit']}",
        )
    by_reason: dict[str, list[str]] = {}
    for name, reason in dispatch["declined"].items():
        by_reason.setdefault(reason, []).append(name)
    for place, (reason, names) in enumerate(by_reason.items()):
        yield "" if place else "declined", f"{', '.join(names)}: {reason}"


def _as_yaml(value: object) -> str:
    """As a tuning file would have it."""
    if isinstance(value, list):
        return f"[{', '.join(map(_as_yaml, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)
