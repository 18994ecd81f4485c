"""All that the site says of one kernel for one target: its page, its checks' results, and any time."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from gpucodegen.build.cache.keys import implementation_of
from gpucodegen.build.check import Check
from gpucodegen.build.messages.failure import ReportedFailure
from gpucodegen.build.tracked_folder import TrackedFolder
from gpucodegen.tools.inspection.history import failure_of, notes_on
from gpucodegen.tools.inspection.lookup import BuiltKernel
from gpucodegen.tools.profile.overview import is_a_model, is_measured, measured_total, ranked
from gpucodegen.tools.profile.results import Profile
from gpucodegen.tools.report.times import Times
from gpucodegen.verify.verdict import Verdict

Entry = dict[str, Any]


def entry_of(folder: TrackedFolder, built: BuiltKernel, checks: Mapping[str, Check], times: Times) -> Entry:
    failure = failure_of(built)
    if failure and not folder.is_current(checks["page"]):
        with suppress(ReportedFailure):  # No job does this, since a job waits for launch.json.
            folder.make(checks["page"])
    results = {name: _result(folder, check) for name, check in checks.items()}
    entry: Entry = {"dispatches": [], "functions": [], "is_regular": False, "listings": None}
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
    entry["is_a_model"] = is_a_model(len(entry["dispatches"]))
    entry["time"] = None if failure else times.of_a_call(built)
    if rough := entry.pop("rough_profile", None):
        _add(times.of_dispatches(built) or Profile.model_validate(results["profile"] or rough), entry)
    return entry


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


def _add(profile: Profile, entry: Entry) -> None:
    """The dispatches come to be in the order of their shares of the time."""
    dispatches = {each["name"]: each for each in entry["dispatches"]}
    entry["dispatches"] = []
    for own, share, microseconds in ranked(profile):
        dispatch = (
            own.model_dump() | dispatches.pop(own.name) | {"share": share, "microseconds": microseconds}
        )
        if dispatch.get("tf32") and "f32" in (operations := dispatch["operations"]):
            operations["tf32"] = operations.pop("f32")
        entry["dispatches"].append(dispatch)
    entry["dispatches"] += dispatches.values()
    entry["estimate"] = profile.estimated_microseconds
    entry["measured_on"] = profile.device if is_measured(profile) else None
    entry["launches_time"] = measured_total(profile)
    entry |= profile.model_dump(include={"sizes", "has_unknown_trips", "peak"})
