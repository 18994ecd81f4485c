"""What has changed from one build of a kernel to another, and from one whole build to another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from gpucodegen.compiler.stages.table import LAUNCH, SOURCE
from gpucodegen.runtime.folder import BuiltFolder
from gpucodegen.tools.inspection.diff.differences import differ
from gpucodegen.tools.inspection.history import failure_of
from gpucodegen.tools.inspection.listings import ASSEMBLY, MAKERS, SASS, listings_in, read_listing
from gpucodegen.tools.inspection.lookup import BuiltKernel, built_kernels
from gpucodegen.tools.inspection.terminal import table

Status = Literal["changed", "added", "removed", "broken", "fixed", "same code", "same"]
_RESOURCES = ("pipeline", "grid", "block", "registers", "spill_bytes", "shared_bytes")
_CODE = [name for name in MAKERS if name not in (SOURCE, SASS, LAUNCH)]


@dataclass(frozen=True)
class Change:
    """With the status `same code`, only intermediates or the numbering of registers differ."""

    kernel: str
    status: Status
    first_file: str | None = None  # The first that differs beyond its numbering.
    details: list[str] = field(default_factory=list)  # Such as "main_0_matmul: registers 96 -> 128".

    @property
    def matters(self) -> bool:
        return self.status not in ("same", "same code")


def change_between(old: BuiltKernel, new: BuiltKernel) -> Change:
    name = f"{new.target}/{new.name}"
    first = next((file for file in _CODE if _differs(old.folder, new.folder, file)), None)
    failed, fails = failure_of(old), failure_of(new)
    if fails or failed:
        status: Status = "fixed" if not fails else "broken" if not failed else "same"
        return Change(name, status, first, [fails] if fails else [])
    details = list(_plan_changes(old.folder, new.folder))
    is_renumbered = False
    for assembly, binary in ASSEMBLY.items():
        if _differs(old.folder, new.folder, assembly):
            return Change(name, "changed", first, details)
        if _bytes(old.folder / binary) != _bytes(new.folder / binary):
            is_renumbered = _bytes(old.folder / assembly) != _bytes(new.folder / assembly)
            details += [] if is_renumbered else [f"{binary} differs, from the same {assembly}"]
    return Change(
        name, "changed" if details else "same code" if first or is_renumbered else "same", first, details
    )


def changes_between(old: Path, new: Path, targets: Sequence[str] = ()) -> list[Change]:
    """For every kernel of either build."""
    before, after = _by_folder(old, targets), _by_folder(new, targets)
    return [
        change_between(before[name], after[name])
        if name in before and name in after
        else Change(name, "added" if name in after else "removed")
        for name in sorted(before | after)
    ]


def change_lines(changes: Sequence[Change]) -> Iterator[str]:
    rows: list[Sequence[str]] = []
    for change in changes:
        if change.matters:
            first, *rest = change.details or [""]
            rows += [
                (change.kernel, change.status, change.first_file or "", first),
                *(("", "", "", each) for each in rest),
            ]
    yield from table([("kernel", "", "differs from", "resources"), *rows]) if rows else ()
    statuses = [change.status for change in changes]
    words = {"same code": "with the same code from other intermediates", "same": "the same"}
    yield ", ".join(f"{statuses.count(each)} {words.get(each, each)}" for each in sorted(set(statuses)))


def _by_folder(out: Path, targets: Sequence[str]) -> dict[str, BuiltKernel]:
    kernels = (each for each in built_kernels(out) if not targets or each.target in targets)
    return {f"{each.target}/{each.name}": each for each in kernels}


def _plan_changes(old: Path, new: Path) -> Iterator[str]:
    plans = BuiltFolder(old).plan, BuiltFolder(new).plan
    before, after = ({each["name"]: dict(each) for each in plan["dispatches"]} for plan in plans)
    for name in {**before, **after}:
        if name not in before or name not in after:
            yield f"{name}: {'added' if name in after else 'removed'}"
        elif keys := [key for key in _RESOURCES if before[name][key] != after[name][key]]:
            yield f"{name}: " + ", ".join(f"{key} {before[name][key]} -> {after[name][key]}" for key in keys)
        elif before[name] != after[name]:
            yield f"{name}: its entry in {LAUNCH} differs"
    if plans[0]["functions"] != plans[1]["functions"]:
        yield f"the signatures, constants or steps in {LAUNCH} differ"


def _differs(old: Path, new: Path, file: str) -> bool:
    if _bytes(old / file) == _bytes(new / file):
        return False
    in_both = file in listings_in(old) and file in listings_in(new)
    return not in_both or differ(read_listing(old, file), read_listing(new, file), file)


def _bytes(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file() else None
