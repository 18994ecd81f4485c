"""Making an override out of a built file, and listing those that there are."""

import os
from collections.abc import Iterator
from pathlib import Path

from gpucodegen.build.cache.keys import digest, file_digest
from gpucodegen.build.folders.files import read_whole
from gpucodegen.build.inputs.config import known_targets
from gpucodegen.build.inputs.overrides import (
    INTERMEDIATES,
    ORIGIN,
    Origin,
    Overrides,
    overrides_under,
    source_digest,
    why_unused,
)
from gpucodegen.compiler.stages.table import SOURCE
from gpucodegen.errors import UserError
from gpucodegen.formats.beside import BESIDE
from gpucodegen.tools.inspection.history import records_of
from gpucodegen.tools.inspection.listings import listing_named
from gpucodegen.tools.inspection.lookup import BuiltKernel, built_kernels


def make_override(kernel: BuiltKernel, stage: str, root: Path) -> Path:
    """An edit that was made in the built folder comes along."""
    if kernel.out is None:
        raise UserError(
            f"{kernel.folder}: is not part of a build; edit its file, and give that to `gpucodegen compile`"
        )
    if (name := listing_named(stage, kernel.folder)) not in INTERMEDIATES:
        raise UserError(f"no stage goes on from {name}; override one of {', '.join(INTERMEDIATES)}")
    path = root / str(kernel.target) / kernel.name / name
    if os.path.lexists(path):
        raise UserError(f"{path}: is there already; edit it, or move it away and build again")
    content = read_whole(kernel.folder / name)
    record = next((record for record in records_of(kernel) if name in record.files), None)
    if record and name in record.replaced:
        raise UserError(f"{kernel.folder / name}: is from an earlier override; build again first")
    source = _built_source(kernel)
    origin = Origin(format=1, source=source, replaces=record.files[name] if record else digest(content))
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_name(name + ORIGIN).write_bytes(origin.as_bytes())
    path.write_bytes(content)
    return path


def states_of_overrides(root: Path, out: Path) -> Iterator[tuple[Path, str]]:
    """Each override, and how it stands with the last build in `out`."""
    built = {(kernel.target, kernel.name): kernel for kernel in built_kernels(out)}
    targets = {*known_targets(), *(str(target) for target, _ in built)}
    for target, name, path in overrides_under(root):
        if reason := why_unused(target, name, path.name, targets, [name]):
            yield path, f"not used: {reason}"
        elif (target, name) not in built:
            yield path, f"not used: {out} has no {target}/{name}"
        else:
            yield path, _state(path, built[target, name])


def _state(path: Path, kernel: BuiltKernel) -> str:
    origin, content = Overrides(path.parent, path.parent).origin(path.name), file_digest(path)
    record = next((record for record in records_of(kernel) if path.name in record.replaced), None)
    if origin and record and record.files[path.name] == content:
        if record.replaced[path.name] != origin.replaces:
            return "in use, but the compiler's own file has changed"
        return "in use, unedited" if content == origin.replaces else "in use"
    if origin and _built_source(kernel) != origin.source:
        return "out of date: the source has changed"
    return "not built yet"


def _built_source(kernel: BuiltKernel) -> str:
    paths = (kernel.folder / name for name in (SOURCE, *BESIDE))
    return source_digest({path.name: path.read_bytes() for path in paths if path.is_file()})
