"""A kernel against the same one in another build: which dispatches changed, and their resources and time."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from gpucodegen.build.batch import Batch
from gpucodegen.build.check import Check
from gpucodegen.build.messages.failure import StageFailure
from gpucodegen.build.runner import Runner
from gpucodegen.build.tracked_folder import TrackedFolder
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.errors import UserError
from gpucodegen.formats.tuning import imported_name
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.inspection.diff.changes import change_between
from gpucodegen.tools.inspection.diff.differences import differ
from gpucodegen.tools.inspection.diff.patches import Patch, Version
from gpucodegen.tools.inspection.launches import launches_in
from gpucodegen.tools.inspection.listings import ASSEMBLY, CODE, listings_in, read_listing
from gpucodegen.tools.inspection.lookup import BuiltKernel, built_kernels
from gpucodegen.tools.inspection.sizes import grids_in
from gpucodegen.tools.profile.overview import is_measured, measured_total
from gpucodegen.tools.profile.results import Profile
from gpucodegen.tools.report.sections import functions_in
from gpucodegen.tools.report.times import Times

Figures = dict[str, Any]
_MOST_LINES, _LONGEST_LINE, _CONTEXT = 200, 2_000, 2  # Of a dispatch's patch.


class OtherBuild:
    """Nothing is written in it. With `counts`, its changed kernels are profiled as this build's are."""

    def __init__(self, out: Path, batch: Batch, profiling: Check, times: Times, *, counts: bool) -> None:
        self._kernels = {(each.target, each.name): each for each in built_kernels(out)}
        self._batch, self._profiling, self._times, self._counts = batch, profiling, times, counts

    def removed(self) -> list[str]:
        """Its kernels that this build lacks, for this build's targets."""
        targets = {folder.compilation.target.name for folder in self._batch.folders()}
        gone = (each for each in self._kernels.values() if each.name not in self._batch.kernels)
        return [f"{each.target}/{each.name}" for each in gone if each.target in targets]

    def compared_with(self, folder: TrackedFolder, new: BuiltKernel) -> dict[str, Any]:
        """Each figure is a pair: the other build's, and then this one's."""
        if not (old := self._kernels.get((new.target, new.name))):
            return {"status": "added"}
        change = change_between(old, new)
        if change.status != "changed":
            return {"status": change.status}
        profiles = [self._profile(folder, each.folder) for each in (old, new)]
        timed = [self._times.of_dispatches(each) for each in (old, new)]
        calls = [self._times.of_a_call(each) for each in (old, new)]
        if timed[0] and timed[1] and timed[0].sizes != timed[1].sizes:
            timed = [None, None]
        if calls[0] and calls[1] and calls[0]["sizes"] != calls[1]["sizes"]:
            calls = [None, None]
        sides = list(map(_figures, (old.folder, new.folder), profiles, timed))
        return {
            "status": change.status,
            "details": [each for each in change.details if each.partition(":")[0] not in sides[0] | sides[1]],
            "estimate": [each and each.estimated_microseconds for each in profiles],
            "time": [each and each["microseconds"] for each in calls],
            "launches_time": [each and measured_total(each) for each in timed],
            "dispatches": list(_changed(old.folder, new.folder, *sides)),
        }

    def _profile(self, folder: TrackedFolder, path: Path) -> Profile | None:
        """By today's model of time on both sides, so that only the kernel differs. The cache keeps it."""
        compilation, services, check = (
            replace(folder.compilation, folder=path),
            self._batch.services,
            self._profiling,
        )
        with suppress(OSError, UserError, StageFailure):
            key = compilation.key(check, inputs := compilation.read_inputs(check))
            if not (product := services.store.get(key)) and self._counts:
                runner = Runner(services.store, services.workers, services.snapshot)
                runner.keep(check, [(key, product := compilation.run(check, inputs, runner))])
            return Profile.model_validate_json(product.files[check.outputs[0]]) if product else None
        return None


def _figures(folder: Path, profile: Profile | None, timed: Profile | None) -> dict[str, Figures]:
    plan = BuiltFolder(folder).plan
    grids, launches = grids_in(plan), Counter(each["dispatch"] for each in launches_in(plan))
    figures: dict[str, Figures] = {
        each["name"]: {**each, "grid": grids[each["name"]], "launches": launches[each["name"]]}
        for each in plan["dispatches"]
    }
    for each in profile.dispatches if profile else ():
        figures[each.name]["estimate"] = each.estimated_microseconds and each.call_microseconds
    if timed and is_measured(timed):
        for each in timed.dispatches:
            figures[each.name]["time"] = (each.measured_microseconds or 0) * each.launches
    return figures


def _changed(
    old: Path, new: Path, before: Mapping[str, Figures], after: Mapping[str, Figures]
) -> Iterator[dict[str, Any]]:
    @cache
    def functions(folder: Path, file: str) -> dict[str, str]:
        lines = read_listing(folder, file).split("\n")
        return {name: "\n".join(lines[at.start : at.stop]) for name, at in functions_in(lines, file).items()}

    def versions(name: str, file: str) -> tuple[str, str]:
        found = (functions(folder, file) for folder in (old, new))
        one, other = (each.get(name) or each.get(imported_name(name), "") for each in found)
        return one, other

    files = [name for name in listings_in(new) if name.endswith(CODE) and name != SOURCE]
    files = [name for name in files if (old / name).is_file()]
    for name in {**after, **before}:
        row = {"name": name, "sides": [before.get(name), after.get(name)]}
        if name not in before or name not in after:
            yield row | {"status": "added" if name in after else "removed"}
            continue
        plans = [
            {key: side[name][key] for key in side[name].keys() - {"estimate", "time"}}
            for side in (before, after)
        ]
        if plans[0] != plans[1] or any(
            differ(*versions(name, each), each) for each in files if each in ASSEMBLY
        ):
            file = next((each for each in files if differ(*versions(name, each), each)), None)
            yield row | {"status": "changed", "patch": file and _patch(file, *versions(name, file))}


def _patch(file: str, old: str, new: str) -> dict[str, Any]:
    hunks: Any = Patch(Version(file, old), Version(file, new)).to_json(_CONTEXT)["hunks"]
    rows = [row for hunk in hunks for row in ({"kind": "gap", "text": ""}, *hunk)][1:]
    lines = [(row["kind"], row["text"][:_LONGEST_LINE]) for row in rows[:_MOST_LINES]]
    return {"file": file, "lines": lines, "left_out": len(rows) - len(lines)}
