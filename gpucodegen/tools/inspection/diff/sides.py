"""The two things that the arguments of `gpucodegen diff` name."""

from collections.abc import Sequence
from pathlib import Path

from gpucodegen.compiler.stages.table import EVERY_STAGE, SOURCE
from gpucodegen.errors import UserError
from gpucodegen.formats.settings import Settings
from gpucodegen.tools.inspection.diff.patches import Patch, Version
from gpucodegen.tools.inspection.listings import SASS, listing_named, listings_in, read_listing
from gpucodegen.tools.inspection.lookup import BuiltKernel, built_kernels, find_one, is_built_folder


def is_build(typed: str) -> bool:
    return not is_built_folder(Path(typed)) and bool(built_kernels(Path(typed)))


def kernels_to_compare(
    old: str, new: str | None, kernel: str | None, targets: Sequence[str], settings: Settings
) -> tuple[BuiltKernel, BuiltKernel]:
    """With `kernel`, `old` and `new` are the builds to find it in."""
    first_target, second_target = (targets[0], targets[-1]) if targets else (None, None)
    outs = (Path(old), Path(new or settings.out)) if kernel else (settings.out, settings.out)
    first = find_one(kernel or old, outs[0], first_target, settings.targets)
    preferred = [str(first.target), *settings.targets]
    return first, find_one(kernel or new or old, outs[1], second_target, preferred)


def patch_of(old: BuiltKernel, new: BuiltKernel, stages: Sequence[str]) -> Patch:
    """One stage of one kernel is set beside what it was made from."""
    after = listing_named(stages[-1], new.folder)
    before = _made_from(after, new.folder) if old == new and len(stages) == 1 else stages[0]
    return Patch(version_of(old, listing_named(before, old.folder)), version_of(new, after))


def patches_of(old: BuiltKernel, new: BuiltKernel) -> list[Patch]:
    """For each file that both have, but SASS, which needs a program to read."""
    shared = [name for name in listings_in(old.folder) if name in listings_in(new.folder) and name != SASS]
    return [Patch(version_of(old, name), version_of(new, name)) for name in shared]


def version_of(kernel: BuiltKernel, listing: str) -> Version:
    return Version(str(kernel.folder / listing), read_listing(kernel.folder, listing))


def _made_from(listing: str, folder: Path) -> str:
    if listing == SOURCE:
        raise UserError("nothing comes before the source; give a second --stage to compare it with")
    made = "kernel.cubin" if listing == SASS else listing
    inputs = [stage.inputs[0] for stage in EVERY_STAGE if made in stage.outputs]  # They differ by vendor.
    return next((name for name in inputs if (folder / name).is_file()), inputs[0])
