"""All that the site says of one kernel for one target: its page, its checks' results, and any time."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from gpucodegen.build.cache.keys import implementation_of
from gpucodegen.build.check import Check
from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.build.tracked_folder import TrackedFolder
from gpucodegen.runtime.timing.results import Results, fingerprint
from gpucodegen.tools.inspection.history import failure_of, notes_on
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.verify.verdict import Verdict

Entry = dict[str, Any]


def entry_of(
    folder: TrackedFolder, built: BuiltKernel, checks: Mapping[str, Check], timings: list[Results]
) -> Entry:
    failure = failure_of(built)
    if failure and not folder.is_current(checks["page"]):
        with suppress(ReportedFailure):  # No job does this, since a job waits for launch.json.
            folder.make(checks["page"])
    results = {name: _result(folder, check) for name, check in checks.items()}
    entry: Entry = {"dispatches": [], "functions": [], "call": None, "listings": ""}
    entry |= (results["page"] or {}) | {"kernel": built.name, "target": built.target, "failure": failure}
    entry["notes"] = notes_on(built) + [
        f"has a tuning entry for {name}" for name in folder.compilation.tuning
    ]
    for name, check in checks.items():
        if not results[name] and (problem := folder.records.last_failure(check)):
            entry["notes"].append(f"the {name} job failed: {problem}")
    if results["verify"]:
        verdict = Verdict.from_json(results["verify"])
        entry["verdict"] = {"outcome": verdict.outcome, "text": repr(verdict)}
    profile = results["profile"] or {}
    profiles = {each["name"]: each for each in profile.get("dispatches", ())}
    entry["estimate"] = profile.get("estimated_microseconds")
    for dispatch in entry["dispatches"]:
        own = profiles.get(dispatch["name"], {})
        dispatch["counts"], dispatch["estimate"] = own.get("counts"), own.get("estimated_microseconds")
        _place(dispatch)
    entry["time"] = None if failure else _time(built, timings)
    return entry


def row_of(entry: Entry) -> Entry:
    """The figures of the table: the worst of any dispatch, or the totals of one call."""
    dispatches, call, time = entry["dispatches"], entry["call"], entry["time"]
    by_name = {each["name"]: each for each in dispatches}
    called = [by_name[name] for name in call["dispatches"]] if call else dispatches
    counts = [each["counts"] for each in called if each["counts"]]
    memory = [each["global_memory"] for each in counts]
    shared = [each[place] for each in counts for place in ("shared_in_main_loop", "shared_elsewhere")]
    fits = [each["occupancy"] for each in dispatches if "occupancy" in each]
    estimate, is_comparable = entry["estimate"], call and time and time["sizes"] == call["sizes"]
    return {
        "kernel": entry["kernel"],
        "target": entry["target"],
        "status": "failed" if entry["failure"] else entry.get("verdict", {}).get("outcome", "built"),
        "notes": entry["notes"] + [entry["failure"]] * bool(entry["failure"]),
        "pipelines": list(dict.fromkeys(each["config"]["pipeline"] for each in dispatches)),
        "dispatches": len(dispatches),
        **{
            key: max((each[key] for each in dispatches if key in each), default=None)
            for key in ("registers", "spill_bytes", "shared_bytes")
        },
        "occupancy": min((each["warps"] / each["max_warps"] for each in fits), default=None),
        "traffic": _ratio(memory, "bytes_moved", "bytes_needed"),
        "efficiency": _ratio(memory, "bytes_asked", "bytes_moved"),
        "conflicts": _ratio(shared, "conflicts", "phases"),
        "estimate": estimate,
        "time": time and time["microseconds"],
        "share": estimate / time["microseconds"] if estimate and is_comparable else None,
    }


def _result(folder: TrackedFolder, check: Check) -> Entry | None:
    """This run has seen to the pages, so their many inputs need not be read again."""
    if check.name == "page":
        record = folder.records.read(check)
        is_current = record is not None and implementation_of(check).key.items() <= record.key.items()
    else:
        is_current = folder.is_current(check)
    with suppress(OSError, ValueError):
        return (
            dict(json.loads((folder.compilation.folder / check.outputs[0]).read_bytes()))
            if is_current
            else None
        )
    return None


def _place(dispatch: Entry) -> None:
    """What the roofline needs."""
    counts = dispatch["counts"]
    if counts and counts["sizes"] == dispatch.get("sizes"):  # A launch may touch only part of a buffer.
        dispatch["bytes"] = counts["global_memory"]["bytes_needed"]
    if dispatch.get("tf32") and "f32" in (operations := dispatch.get("operations", {})):
        operations["tf32"] = operations.pop("f32")


def _time(built: BuiltKernel, timings: list[Results]) -> Entry | None:
    """The last that was taken of this very binary."""
    timed = [(results, build) for results in timings for _, build in results.timed(built.name)]
    ours = fingerprint(built.folder) if timed else None
    for results, build in reversed(timed):
        if build.get("fingerprint") == ours:
            return {**build["time"], "device": results.device, "sizes": build.get("sizes", {})}
    return None


def _ratio(counts: Iterable[Entry], part: str, whole: str) -> float | None:
    pairs = [(each[part], each[whole]) for each in counts]
    total = sum(count for _, count in pairs)
    return sum(count for count, _ in pairs) / total if total else None
