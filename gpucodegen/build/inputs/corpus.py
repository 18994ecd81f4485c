"""Finding the kernels in a folder, and naming their built folders."""

import re
from collections.abc import Iterable, Iterator
from operator import itemgetter
from pathlib import Path
from urllib.parse import quote

from gpucodegen.build.folders.output_folder import STATE, OutputFolder
from gpucodegen.errors import UserError
from gpucodegen.formats.beside import is_source_name, schedules_among

# It reads braces as a wildcard, and <name> as a path variable.
SPECIAL_TO_SNAKEMAKE = r"[{}]|<(?=[a-z][a-z0-9_]*>)"
# It also splits at commas, its patterns match no line break, and it cannot log bytes that are not UTF-8.
# A percent sign is encoded only where it would look like an encoding.
_UNUSABLE = re.compile(SPECIAL_TO_SNAKEMAKE + r"|[,\x00-\x1f\udc80-\udcff]|%(?=[0-9A-F]{2})")


def find_kernels(folder: Path, base: Path = Path(), left_out: Iterable[Path] = ()) -> dict[str, Path]:
    """Each kernel's name, and its path under `folder`, whose own path starts from `base`.

    The folders that are `left_out` hold .mlir files that are not kernels.
    """
    root = base / folder
    if root.is_file():
        raise UserError(f"{folder}: is a file; name its folder, or use `gpucodegen compile`")
    if not root.is_dir():
        raise UserError(f"{folder}: no such folder of kernels")
    paths = [file.relative_to(root) for file in _mlir_files(root, frozenset(map(Path.resolve, left_out)))]
    if not paths:
        raise UserError(f"{folder}: holds no .mlir file")
    kernels = {kernel_name(path): path for path in paths if path.suffix == ".mlir"}
    for path in (path for path in paths if path.suffix != ".mlir"):
        # Of a.mlir and a.mlirbc, the second keeps its ending.
        name = _encoded(path.as_posix()) if kernel_name(path) in kernels else kernel_name(path)
        if kernels.setdefault(name, path) != path:
            raise UserError(f"{folder / path}: would be built in the folder of {kernels[name]}; rename one")
    return dict(sorted(kernels.items(), key=itemgetter(1)))


def kernel_name(path: Path) -> str:
    return _encoded((path.with_suffix("") if is_source_name(path.name) else path).as_posix())


def _encoded(name: str) -> str:
    return _UNUSABLE.sub(lambda match: quote(match[0], errors="surrogateescape"), name)


def _mlir_files(folder: Path, avoided: frozenset[Path]) -> Iterator[Path]:
    """Follows links, though not in circles. Skips what is hidden, and what a build or `compile` wrote."""
    if folder.resolve() in avoided:
        return
    paths = sorted(folder.iterdir())
    not_kernels = schedules_among([path.name for path in paths]) | OutputFolder(folder).all_written()
    for path in paths:
        if path.name.startswith(".") or (folder / STATE / path.name).is_dir():
            continue
        if path.is_dir():
            yield from _mlir_files(path, avoided | {folder.resolve()})
        elif is_source_name(path.name) and path.name not in not_kernels:
            yield path
