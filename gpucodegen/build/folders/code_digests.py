"""Which files a key's digest of the code stood for, kept so that `gpucodegen explain` can name them."""

import json
from collections.abc import Iterable
from pathlib import Path

from gpucodegen.build.cache.keys import CODE, implementation_of
from gpucodegen.build.check import Task
from gpucodegen.build.folders.output_folder import STATE

_KEPT = 500


def save_code_digests(out: Path, tasks: Iterable[Task]) -> None:
    folder = _folder(out)
    folder.mkdir(exist_ok=True)
    for implementation in map(implementation_of, tasks):
        file = folder / implementation.key[CODE]
        if read_code_digests(out, file.name):
            file.touch()
        else:
            file.write_text(json.dumps(implementation.digests))
    for file in sorted(folder.iterdir(), key=lambda file: -file.stat().st_mtime)[_KEPT:]:
        file.unlink()


def read_code_digests(out: Path, digest: str) -> dict[str, str] | None:
    try:
        return dict(json.loads((_folder(out) / digest).read_bytes()))
    except (OSError, ValueError):
        return None


def _folder(out: Path) -> Path:
    return out / STATE / ".code"
