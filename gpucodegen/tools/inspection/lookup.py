"""Finding a built kernel from what the user typed."""

import json
import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path

from gpucodegen.build.folders.output_folder import STATE
from gpucodegen.build.folders.records import FolderRecords
from gpucodegen.build.inputs.corpus import kernel_name
from gpucodegen.compiler.stages.table import BUILT_FILES, LAUNCH
from gpucodegen.errors import UserError
from gpucodegen.formats.beside import is_source_name

_MOST_SUGGESTIONS = 5


@dataclass(frozen=True, order=True)
class BuiltKernel:
    name: str  # Such as matmul/skinny_bf16. For a folder that `compile` wrote, its path.
    target: str | None  # Only launch.json tells it, in a folder that `compile` wrote.
    folder: Path
    out: Path | None = None  # The build that it is part of.

    @property
    def records(self) -> FolderRecords | None:
        return FolderRecords(self.out, f"{self.target}/{self.name}") if self.out else None


def find_built(typed: str, out: Path, targets: Sequence[str] = ()) -> list[BuiltKernel]:
    """One kernel, for each of `targets` or else for all that it is built for.

    `typed` is its built folder, or a name under `out` as `full_name` takes it, perhaps after its target.
    """
    if is_built_folder(Path(typed)):
        return [kernel_in(Path(typed))]
    built = built_kernels(out)
    if not built:
        raise UserError(f"{typed}: nothing is built in {out}; build it first, or name the folder with --out")
    first, _, rest = typed.partition("/")
    if rest and any(kernel.target == first for kernel in built):
        typed, targets = rest, targets or [first]
    name = full_name(typed, {kernel.name for kernel in built}, out)
    by_target = {str(kernel.target): kernel for kernel in built if kernel.name == name}
    wanted = [Path(target).stem if target.endswith((".yaml", ".yml")) else target for target in targets]
    for target in wanted:
        if target not in by_target:
            raise UserError(f"{name} is not built for {target} in {out}, only for {', '.join(by_target)}")
    return [by_target[target] for target in wanted or by_target]


def find_one(typed: str, out: Path, target: str | None = None, preferred: Sequence[str] = ()) -> BuiltKernel:
    """Without a target, the first of `preferred` that the kernel is built for, or else any."""
    found = find_built(typed, out, [target] if target else [])
    return next((kernel for name in preferred for kernel in found if kernel.target == name), found[0])


def full_name(typed: str, names: Collection[str], where: object) -> str:
    """The one of `names` that is meant by its last parts, by all of it, or by its source's path."""
    short = kernel_name(Path(typed))
    if exact := next((name for name in (typed, short) if name in names), None):
        return exact
    longer = sorted(name for name in names if name.endswith((f"/{short}", f"/{typed}")))
    if len(longer) > 1:
        raise UserError(f"{typed}: several kernels have that name; say which: {', '.join(longer)}")
    paths = [name for name in names if short.endswith(f"/{name}") and is_source_name(typed)]
    if longer or paths:
        return max(longer or paths, key=len)
    raise UserError(f"{typed}: no such kernel in {where}{did_you_mean(short, names)}")


def did_you_mean(typed: str, names: Collection[str]) -> str:
    """The end of a message: the names that hold what was typed, or else those that end much like it."""
    last = typed.lower().rpartition("/")[2]
    near = sorted((name for name in sorted(set(names)) if typed.lower() in name.lower()), key=len)
    if not near:
        ends = {name: name.lower().rpartition("/")[2] for name in sorted(names)}
        close = get_close_matches(last, set(ends.values()), _MOST_SUGGESTIONS)
        near = [name for end in close for name in ends if ends[name] == end]
    more = f" or one of {len(near) - _MOST_SUGGESTIONS} more" if len(near) > _MOST_SUGGESTIONS else ""
    return f"; did you mean {', '.join(near[:_MOST_SUGGESTIONS])}{more}?" if near else ""


def built_kernels(out: Path) -> list[BuiltKernel]:
    """Every kernel of a build, for every target. Those that failed are among them."""
    names = {records.name for records in FolderRecords.all_under(out)}
    for folder, subfolders, files in os.walk(out):
        subfolders[:] = (name for name in subfolders if not name.startswith("."))
        if BUILT_FILES.intersection(files):
            names.add(os.path.relpath(folder, out))
    parts = (name.partition("/") for name in names)
    return sorted(BuiltKernel(name, target, out / target / name, out) for target, _, name in parts if name)


def is_built_folder(folder: Path) -> bool:
    return any((folder / name).is_file() for name in BUILT_FILES)


def kernel_in(folder: Path) -> BuiltKernel:
    """The kernel whose built folder this is."""
    whole = Path(os.path.abspath(folder))
    for out in whole.parents[1:]:
        if (out / STATE / (name := whole.relative_to(out))).is_dir():
            typed_out = out if folder.is_absolute() else Path(os.path.relpath(out))
            return BuiltKernel(Path(*name.parts[1:]).as_posix(), name.parts[0], folder, typed_out)
    try:
        target = str(json.loads((folder / LAUNCH).read_bytes())["target"])
    except (OSError, ValueError, LookupError, TypeError):
        target = None
    return BuiltKernel(str(folder), target, folder)
